"""Every day: does the log show consumers long enough, lately enough, and all of them?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import reduce
from operator import or_

from usage_advisor.analysis.doubts.doubt import Cause, Doubt
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.calendar import Period, days_of, missing_each_month, stretches
from usage_advisor.history.actors import Actor, ActorKind

LOG = "log"
_LAG_DAYS = 7
_CLOSING_DAYS = timedelta(2)  # either side of a month's first day, on which closing jobs run
_REGULAR_DAYS = 5
_PEOPLE, _SERVICES = "people", "service accounts"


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
    if missing := missing_each_month(set(usage.history.days) - usage.history.sampled_days):
        yield Doubt(Cause.MONTHLY_GAP, LOG, facts={"dates": ", ".join(map(str, missing))})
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


def _absent_readers(usage: ProjectUsage) -> Iterator[Doubt]:
    """A group that reads regularly, but only in a small part of the history, may be missing from the rest."""
    history = usage.consumer_days
    recent = history[-usage.config.thresholds.confident_history_days :]
    for name, accounts in _groups(usage):
        days = days_of(reduce(or_, accounts), usage.history.first_day)
        if len(days) < _REGULAR_DAYS:
            continue
        seen = Period(days[0], days[-1])
        is_regular = 2 * len(days) >= seen.days
        is_long_gone = seen.last < recent[0] - timedelta(_LAG_DAYS)
        if is_regular and not is_long_gone and 2 * sum(map(seen.has, recent)) < len(recent):
            yield Doubt(Cause.ABSENT_READERS, name, facts={"first": seen.first, "last": seen.last})


def _groups(usage: ProjectUsage) -> Iterator[tuple[str, Iterable[int]]]:
    """Readers whom an export or a sync may leave out together, with the days of each account as bits."""
    groups: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for runs in usage.traffic.consumer_runs:
        for actor in runs.actors:
            groups[_group_of(actor)][actor.name] |= runs.day_bits
    for name, accounts in sorted(groups.items()):
        days = sorted(accounts.values(), key=int.bit_count)
        if name == _PEOPLE and len(days) > 2:
            yield name, days[:-1]  # without the right grant, an export has only its maker's queries
        elif len(days) > 1 or name not in (_PEOPLE, _SERVICES):
            yield name, days


def _group_of(actor: Actor) -> str:
    return actor.tool or (_PEOPLE if actor.kind is ActorKind.PERSON else _SERVICES)
