from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from reports.formatting import count
from usage_advisor.analysis.models import Model, parents_first
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import UNLIKELY, UNWISE, Batch, Finding, LacksData
from usage_advisor.rules.prune.clock import filters_by_the_clock
from usage_advisor.rules.prune.order import CutOrder
from usage_advisor.rules.prune.pace import Limit, Pace, Paces
from usage_advisor.rules.prune.worth import cost_after_pruning
from usage_advisor.rules.rule import rule

_MIN_DAYS = 14
_WHEN = {Limit.LOADS: ", after its sources are loaded", Limit.TAKERS: ", just before it is used"}


@dataclass(eq=False)
class Slowdown:
    model: Model
    pace: Pace
    feeders: list[Model] = field(default_factory=list)  # which serve only it, and go at its pace

    def share_saved(self, model: Model, usage: ProjectUsage) -> float:
        return 1 - self.pace.builds / usage.build_count(model)


@rule()
def build_less_often(context: Context) -> Iterator[Finding]:
    """Slow the schedule of a table most of whose builds are of no use.

    Fires when at least half of a table's builds could go, for one of these reasons:

    - They change nothing: its sources are loaded less often, or it depends only on the date.
    - Nothing takes them: the models and scheduled jobs that read it run less often, and it is built
      `build_ratio` times for each other read.
    - Hardly anyone sees them: it is built `build_ratio` times for each read of it and of everything
      downstream. If it filters by the clock, it is advised to become a view instead.

    Upstream tables that only serve it are folded in. No build that could change a row is taken from a
    model that records the state at each build, such as a snapshot or an incremental model that reads the
    clock, nor from one with readers that the log does not show.

    Ignore it if its rare readers need fresh data when they come, or make it a view.
    """
    usage = context.usage
    if not usage.traffic.builds or usage.history.window_days < _MIN_DAYS:
        raise LacksData(f"the log has no dbt builds, or under {_MIN_DAYS} days")
    for slowdown in dict.fromkeys(context.shared(slowdowns).values()):
        finding = _finding(slowdown, context)
        is_worth_it = (finding.savings or 0) >= usage.config.thresholds.min_monthly_savings
        if is_worth_it or not usage.history.has_cost:
            yield finding


def slowdowns(context: Context) -> dict[Model, Slowdown]:
    """A model that only serves another that is slowed goes with that one."""
    usage, paces = context.usage, context.shared(Paces)
    found: dict[Model, Slowdown] = {}
    for model in reversed(parents_first(usage.models)):
        pace = paces.of(model)
        host = _host(model, found, context)
        if host and not (pace and pace.builds < host.pace.builds):
            host.feeders.append(model)
            found[model] = host
        elif pace:
            found[model] = Slowdown(model, pace)
    return found


def share_left(model: Model, context: Context) -> float:
    """Of its builds, once it is slowed as far as its readers would hardly mind."""
    slowed = context.shared(slowdowns).get(model)
    if not slowed or _weight(slowed.model, slowed.pace, context) < 1:
        return 1
    return 1 - slowed.share_saved(model, context.usage)


def _host(model: Model, slowed: dict[Model, Slowdown], context: Context) -> Slowdown | None:
    paces, builds = context.shared(Paces), context.usage.build_count(model)
    if not (model.is_stored and builds and context.liveness.of(model).status == "live"):
        return None
    takers = paces.takers(model)
    hosts = {slowed.get(table) for table in takers.tables}
    if len(hosts) != 1 or not (host := hosts.pop()) or takers.jobs or takers.other_reads:
        return None
    keeps_its_pace = host.pace.as_view or filters_by_the_clock(model) or builds <= host.pace.builds
    return None if keeps_its_pace or not paces.may_skip_builds(model) else host


def _finding(slowdown: Slowdown, context: Context) -> Finding:
    usage, model, pace = context.usage, slowdown.model, slowdown.pace
    slowed = [model, *slowdown.feeders]
    savings = sum(cost_after_pruning(each, context) * slowdown.share_saved(each, usage) for each in slowed)
    notes = list(_notes(model, pace, context))
    if slowdown.feeders:
        notes.append(
            f"The same goes for {phrases.names(feeder.name for feeder in slowdown.feeders)}: nobody read "
            "them in the window, and they feed no other model that stays."
        )
    return Finding(
        model=model.name,
        title=f"Build `{model.name}` {_how(pace, usage)}{_WHEN.get(pace.limit, '')}",
        why=_why(model, pace, context),
        score=1,
        weight=_weight(model, pace, context),
        notes=notes,
        batch=_batch(model, pace, usage),
        confidence="medium",
        demand=usage.demand(model),
        target=model.name,
        related=[feeder.name for feeder in slowdown.feeders],
        requires=[]
        if pace.limit in (Limit.CALENDAR, Limit.LOADS)
        else context.shared(CutOrder).retirements(child for each in slowed for child in each.children),
        savings=savings,
    )


def _how(pace: Pace, usage: ProjectUsage) -> str:
    return "as a view" if pace.as_view else phrases.pace(pace.builds, usage)


def _why(model: Model, pace: Pace, context: Context) -> str:
    usage, paces = context.usage, context.shared(Paces)
    built = f"In the window it was built {usage.build_count(model):,} times"
    match pace.limit:
        case Limit.CALENDAR:
            return f"{built}, though it reads no source, and its rows change at most with the date."
        case Limit.LOADS:
            return f"{built}, though nothing that it reads changed more often than {_how(pace, usage)}."
        case Limit.READS:
            reads = sum(paces.reads_downstream(model))
            return f"{built}, and read, with all that it feeds, {count(reads, 'time')}."
    takers = paces.takers(model)
    uses = []
    if takers.tables:
        most = max(map(usage.build_count, takers.tables))
        names = phrases.names((table.name for table in takers.tables), 2)
        uses.append(f"what it feeds ({names}) was built at most {count(most, 'time')}")
    if takers.jobs:
        jobs = phrases.listed(actor.label for runs in takers.jobs for actor in runs.actors)
        uses.append(
            f"{jobs} read it {count(sum(runs.queries for runs in takers.jobs), 'time')} on a schedule"
        )
    others = (
        f"Others read it {count(takers.other_reads, 'time')}" if takers.other_reads else "Nobody else read it"
    )
    return f"{built}, but {phrases.listed(uses)}. {others}."


def _notes(model: Model, pace: Pace, context: Context) -> Iterator[str]:
    usage = context.usage
    if pace.as_view:
        if usage.demand_through(model):
            yield "It filters by the clock, so a slower build could freeze a part of a day."
            yield "Each read of the view will cost about what a build does now."
        return
    if demand := _left_waiting(model, pace, context):
        yield f"First check that data built {_how(pace, usage)} will do for {phrases.who(demand)}."
        if not model.keeps_own_rows and pace.limit is Limit.READS:
            yield "If not, make it a view: it stays fresh, and each read costs about what a build does now."
    if model.keeps_own_rows and pace.limit in (Limit.TAKERS, Limit.READS):
        yield "Each build of an incremental model will have more to add, so it may save less."


def _left_waiting(model: Model, pace: Pace, context: Context) -> Demand:
    """Those who would see older rows than today."""
    usage = context.usage
    if pace.limit is Limit.READS:
        return usage.demand_through(model)
    if pace.limit is not Limit.TAKERS:
        return Demand()
    takers = context.shared(Paces).takers(model)
    queries = dict.fromkeys(query for each in (model, *takers.views) for query in usage.demand(each).queries)
    return Demand(query for query in queries if query.runs not in takers.jobs)


def _weight(model: Model, pace: Pace, context: Context) -> float:
    usage = context.usage
    if pace.limit is Limit.READS and not any(context.shared(Paces).reads_downstream(model)):
        return UNWISE
    if (
        pace.builds < usage.history.window_days / 2
        and not pace.as_view
        and _left_waiting(model, pace, context)
    ):
        return UNLIKELY  # few readers accept data that is days old
    return 1


def _batch(model: Model, pace: Pace, usage: ProjectUsage) -> Batch:
    """Idle builds are one job's, wherever its models lie. Other schedules are weighed folder by folder."""
    how, folder = _how(pace, usage), PurePosixPath(model.node.path).parent
    name, today = how.replace(" ", "-"), phrases.pace(usage.build_count(model), usage)
    match pace.limit:
        case Limit.CALENDAR:
            return Batch("calendars", "Build {count} models that read no source daily")
        case Limit.LOADS:
            title = f"Build {{count}} models {how}, after their sources are loaded, and not {today}"
            return Batch(f"{name}/not-{today.replace(' ', '-')}", title)
        case Limit.TAKERS:
            return Batch(
                f"{name}/taken/{folder}",
                f"Build {{count}} models of `{folder}` {how}, just before they are used",
            )
    return Batch(f"{name}/{folder}", f"Build {{count}} rarely read models of `{folder}` {how}")
