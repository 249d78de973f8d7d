import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from connectors.project import Influence
from usage_advisor.analysis.models import Model, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Batch, Finding, LacksData
from usage_advisor.rules.naming import is_stream
from usage_advisor.rules.prune.build_less_often import cost_left
from usage_advisor.rules.prune.intent import is_given_up
from usage_advisor.rules.rule import rule
from usage_advisor.rules.savings import weight_of_new_table
from usage_advisor.sql.by_day import Flow, flow_of

_SHARE_SAVED = 0.75  # a build still reads some days, and merges them
_WORTH_THE_WORK = 4  # times the least saving
_LEDGER = re.compile(r"(^|_)(transactions|transfers)(_|$)")
_OR_A_VIEW = "Or make it a view, which takes no build, though reads may be slower."
_DAY = re.compile(r"(^|_)(date|day|dt)$")
_ARRIVAL = re.compile(r"(received|loaded|inserted|ingested|uploaded|collector)_(at|t\w*stamp)$")
_TIME = re.compile(r"(^|_)(t\w*stamp|time|(created|occurred|sent|event)_at)$")


@rule()
def make_incremental(context: Context) -> Iterator[Finding]:
    """Stop rebuilding the whole history of a costly table of events.

    Fires for a table that only copies, filters or stacks event streams, or sums them by day, when it
    would save four times `min_monthly_savings`. Neither it nor a model between it and the streams may
    join, use a window function or look back from the clock, since older rows could then change. A stream
    is known by its name or columns, and is none if the log shows its loads changing rows.

    Ignore it if old events are often corrected or deleted.
    """
    usage = context.usage
    if not usage.history.has_cost:
        raise LacksData("the log has no cost")
    for model in usage.models:
        savings = _SHARE_SAVED * cost_left(model, context) if _is_candidate(model, context) else 0
        if savings <= _WORTH_THE_WORK * usage.config.thresholds.min_monthly_savings:
            continue
        flow = _flow(model, usage)
        column = flow and (_day_of_groups(model) if flow.aggregates else _time_of_rows(model))
        if flow and column and _is_wanted(model, usage) and (streams := _streams(model, usage)):
            yield _finding(model, flow, streams, column, savings, usage)


def _is_candidate(model: Model, context: Context) -> bool:
    """A model that speaks of being incremental was left a table on purpose."""
    node, usage = model.node, context.usage
    if node.materialized != "table" or not model.has_sql or not usage.is_own(model) or is_given_up(model):
        return False
    is_decided = "incremental" in f"{node.raw_sql} {node.description}".lower()
    return not is_decided and context.liveness.of(model).status == "live"


def _is_wanted(model: Model, usage: ProjectUsage) -> bool:
    return usage.demand_through(model).days >= 2 * usage.config.thresholds.min_days


def _flow(model: Model, usage: ProjectUsage) -> Flow | None:
    node = model.node
    if not node.compiled_sql or Influence.MOMENT in node.recipe.influences:
        return None
    return flow_of(node.compiled_sql, usage.dialect)


def _streams(model: Model, usage: ProjectUsage) -> list[Model]:
    """That it is built from, row by row. None, if anything else has a part in it."""
    above = list(reachable(model.parents, lambda each: () if _is_filled(each) else each.parents))
    ends = list(filter(_is_filled, above))
    steps = [each for each in above if each.table and not _is_filled(each)]
    if all(_only_grows(end, usage) for end in ends):
        return ends if all(_flow(step, usage) == Flow(aggregates=False) for step in steps) else []
    return []


def _is_filled(model: Model) -> bool:
    """And not made anew from its parents."""
    return not model.has_sql or model.keeps_own_rows


def _only_grows(model: Model, usage: ProjectUsage) -> bool:
    loads = usage.loads.get(model)
    is_ledger = model.keeps_own_rows and _LEDGER.search(model.name)
    return (
        bool(is_stream(model) or is_ledger)
        and model.node.materialized != "snapshot"
        and not (loads and loads.change_rows)
    )


def _day_of_groups(model: Model) -> str | None:
    return next(filter(_DAY.search, model.lineage.key if model.lineage else ()), None)


def _time_of_rows(model: Model) -> str | None:
    """When a row arrived is best, since a late one is then not missed."""
    return next(
        (column for kind in (_ARRIVAL, _TIME, _DAY) for column in model.columns if kind.search(column)), None
    )


def _finding(
    model: Model, flow: Flow, streams: list[Model], column: str, savings: float, usage: ProjectUsage
) -> Finding:
    what = "sums by day the events of" if flow.aggregates else "passes on the events of"
    folder = PurePosixPath(model.node.path).parent
    return Finding(
        model=model.name,
        title=f"Make `{model.name}` incremental, on `{column}`",
        why=f"It only {what} {phrases.names((stream.name for stream in streams), 2)}, yet rebuilds their "
        f"whole history each time, for {phrases.a_month(usage.build_cost(model), usage)}.",
        notes=[
            f"Have each build replace the last few days of `{column}`: as many as an event can come late. "
            "Refresh it in full now and then, for later ones.",
            *([_OR_A_VIEW] if not flow.aggregates and all(stream.has_sql for stream in streams) else []),
        ],
        score=1,
        weight=weight_of_new_table(savings, usage),
        confidence="medium",
        demand=usage.demand(model),
        target=model.name,
        savings=savings,
        batch=Batch(str(folder), f"Make {{count}} tables of `{folder}` incremental"),
    )
