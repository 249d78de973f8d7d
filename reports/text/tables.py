"""The document as rows and columns, for CSV, Markdown and the terminal to lay out."""

import csv
from dataclasses import dataclass
from datetime import date
from typing import Literal, TextIO

from reports import formatting
from reports.document import Advice, Check, ModelUsage, Usage

Focus = Literal["models", "model", "column"]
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


def usage_records(usage: Usage, focus: Focus) -> Table:
    if focus == "models":
        return Table(
            "model table layer materialized status queries asks people dashboards days last_read "
            "monthly_build_cost monthly_read_cost reason",
            [
                [
                    *(m.name, m.table, m.layer, m.materialized, m.status, m.evidence.queries),
                    *(m.evidence.asks, m.evidence.people, m.evidence.dashboards, m.evidence.days),
                    *(m.evidence.last_read, m.monthly_build_cost, m.monthly_read_cost, m.reason),
                ]
                for m in usage.models
            ],
        )
    return Table(
        "model column status asks people uses last_read reason",
        [
            [m.name, c.name, c.status, c.asks, c.people, c.uses, c.last_read, c.reason]
            for m in usage.models
            for c in m.columns
        ],
    )


def models(usage: Usage) -> Table:
    return Table(
        "model layer status asks people last_read",
        [
            [m.name, m.layer, m.status, m.evidence.asks, m.evidence.people, m.evidence.last_read]
            for m in usage.models
        ],
    )


def details(model: ModelUsage) -> list[Table]:
    """A model's columns, joins and readers, where it has any."""
    columns = Table(
        "column status asks people why",
        [[c.name, c.status, c.asks, c.people, c.reason] for c in model.columns],
    )
    joins = Table(
        "joined_to on asks people",
        [
            [j.right if j.left == model.name else j.left, formatting.join_keys(j), j.asks, j.people]
            for j in model.joins
        ],
    )
    readers = Table(
        "reader through asks", [[r.name, formatting.through(r), r.asks] for r in model.evidence.readers]
    )
    return [table for table in (columns, joins, readers) if table.rows]


def removals(check: Check) -> Table:
    return Table(
        "id model column title why last_read",
        [[r.id, r.model, r.column, r.title, r.why, r.evidence.last_read] for r in check.removals],
    )
