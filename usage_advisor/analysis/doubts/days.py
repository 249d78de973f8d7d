"""Every day: does the log show consumers long enough, lately enough, and all of them?"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from usage_advisor.analysis.doubts.doubt import Cause, Doubt
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.calendar import Period, days_of, stretches
from usage_advisor.history.actors import Actor, ActorKind

LOG = "log"
_LAG_DAYS = 7
_CLOSING_DAYS = timedelta(2)  # either side of a month's first day, on which closing jobs run
_REGULAR_DAYS = 5


def day_doubts(usage: ProjectUsage) -> Iterator[Doubt]:
    """Where the history is too short, it says nothing more: more history is the remedy for all of it."""
    if too_little := too_little_history(usage):
        yield too_little
        return
    days, thresholds = usage.consumer_days, usage.config.thresholds
    if not any(map(_has_month_end, stretches(days))):
        yield Doubt(Cause.NO_MONTH_END, LOG)
    if len(days) < thresholds.confident_history_days:
        yield Doubt(
            Cause.NO_QUARTER, LOG, facts={"days": len(days), "needed": thresholds.confident_history_days}
        )
    yield from _lag(usage)
    for gap in usage.gaps:
        if (days[-1] - gap.last).days < thresholds.confident_history_days:
            yield Doubt(Cause.GAP, str(gap.first), facts={"last": gap.last})
    yield from _absent_readers(usage)


def too_little_history(usage: ProjectUsage) -> Doubt | None:
    days, needed = len(usage.consumer_days), usage.config.thresholds.min_history_days
    if days >= needed:
        return None
    cause = Cause.SAMPLED_LOG if usage.history.sampled_days else Cause.SHORT_HISTORY
    return Doubt(cause, LOG, facts={"days": days, "needed": needed})


def _has_month_end(stretch: Period) -> bool:
    last_first_day = (stretch.last - _CLOSING_DAYS).replace(day=1)
    return stretch.first <= last_first_day - _CLOSING_DAYS


def _lag(usage: ProjectUsage) -> Iterator[Doubt]:
    """Models and readers that came after the log's end cannot be in it."""
    dates = [project.generated_at for project in usage.project.members.values() if project.generated_at]
    if not (compiled_at := max(dates, default=None)):
        return
    last = usage.consumer_days[-1]
    lag = (compiled_at.date() - last).days
    if lag > _LAG_DAYS:
        cause = Cause.OLD_LOG if lag > usage.config.thresholds.min_history_days else Cause.LAGGING_LOG
        yield Doubt(cause, LOG, facts={"last": last, "lag": lag})


@dataclass
class _Group:
    """Readers whom an export or a sync may leave out together."""

    day_bits: int = 0
    accounts: set[str] = field(default_factory=set)
    is_tool: bool = False


def _absent_readers(usage: ProjectUsage) -> Iterator[Doubt]:
    """A group that reads regularly, but only in a small part of the history, may be missing from the rest."""
    history = usage.consumer_days
    recent = history[-usage.config.thresholds.confident_history_days :]
    for name, group in sorted(_groups(usage).items()):
        days = days_of(group.day_bits, usage.history.first_day)
        if len(days) < _REGULAR_DAYS or not (group.is_tool or len(group.accounts) > 1):
            continue
        seen = Period(days[0], days[-1])
        is_regular = 2 * len(days) >= seen.days
        is_long_gone = seen.last < recent[0] - timedelta(_LAG_DAYS)
        if is_regular and not is_long_gone and 2 * sum(map(seen.has, recent)) < len(recent):
            yield Doubt(Cause.ABSENT_READERS, name, facts={"first": seen.first, "last": seen.last})


def _groups(usage: ProjectUsage) -> dict[str, _Group]:
    groups: dict[str, _Group] = defaultdict(_Group)
    for runs in usage.traffic.consumer_runs:
        for actor in runs.actors:
            group = groups[_group_of(actor)]
            group.day_bits |= runs.day_bits
            group.accounts.add(actor.name)
            group.is_tool = bool(actor.tool)
    return groups


def _group_of(actor: Actor) -> str:
    return actor.tool or ("people" if actor.kind is ActorKind.PERSON else "service accounts")
