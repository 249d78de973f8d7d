"""The document as rows and columns, for CSV, Markdown and the terminal to lay out."""

import csv
from dataclasses import dataclass
from datetime import date
from typing import TextIO

from reports import formatting
from reports.document import Advice

Cell = str | int | float | date | list[str] | None


@dataclass(frozen=True)
class Table:
    header: str  # the columns' names, between spaces
    rows: list[list[Cell]]

    @property
    def labels(self) -> list[str]:
        return [name.replace("_", " ").capitalize() for name in self.header.split()]

    def write_csv(self, out: TextIO) -> None:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(self.header.split())
        writer.writerows([_without_formula(cell) for cell in row] for row in self.rows)


def shown(cell: Cell) -> str:
    if isinstance(cell, int):
        return f"{cell:,}"
    return formatting.one_line(", ".join(cell) if isinstance(cell, list) else str(cell or ""))


def _without_formula(cell: Cell) -> Cell:
    if not isinstance(cell, str | list):
        return cell
    text = shown(cell)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def recommendations(advice: Advice) -> Table:
    """Held cuts are left out: a script that filters by rule would take them for advice."""
    return Table(
        "rank id rule category model target columns related requires confidence title why notes "
        "queries asks people days mart_coverage_after monthly_savings statement is_provisional doubts "
        "group is_trivial owners rank_reason monthly_storage_savings",
        [
            [
                *(rank, r.id, r.rule, r.category, r.model, r.target, r.columns, r.related, r.requires),
                *(r.confidence, r.title, r.why, " ".join(r.notes)),
                *(r.evidence.queries, r.evidence.asks, r.evidence.people, r.evidence.days),
                *(r.impact.mart_coverage_after, r.impact.monthly_savings, r.statement),
                *(r.is_provisional, r.doubts, r.group, r.is_trivial, r.owners, r.rank_reason),
                r.impact.monthly_storage_savings,
            ]
            for rank, r in enumerate(advice.recommendations, 1)
        ],
    )
