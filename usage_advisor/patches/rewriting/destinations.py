"""Where a recommendation sends its readers, whether or not it has been applied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.changes import AddCalculation, NewFlatMart, NewRollup
from usage_advisor.marts.forms import Forms
from usage_advisor.marts.values import Home
from usage_advisor.patches.rewriting.built_formulas import built_calculation, built_rollup
from usage_advisor.rules.finding import Finding


@dataclass(frozen=True)
class Destination:
    id: str
    model: Model  # that queries read today
    homes: Sequence[Home] = ()
    rollup: NewRollup | None = None
    calculation: AddCalculation | None = None
    sources: Sequence[Model] = ()  # from which a new mart's columns take their spelling; its base first


def advised(finding: Finding, usage: ProjectUsage) -> Destination | None:
    change, model = finding.change, usage.by_name.get(finding.model)
    rollup = change if isinstance(change, NewRollup) else None
    calculation = change if isinstance(change, AddCalculation) else None
    if not (model and (finding.serves or rollup or calculation)):
        return None
    named = [change.fact if isinstance(change, NewFlatMart) else model.name, *finding.related]
    sources = [usage.by_name[name] for name in named if name in usage.by_name]
    return Destination(finding.id, model, finding.serves, rollup, calculation, sources)


def built(id: str, model: Model, forms: Forms) -> Iterator[Destination]:
    """For advice that has been applied, and so is no longer given: the marts that have the model's rows."""
    usage, entity = forms.usage, forms.of(model).entity
    marts = [mart for mart in usage.models if mart.is_served and mart.table and mart is not model]
    homes = [home for mart in marts for home in forms.homes(mart)]
    own = {h.name for h in homes if h.entity == entity or (h.entity.latest and h.entity.model == model.name)}
    if own:
        yield Destination(id, model, [home for home in homes if home.name in own])
    for mart in marts:
        if model in mart.parents and (rollup := built_rollup(mart, model, usage.dialect)):
            yield Destination(id, model, rollup=rollup)


def built_column(id: str, model: Model, name: str, dialect: str) -> Iterator[Destination]:
    """For a calculation that has been promoted."""
    if calculation := built_calculation(model, name, dialect):
        yield Destination(id, model, calculation=calculation)


def existing(forms: Forms) -> Iterator[Destination]:
    """Every mart of the project, with its name for an id."""
    for mart in (model for model in forms.usage.models if model.is_served and model.table):
        yield Destination(mart.name, mart, forms.homes(mart))
        for fact in mart.parents:
            if rollup := built_rollup(mart, fact, forms.usage.dialect):
                yield Destination(mart.name, fact, rollup=rollup)
