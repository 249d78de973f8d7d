"""The cuts. `analysis.liveness` decides what may go; these rules only order and describe it."""

from collections.abc import Iterator

from connectors.project import NodeKind
from reports.formatting import count
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.changes import DropColumns, RemoveModels
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.prune.order import CutOrder
from usage_advisor.rules.prune.statements import blocking_views, dropping_columns, dropping_models
from usage_advisor.rules.rule import Cuts, rule


@rule(cuts=Cuts.COLUMNS)
def prune_columns(context: Context) -> Iterator[Finding]:
    """Drop the columns of a mart or an intermediate table that nothing needs.

    Fires for columns that no query in the whole history named or reached, that feed nothing live,
    and that the project does not need. Columns in doubt are held instead; docs/safety.md has both
    lists. A cut that is safe only after another names it in `requires`.

    Keep a column with `meta: {advisor: {keep: true}}` in its YAML.
    """
    usage, order = context.usage, context.shared(CutOrder)
    for model in usage.models:
        if not (columns := context.liveness.pruned(model)):
            continue
        requires = order.before_pruning(model, columns)
        is_incremental = model.node.materialized == "incremental"
        yield Finding(
            model=model.name,
            title=f"Drop {count(len(columns), 'unused column')} from `{model.name}`",
            why=f"In {len(usage.consumer_days)} days of log nothing read {phrases.names(columns)}"
            + (", but for what other cuts remove." if requires else "."),
            score=8 + min(len(columns), 20),
            demand=usage.demand(model),
            target=model.name,
            columns=columns,
            related=[id.partition(":")[2] for id in requires],
            requires=requires,
            notes=list(_notes_on_pruning(model, columns, usage)),
            removes={model: columns},
            change=DropColumns(model.name, tuple(columns)) if model.node.kind is NodeKind.MODEL else None,
            statement=dropping_columns(model, model.table, columns, usage)
            if is_incremental and model.table
            else None,
            savings=usage.build_cost(model) * len(columns) / len(model.columns) if model.is_stored else None,
        )


def _notes_on_pruning(model: Model, columns: list[str], usage: ProjectUsage) -> Iterator[str]:
    if key := [column for column in usage.grain.key(model) if column in columns]:
        yield f"This takes its untested key, {phrases.names(key)}. A `unique` test would keep it."
    if model.node.materialized == "incremental":
        yield (
            "The model is incremental, so its table must be altered together with the change. "
            "The values stored in these columns cannot be rebuilt: keep a copy first."
        )
        if views := blocking_views(model, columns, usage):
            names = phrases.names(view.name for view in views)
            yield (
                f"Views block the change, so {names} must be dropped first. "
                "Run `dbt build` at once, to restore them."
            )


@rule(cuts=Cuts.MODELS)
def retire_model(context: Context) -> Iterator[Finding]:
    """Remove a model that nothing reads, and the models that only feed it.

    Fires for a model that no query in the whole history read, and on which no model that stays
    depends. Staging views are never retired. Models in doubt are held instead; see docs/safety.md.
    dbt drops no table, so the finding gives the DROP statements for a person to run afterwards.

    Keep a model with `meta: {advisor: {keep: true}}`.
    """
    usage, order = context.usage, context.shared(CutOrder)
    for model, group in order.groups().items():
        feeders = [other.name for other in group if other is not model]
        requires = order.before_retiring(group)
        builds = usage.build_count(model)
        feed = "feeds" if len(feeders) == 1 else "feed"
        names = tuple(member.name for member in group)
        yield Finding(
            model=model.name,
            title=f"Retire `{model.name}`"
            + (f", and {phrases.names(feeders, 2)}, which only {feed} it" if feeders else ""),
            why=f"In {len(usage.consumer_days)} days of log nothing read it"
            + (", but for models that can be retired" if requires else "")
            + (f", though it was built {count(builds, 'time')} in the window." if builds else "."),
            score=15 + 2 * min(len(feeders), 5),
            related=feeders,
            requires=requires,
            notes=list(_notes_on_retiring(model, group)),
            removes=dict.fromkeys(group, ()),
            change=RemoveModels(names) if model.node.kind is NodeKind.MODEL else None,
            statement=dropping_models(group, usage),
            savings=sum(map(usage.build_cost, group)),
        )


def _notes_on_retiring(model: Model, group: list[Model]) -> Iterator[str]:
    if model.layer == "staging":
        yield "Or make it a view, which costs nothing and keeps it at hand."
    if stored := [member.name for member in group if member.keeps_own_rows]:
        yield f"The rows stored in {phrases.names(stored)} cannot be rebuilt once dropped: keep a copy first."
