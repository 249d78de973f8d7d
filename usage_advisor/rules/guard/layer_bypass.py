"""Consumers who read what was not built for them."""

from collections.abc import Iterator

from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.models import Model, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand, Query
from usage_advisor.history.actors import ActorKind
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Batch, Finding
from usage_advisor.rules.promote.target_mart import filter_between
from usage_advisor.rules.rule import rule
from usage_advisor.sql.reads import ANY

PROMOTIONS = ("promote-model", "extend-mart", "use-mart")
_OFF_SOURCES = Batch("sources", "Take dashboards off {count} raw sources")


@rule()
def exposed_intermediate(context: Context) -> Iterator[Finding]:
    """Move consumers off an intermediate model, which should be free to change.

    Fires when consumers read an intermediate model on two or more days, peeks aside. It names them,
    and a mart that has the columns they use: at the same grain, or else the nearest downstream.

    Ignore it if the reader is the engineer who maintains the model.
    """
    usage, liveness = context.usage, context.liveness
    for model in usage.models:
        demand = usage.demand(model).without_peeks()
        if model.layer == "intermediate" and demand.days >= 2:
            mart = _nearest_mart(model, demand, context)
            is_habit = demand.days >= usage.config.thresholds.min_days
            yield Finding(
                model=model.name,
                title=f"Move {phrases.who(demand)} off `{model.name}`" + (f", to `{mart}`" if mart else ""),
                why=f"{phrases.crowd(demand)} read this intermediate model {phrases.how_often(demand)}; "
                "a refactoring would break them.",
                score=(3 if is_habit else 0) + demand.breadth / 2,
                confidence="high" if is_habit else "medium",
                demand=demand,
                target=mart,
                notes=_unless_retired(mart, usage, liveness),
                merged_into=PROMOTIONS,
            )


@rule()
def staging_in_dashboard(context: Context) -> Iterator[Finding]:
    """Take dashboards off staging models and raw sources.

    Fires when, on two or more days, a named dashboard reads staging or a source, or a BI tool does so
    in a shape that `min_people` people share or that runs on `min_days` days with no person named.
    Such a model is a mart in all but name, without a mart's tests and promises.

    Ignore it for dashboards that watch the loads themselves.
    """
    usage, liveness = context.usage, context.liveness
    for model in usage.models:
        if model.layer not in ("source", "staging"):
            continue
        demand = Demand(query for query in usage.demand(model).queries if _is_on_a_dashboard(query, usage))
        if demand.days >= 2:
            mart = _nearest_mart(model, demand, context, at_grain_only=True)
            where = demand.dashboards or [
                f"shared {actor.tool} queries" for actor, _ in demand.readers() if actor.kind is ActorKind.BI
            ]
            yield Finding(
                model=model.name,
                title=f"Take {phrases.listed(where, 2)} off `{model.name}`",
                why=f"This {'raw source' if model.layer == 'source' else 'staging model'} was read "
                f"{phrases.how_often(demand)} by {phrases.listed(where, 5)}.",
                score=5 + demand.breadth / 2,
                demand=demand,
                target=mart,
                notes=[*_views_to_move(model, mart, usage), *_unless_retired(mart, usage, liveness)],
                merged_into=PROMOTIONS,
                batch=_OFF_SOURCES if model.layer == "source" else None,
            )


def _views_to_move(model: Model, mart: str | None, usage: ProjectUsage) -> Iterator[str]:
    if views := phrases.listed(view.label for view in usage.bi.views_of(model)):
        staging = next((f"`{child.name}`" for child in model.children if child.layer == "staging"), None)
        new = f"a mart, built on {staging}" if staging else "a tested dbt model of it"
        yield f"Point {views} at {f'`{mart}`' if mart else new}."
    if mart and (missing := _fields_left_behind(model, usage.by_name[mart], usage)):
        yield f"`{mart}` lacks or renames {phrases.names(missing)}: change the fields that use them too."
    if mart and (filtered := filter_between(model, usage.by_name[mart])):
        yield f"`{filtered.name}` leaves out some rows: first check that the dashboards need none of them."


def _fields_left_behind(model: Model, mart: Model, usage: ProjectUsage) -> list[str]:
    """The columns under the model's BI fields that the mart does not have by the same name."""
    renamed = usage.grain.counterparts(model, mart)
    return [name for name in model.columns if usage.bi.fields_of(model, name) and renamed.get(name) != name]


def _is_on_a_dashboard(query: Query, usage: ProjectUsage) -> bool:
    thresholds = usage.config.thresholds
    viewers = {actor: asks for actor, asks in query.runs.actor_asks if actor.kind is ActorKind.BI}
    is_scheduled = any(not actor.is_person and asks >= thresholds.min_days for actor, asks in viewers.items())
    return is_scheduled or bool(query.dashboards) or len(viewers) >= thresholds.min_people


def _nearest_mart(
    model: Model, demand: Demand, context: Context, *, at_grain_only: bool = False
) -> str | None:
    grain = context.usage.grain
    used = {column for query in demand.queries for column in query.columns_by_model[model]} - {ANY}
    downstream = () if at_grain_only else reachable([model], lambda m: m.children)
    served = (mart for mart in (*grain.marts_at(model), *downstream) if mart.is_served)
    marts = [mart for mart in served if used <= grain.counterparts(model, mart).keys()]
    return min(marts, key=context.liveness.is_retired).name if marts else None


def _unless_retired(mart: str | None, usage: ProjectUsage, liveness: Liveness) -> list[str]:
    is_retired = mart and liveness.is_retired(usage.by_name[mart])
    return (
        [f"Nobody reads `{mart}` yet. If they move to it, dismiss `retire-model:{mart}`."]
        if is_retired
        else []
    )
