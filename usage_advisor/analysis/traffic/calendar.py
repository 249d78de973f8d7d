"""The stretches of days on which consumers can be seen, and the gaps between them."""

from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

QUIET_DAYS = 3  # a long weekend without a query is no gap


class Period(NamedTuple):
    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def has(self, day: date) -> bool:
        return self.first <= day <= self.last


def stretches(days: list[date]) -> list[Period]:
    found: list[Period] = []
    for day in days:
        if found and (day - found[-1].last).days <= QUIET_DAYS + 1:
            found[-1] = Period(found[-1].first, day)
        else:
            found.append(Period(day, day))
    return found


def gaps(days: list[date]) -> list[Period]:
    day = timedelta(1)
    return [Period(before.last + day, after.first - day) for before, after in pairwise(stretches(days))]


def offsets(day_bits: int) -> list[int]:
    """Of the days in `Runs.day_bits`."""
    return [offset for offset in range(day_bits.bit_length()) if day_bits >> offset & 1]


def days_of(day_bits: int, first_day: date) -> list[date]:
    return [first_day + timedelta(offset) for offset in offsets(day_bits)]
