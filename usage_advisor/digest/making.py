"""From an analysis to its digest. Each masked statement is resolved again, and must read the same."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import msgspec

from connectors.errors import InputError
from connectors.names import last_name
from usage_advisor.analysis.lineage import defining
from usage_advisor.analysis.models import production_tables
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.digest.file import Digest
from usage_advisor.digest.masking import Masked, masker, outline
from usage_advisor.history.summary import Shape
from usage_advisor.sql.cache import Resolver
from usage_advisor.sql.reads import Purpose, Reads, Statement
from usage_advisor.sql.workers import run_all

_WITHOUT_VALUES = (
    *("problem", "purpose", "tables", "routines", "writes", "copies", "lineage"),
    *("columns", "star_columns", "pinned", "uses", "joins", "row_joins"),
)


class _Stripped(NamedTuple):
    statement: Statement
    reads: Reads | None  # those of the original, if the statement no longer shows them


def make_digest(usage: ProjectUsage, warnings: list[str], resolver: Resolver) -> Digest:
    if not (usage.project.nodes or usage.tables):
        raise InputError(
            "A digest needs the tables' names, to tell them from values. Pass --dbt or --catalog."
        )
    from_dbt = production_tables(usage.project, usage.config)
    tables = {name: t for name, t in {**usage.tables, **usage.routines}.items() if t != from_dbt.get(name)}
    defined = {name: defining(name, table.definition) for name, table in tables.items() if table.definition}
    shapes = usage.history.shapes
    stripped = _strip([*(shape.statement for shape in shapes), *defined.values()], usage, resolver)
    for name, each in zip(defined, stripped[len(shapes) :], strict=True):
        tables[name] = replace(tables[name], definition=each.statement.text)
    history = replace(usage.history, shapes=list(map(_with_statement, shapes, stripped)))
    return Digest(usage.dialect, history, tables, warnings, usage.config.actors.pseudonyms)


def _with_statement(shape: Shape, stripped: _Stripped) -> Shape:
    return replace(shape, statement=stripped.statement, reads=shape.reads or stripped.reads)


def _strip(statements: Sequence[Statement], usage: ProjectUsage, resolver: Resolver) -> list[_Stripped]:
    originals = resolver.resolve(statements, usage.catalog)
    names = _names(usage, originals)
    masked = list(run_all(partial(masker, names, usage.dialect), statements, Masked()))
    candidates = [_with_text(s, each.text or "") for s, each in zip(statements, masked, strict=True)]
    checked = resolver.resolve(candidates, usage.catalog)
    stripped = []
    for statement, was, mask, candidate, now in zip(
        statements, originals, masked, candidates, checked, strict=True
    ):
        if not was.problem and _meaning(was) == _meaning(now) and not _is_idle(was):
            # With a second sample, a calculation over a stand-in is not taken for a constant one.
            samples = (mask.other_sample,) if now.calculations and mask.other_sample != mask.text else ()
            stripped.append(_Stripped(msgspec.structs.replace(candidate, other_samples=samples), None))
        else:
            text = "select" if _is_idle(was) else outline(statement.text, names)
            stripped.append(_Stripped(_with_text(statement, text), _meaning(was)))
    return stripped


def _with_text(statement: Statement, text: str) -> Statement:
    return msgspec.structs.replace(statement, text=text, other_samples=())


def _meaning(reads: Reads) -> Reads:
    """What it reads and writes. The rest may hold values, if only as aliases or as names that were tried."""
    kept = {field: getattr(reads, field) for field in _WITHOUT_VALUES}
    return Reads(**kept, lookups=tuple(sorted(set(map(last_name, reads.tables)))))


def _is_idle(reads: Reads) -> bool:
    """Such as a setting or a grant, in which a value need not be quoted."""
    has_effects = reads.problem or reads.tables or reads.writes or reads.copies or reads.routines
    return reads.purpose is Purpose.SESSION and not has_effects


def _names(usage: ProjectUsage, resolved: Iterable[Reads]) -> frozenset[str]:
    """The words of the known tables, columns and fields, and of those that the log was understood to read."""
    tables = usage.catalog.tables
    names = {*tables, *usage.by_name, *(column for columns in tables.values() for column in columns)}
    types = (column.data_type for table in usage.tables.values() for column in table.columns.values())
    names.update(each for each in types if "struct" in each.lower())
    for reads in resolved:
        names.update(reads.tables, (write.table for write in reads.writes), *reads.copies, *reads.columns)
    return frozenset(re.findall(r"\w+", " ".join(names).lower()))
