"""The checks from which `analysis.conventions` picks."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from connectors.project import NodeKind
from reports.formatting import count
from usage_advisor.analysis.conventions import CONVENTIONS, LAYER_ORDER, STAR_PREFIXES
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Batch, Finding
from usage_advisor.rules.rule import Gain, rule

MAX_MART_JOINS = 6

_MOST_POINTS, _HALF_BREADTH = 0.5, 20  # however many depend on it, a breach hurts nobody today


class Check(NamedTuple):
    labels: set[str]  # the layers, prefixes or folders that it looks at
    breach: str
    find: Callable[[Model, ProjectUsage], object]  # something true, or the names at fault, on a breach


@rule(gain=Gain.TIDIES, is_from_usage=False)
def layering(context: Context) -> Iterator[Finding]:
    """Mend a model that breaks the team's convention.

    `convention` in advisor.toml picks the checks; docs/configuration.md lists them. By default:
    staging does not aggregate and reads no later layer, and only staging reads sources. One breach in
    many models is one item, whose models are ranked by the demand that depends on them.

    Ignore it where the exception is deliberate, and dismiss it with the reason.
    """
    usage = context.usage
    for model in usage.models:
        is_ours = model.node.kind is NodeKind.MODEL and usage.is_own(model)
        if is_ours and not context.liveness.is_retired(model) and (breaches := _breaches(model, usage)):
            yield _finding(model, breaches, usage)


def _breaches(model: Model, usage: ProjectUsage) -> dict[str, list[str]]:
    """The checks that it fails, each with the names at fault."""
    breaches = {}
    for name in CONVENTIONS[usage.config.convention].checks:
        check = CHECKS[name]
        if check.labels & _labels(model) and (found := check.find(model, usage)):
            breaches[name] = [str(culprit) for culprit in found] if isinstance(found, list) else []
    return breaches


def _labels(model: Model) -> set[str]:
    """An `int_` model in a staging folder is held to the checks of one layer only."""
    return {model.layer, *model.labels.difference(LAYER_ORDER)}


def _finding(model: Model, breaches: dict[str, list[str]], usage: ProjectUsage) -> Finding:
    demand = usage.demand_through(model)
    convention = usage.config.convention
    layer = CONVENTIONS[convention].names.get(model.layer, model.layer)
    clauses = [CHECKS[name].breach.format(phrases.names(culprits)) for name, culprits in breaches.items()]
    related = [name for culprits in breaches.values() for name in culprits if name in usage.by_name]
    first = next(iter(breaches))
    return Finding(
        model=model.name,
        title=f"Bring `{model.name}` in line with the {convention} convention",
        why=f"This {layer} model {phrases.listed(clauses, 9)}; "
        f"{count(demand.asks, 'ask depends', 'asks depend')} on it.",
        score=_MOST_POINTS * demand.breadth / (demand.breadth + _HALF_BREADTH),
        confidence="high" if model.labels else "low",
        demand=demand,
        related=list(dict.fromkeys(related)),
        batch=Batch(first, f"Bring {{count}} models in line with the convention: {first.replace('-', ' ')}"),
    )


def _later_parents(model: Model, _: ProjectUsage) -> list[Model]:
    placed = [parent for parent in model.parents if parent.labels and parent.node.kind is NodeKind.MODEL]
    return [parent for parent in placed if LAYER_ORDER.index(parent.layer) > LAYER_ORDER.index(model.layer)]


def _sources(model: Model, _: ProjectUsage) -> list[Model]:
    return [parent for parent in model.parents if parent.node.kind is NodeKind.SOURCE]


def _same_grain_marts(model: Model, usage: ProjectUsage) -> list[Model]:
    """Reported once for a grain: on all but the mart that is read the most."""
    marts = [model, *(mart for mart in usage.grain.marts_at(model) if not mart.is_customer_facing)]
    main = min(marts, key=lambda mart: (-usage.demand(mart).asks, mart.name))
    return [main] if main is not model and not model.is_customer_facing else []


def _other_domains(model: Model, _: ProjectUsage) -> list[Model]:
    def domain(m: Model) -> list[str]:
        return [folder for folder in m.node.path.lower().split("/")[1:-1] if folder not in m.labels][:1]

    joins = model.lineage and model.lineage.join_count and domain(model)
    return [
        parent
        for parent in model.parents
        if joins and parent.has_sql and domain(parent) not in ([], domain(model))
    ]


def _rival_staging(model: Model, usage: ProjectUsage) -> list[Model]:
    siblings = [
        child for source in _sources(model, usage) for child in source.children if child.layer == "staging"
    ]
    return [sibling for sibling in siblings if sibling < model]


def _is_team_mart(model: Model) -> bool:
    return not model.labels & STAR_PREFIXES


_STAGING, _INTERMEDIATE, _MART = {"staging"}, {"intermediate"}, {"mart"}

CHECKS = {
    "staging-does-not-aggregate": Check(
        _STAGING,
        "aggregates",
        lambda m, _: m.lineage and m.lineage.aggregates and not m.lineage.base,
    ),
    "staging-reads-no-later-layer": Check(_STAGING, "reads {}, of a later layer", _later_parents),
    "intermediate-reads-no-source": Check(_INTERMEDIATE, "reads the source {}", _sources),
    "mart-reads-no-source": Check(_MART, "reads the source {}", lambda m, w: m.labels and _sources(m, w)),
    "staging-is-view": Check(_STAGING, "is not a view", lambda m, _: m.is_stored),
    "staging-has-no-joins": Check(_STAGING, "joins", lambda m, _: m.lineage and m.lineage.join_count),
    "staging-has-no-filters": Check(_STAGING, "filters", lambda m, _: m.reads and m.reads.uses.get("filter")),
    "intermediate-has-one-child": Check(
        _INTERMEDIATE,
        "feeds several models ({})",
        lambda m, _: len(m.children) > 1 and m.children,
    ),
    "intermediate-is-shared": Check(_INTERMEDIATE, "feeds only one model", lambda m, _: len(m.children) == 1),
    "intermediate-is-view": Check(_INTERMEDIATE, "is not a view", lambda m, _: m.is_stored),
    "intermediate-reads-no-mart": Check(_INTERMEDIATE, "reads {}, of a later layer", _later_parents),
    "mart-is-table": Check(_MART, "is not a table", lambda m, _: not m.is_stored),
    "mart-has-few-joins": Check(
        _MART,
        f"has more than {MAX_MART_JOINS} joins",
        lambda m, _: m.lineage and m.lineage.join_count > MAX_MART_JOINS,
    ),
    "one-mart-per-grain": Check(_MART, "is at the same grain as {}", _same_grain_marts),
    "team-mart-reads-facts": Check(
        _MART,
        "reads {} rather than facts and dimensions",
        lambda m, _: _is_team_mart(m) and [p for p in m.parents if p.layer in ("staging", "intermediate")],
    ),
    "no-star-out-of-staging": Check(
        _STAGING,
        "ends in `select *`",
        lambda m, _: any(o.starred for o in m.outputs.values()),
    ),
    "object-has-key": Check({"objects"}, "has no tested key", lambda m, _: not m.node.keys),
    "object-joins-own-domain": Check({"objects"}, "joins {}, of another domain", _other_domains),
    "no-history-in-datamart": Check(
        {"datamarts"},
        "keeps versions of its rows ({})",
        lambda m, w: w.grain.validity.get(m),
    ),
    "no-pii-in-report": Check({"reports"}, "has personal data ({})", lambda m, _: m.personal_columns),
    "consumers-read-served": Check(
        _MART,
        "is read by consumers, though not meant for them",
        lambda m, w: not m.is_served and w.demand(m).days >= 2,
    ),
    "one-staging-per-source": Check(_STAGING, "stages the same source as {}", _rival_staging),
    "only-exposure-reads-exposure": Check(
        _MART,
        "reads {}, of a later layer",
        lambda m, _: not m.is_served and [p for p in m.parents if p.is_served],
    ),
    "served-is-table": Check(_MART, "is not a table", lambda m, _: m.is_served and not m.is_stored),
}
