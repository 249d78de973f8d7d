"""Joins laid out as shaded tables, which a screen reader can walk and whose headings are links."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from reports.document import BusCell, JoinUsage

MOST = 12  # rows, and columns


class _Cell(NamedTuple):
    row: str
    column: str
    asks: int
    is_gap: bool


@dataclass(frozen=True)
class Matrix:
    rows: list[str]
    columns: list[str]
    asks: Counter[tuple[str, str]]
    gaps: set[tuple[str, str]]  # joins that reach outside the marts

    def shade(self, row: str, column: str) -> float:
        """From 0 to 1. The root keeps rare joins visible beside the busiest."""
        return round(float((self.asks[row, column] / max(self.asks.values())) ** 0.5), 2)

    @property
    def left_out(self) -> int:
        return sum(row not in self.rows or column not in self.columns for row, column in self.asks)


def by_hand(joins: list[JoinUsage]) -> Matrix:
    return _busiest(_cell(join, join.asks - join.bi_asks) for join in joins)


def by_bi_tools(joins: list[JoinUsage]) -> Matrix:
    return _busiest(_cell(join, join.bi_asks) for join in joins)


def of_bus(cells: list[BusCell]) -> Matrix:
    return _busiest(_Cell(cell.fact, cell.dimension, cell.asks, cell.is_gap) for cell in cells)


def _cell(join: JoinUsage, asks: int) -> _Cell:
    return _Cell(join.left, join.right, asks, is_gap={join.left_layer, join.right_layer} != {"mart"})


def _busiest(cells: Iterable[_Cell]) -> Matrix:
    asks: Counter[tuple[str, str]] = Counter()
    gaps = set()
    for row, column, number, is_gap in (cell for cell in cells if cell.asks):
        if (column, row) in asks:  # the same two models, joined another way
            row, column = column, row
        asks[row, column] += number
        if is_gap:
            gaps.add((row, column))
    pairs = [pair for pair, _ in asks.most_common()]
    rows = list(dict.fromkeys(row for row, _ in pairs))[:MOST]
    columns = list(dict.fromkeys(column for row, column in pairs if row in rows))[:MOST]
    return Matrix(rows, columns, asks, gaps)
