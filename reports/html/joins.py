"""Joins laid out for the summary: as ranked lists, and as a shaded table that a screen reader can walk."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from reports.document import BusCell, JoinUsage

MOST_PAIRS = 8
MOST_ROWS = 12  # and columns


class Pair(NamedTuple):
    left: str
    right: str
    is_gap: bool  # it reaches outside the marts


def by_hand(joins: list[JoinUsage]) -> dict[Pair, int]:
    return _busiest(joins, lambda join: join.asks - join.bi_asks)


def by_bi_tools(joins: list[JoinUsage]) -> dict[Pair, int]:
    return _busiest(joins, lambda join: join.bi_asks)


def _busiest(joins: list[JoinUsage], asks_of: Callable[[JoinUsage], int]) -> dict[Pair, int]:
    """Each pair of models once, whatever its keys."""
    asks: Counter[Pair] = Counter()
    for join in filter(asks_of, joins):
        is_gap = {join.left_layer, join.right_layer} != {"mart"}
        reverse = Pair(join.right, join.left, is_gap)
        asks[reverse if reverse in asks else Pair(join.left, join.right, is_gap)] += asks_of(join)
    return dict(asks.most_common(MOST_PAIRS))


class BusMatrix:
    def __init__(self, cells: list[BusCell]):
        """The busiest cells come first."""
        self.cells = {(cell.fact, cell.dimension): cell for cell in cells}
        self.facts = list(dict.fromkeys(cell.fact for cell in cells))[:MOST_ROWS]
        self.dimensions = list(dict.fromkeys(c.dimension for c in cells if c.fact in self.facts))[:MOST_ROWS]
        self.left_out = sum(c.fact not in self.facts or c.dimension not in self.dimensions for c in cells)
        self._most = max((cell.asks for cell in cells), default=1)

    def shade(self, cell: BusCell) -> float:
        """From 0 to 1. The root keeps rare joins visible beside the busiest."""
        return round(float((cell.asks / self._most) ** 0.5), 2)
