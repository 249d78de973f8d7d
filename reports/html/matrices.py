"""Joins laid out as shaded tables, which a screen reader can walk and whose headings are links."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from reports.document import BusCell, JoinUsage

MOST = 12  # rows, and columns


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


def of_joins(joins: list[JoinUsage]) -> Matrix:
    return _busiest((j.left, j.right, j.asks, {j.left_layer, j.right_layer} != {"mart"}) for j in joins)


def of_bus(cells: list[BusCell]) -> Matrix:
    return _busiest((cell.fact, cell.dimension, cell.asks, cell.is_gap) for cell in cells)


def _busiest(cells: Iterable[tuple[str, str, int, bool]]) -> Matrix:
    asks: Counter[tuple[str, str]] = Counter()
    gaps = set()
    for row, column, number, is_gap in cells:
        if (column, row) in asks:  # the same two models, joined another way
            row, column = column, row
        asks[row, column] += number
        if is_gap:
            gaps.add((row, column))
    pairs = [pair for pair, _ in asks.most_common()]
    rows = list(dict.fromkeys(row for row, _ in pairs))[:MOST]
    columns = list(dict.fromkeys(column for row, column in pairs if row in rows))[:MOST]
    return Matrix(rows, columns, asks, gaps)
