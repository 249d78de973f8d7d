"""Logged queries in which a new column would make a name ambiguous, or shift what a star gives."""

import re
from collections.abc import Collection

from sqlglot import Dialect

from usage_advisor.analysis.models import Model, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import SqlReference
from usage_advisor.changes import AddCalculation, AddColumns, AddLookups, Change
from usage_advisor.history.actors import ActorKind
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.reads import WriteKind
from usage_advisor.sql.resolver import resolve

_STAR = re.compile(r"\*\s*(,|from\b|ex|re)")


def clashes(change: Change | None, usage: ProjectUsage) -> list[SqlReference]:
    """Each is resolved again with the columns in place. It clashes if it then relies on one."""
    if not isinstance(change, AddColumns | AddLookups | AddCalculation):
        return []
    new = change.columns if isinstance(change, AddColumns | AddLookups) else (change.name,)
    widened = {m.table: m for m in reachable([usage.by_name[change.model]], _star_children) if m.table}
    references = dict.fromkeys(w for m in widened.values() for w in usage.readers.get(m, ()))
    if not (suspects := [reference for reference in references if _is_suspect(reference, new)]):
        return []
    tables = usage.catalog.tables
    catalog = Catalog({**tables, **{t: {**tables[t], **dict.fromkeys(new, "")} for t in widened}})
    added, dialect = {(t, column) for t in widened for column in new}, Dialect.get_or_raise(usage.dialect)
    return [
        reference
        for reference in suspects
        if (after := resolve(reference.statement, catalog, dialect))
        if added & (after.columns - reference.reads.columns | after.pinned)
        or (added & after.star_columns and any(write.kind is WriteKind.ROWS for write in after.writes))
    ]


def is_unattended(reference: SqlReference) -> bool:
    """Nobody is at hand to mend it when it fails."""
    return (
        not reference.runs
        or reference.is_definition
        or any(a.kind is not ActorKind.PERSON for a in reference.runs.actors)
    )


def _star_children(model: Model) -> list[Model]:
    return [
        child
        for child in model.children
        if any(table == model.table for output in child.outputs.values() for table, _ in output.starred)
    ]


def _is_suspect(reference: SqlReference, new: Collection[str]) -> bool:
    """Spares most queries a second parse."""
    reads, text = reference.reads, reference.statement.text.lower()
    if reads.problem or (reference.runs and not reference.runs.succeeded):
        return False
    if reads.pinned or (reads.star_columns and reads.writes) or "natural" in text:
        return True
    # A name after its table's is unambiguous, unless a star has brought a namesake along.
    before = r"\b" if _STAR.search(text) else r'(?<![\w.])(?<!\.["`])'
    return any(name in text and re.search(rf"{before}{re.escape(name)}\b", text) for name in new)
