"""Which days to pull from which log, in pieces that are each committed alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from connectors.platforms.log_source import LogSource
from usage_advisor.history.store import Store


@dataclass(frozen=True)
class Period:
    log: LogSource
    days: list[date]  # consecutive, the newest first
    is_partial: bool  # rows of theirs may still arrive

    @property
    def first(self) -> date:
        return self.days[-1]

    @property
    def last(self) -> date:
        return self.days[0]


def periods_to_pull(
    logs: Sequence[LogSource], store: Store, *, days: int | None, again: bool, longest: int
) -> list[Period]:
    """The newest first, across logs too, so that none runs ahead of one that fails."""
    now = datetime.now(UTC)
    periods: list[Period] = []
    for log in logs:
        wanted = {now.date() - timedelta(back) for back in range(log.kept_days)[:days]}
        if not again:
            wanted -= store.synced_days(log.source)
        periods += _periods(log, wanted, (now - log.lag).date(), longest)
    return sorted(periods, key=lambda period: period.last, reverse=True)


def _periods(log: LogSource, days: set[date], first_unsettled: date, longest: int) -> list[Period]:
    periods: list[Period] = []
    for day in sorted(days, reverse=True):
        is_partial = day >= first_unsettled
        newer = periods[-1] if periods else None
        follows = newer and newer.first == day + timedelta(1) and newer.is_partial == is_partial
        if newer and follows and len(newer.days) < longest:
            newer.days.append(day)
        else:
            periods.append(Period(log, [day], is_partial))
    return periods
