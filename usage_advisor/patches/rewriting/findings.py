"""Where a finding sends its readers."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from connectors.project import NodeKind
from usage_advisor.analysis.models import Model, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.changes import AddCalculation, AddColumns, NewFlatMart, NewMart, NewRollup
from usage_advisor.patches.edits.house_style import siblings
from usage_advisor.patches.rewriting.moves import Move, rewrite
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.naming import table_sql
from usage_advisor.sql import names
from usage_advisor.sql.masking import MAX_SHOWN, masked
from usage_advisor.sql.reads import Statement

QUERIES_TRIED = 10


class Example(NamedTuple):
    """With placeholders for its values."""

    before: str
    after: str


def example(finding: Finding, usage: ProjectUsage) -> Example | None:
    """The commonest query that can be moved."""
    for query in sorted(finding.demand.queries, key=lambda query: -query.asks)[:QUERIES_TRIED]:
        statement = query.shape.statement
        if len(statement.text) <= MAX_SHOWN and (moved := rewritten(statement, finding, usage)):
            before, after = (masked(sql, usage.dialect) for sql in (statement.text, moved))
            if before and after:
                return Example(before, after)
    return None


def rewritten(statement: Statement, finding: Finding, usage: ProjectUsage) -> str | None:
    move = _move(finding, usage)
    return rewrite(statement, move, usage.catalog, usage.dialect) if move else None


def style_guides(usage: ProjectUsage) -> list[Model]:
    """The marts that a new one takes after."""
    marts = [
        model
        for model in usage.models
        if model.is_served and not model.is_customer_facing
        if model.node.kind is NodeKind.MODEL and model.node.package == usage.project.name
    ]
    return [model for model in marts if model.labels] or marts


def _move(finding: Finding, usage: ProjectUsage) -> Move | None:
    model, mart = usage.by_name.get(finding.model), usage.by_name.get(finding.target or "")
    change = finding.change
    if not (model and model.table):
        return None
    tables = {
        name: usage.by_name[name].table for name in (model.name, *finding.related) if name in usage.by_name
    }
    if isinstance(change, NewMart | NewFlatMart | NewRollup):
        home = siblings([guide.node for guide in style_guides(usage) if guide.table], model.node)
        target = _table(usage.by_name[home[0].name] if home else model, usage)
        target.set("this", names.new(change.name, usage.dialect))
        columns = {name: name for name in change.columns} if isinstance(change, NewMart) else {}
        return Move(model.name, target, tables, change, columns)
    if isinstance(change, AddCalculation):
        return Move(model.name, _table(model, usage), tables, change)
    if finding.serves and mart and mart.table and _row_sources(model) & _row_sources(mart):
        columns = dict(_copies(model, mart, usage))
        columns |= {name: name for name in change.columns} if isinstance(change, AddColumns) else {}
        return Move(model.name, _table(mart, usage), tables, None, columns, tuple(mart.columns))
    return None


def _table(model: Model, usage: ProjectUsage) -> exp.Table:
    dialect = usage.dialect
    parts = exp.to_table(table_sql(model.table or "", usage), dialect=dialect).parts
    stored = (
        names.stored(part.name, dialect, quoted=bool(part.args.get("quoted"))) for part in reversed(parts)
    )
    keys = ("this", "db", "catalog")
    return exp.Table(
        **{key: names.identifier(part, dialect) for key, part in zip(keys, stored, strict=False)}
    )


def _row_sources(model: Model) -> set[Model]:
    """Itself, and the models all of whose rows it keeps."""

    def kept(child: Model) -> list[Model]:
        base = child.lineage.base if child.lineage and not child.lineage.is_filtered else None
        return [parent for parent in child.parents if base and parent.table == base]

    return set(reachable([model], kept))


def _copies(model: Model, mart: Model, usage: ProjectUsage) -> Iterator[tuple[str, str]]:
    """The columns that hold the same values in both. The same name is no proof of that, nor is a cast."""
    grain = usage.grain
    for ours, theirs in grain.counterparts(model, mart).items():
        is_copy = grain.is_copy(model, ours, mart, theirs)
        if is_copy and len({usage.data_type(model, ours), usage.data_type(mart, theirs)} - {None}) < 2:
            yield ours, theirs
