"""From a statement's text to its `Reads`."""

import re

from msgspec.structs import replace
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from connectors.platforms import platform_of
from connectors.platforms.syntax import CUT_SHORT, Syntax
from usage_advisor.sql.binding.joins import joined_columns
from usage_advisor.sql.binding.session import Session
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.describing.aggregations import aggregations
from usage_advisor.sql.describing.blocks.reader import BlockReader
from usage_advisor.sql.describing.calculations import find_calculations
from usage_advisor.sql.describing.flags import flag_filters
from usage_advisor.sql.describing.parts import find_spares
from usage_advisor.sql.describing.purpose import weightiest
from usage_advisor.sql.parsing.scripts import ScriptParser
from usage_advisor.sql.problems import CELL_LIMITS, Problem
from usage_advisor.sql.quiet import quiet_sqlglot
from usage_advisor.sql.reads import Purpose, Reads, Statement
from usage_advisor.sql.statements.changing import resolve_rows
from usage_advisor.sql.statements.script import Script

_HIDDEN = re.compile(r"\s*(<[\w ]+>|\[[\w ]+\]|\*+|redacted)?\s*", re.IGNORECASE)


@quiet_sqlglot()
def resolve(statement: Statement, catalog: Catalog, dialect: Dialect) -> Reads:
    """Never raises: a statement that is not understood says why, and what is known of it all the same."""
    trace = new_trace(statement, catalog, dialect)
    if not statement.is_model and (problem := _lost_text(statement.text, trace.syntax)):
        return Reads(problem)
    script = Script(trace)
    script.run(ScriptParser(dialect, trace.syntax).script(statement.text))
    reads = _effects(script)
    if reads.problem:
        return reads
    try:
        return _with_columns(reads, script, statement)
    except RecursionError:
        return replace(reads, problem=Problem.TOO_HARD)
    except Exception:  # as in `Script.run`
        return replace(reads, problem=Problem.UNRESOLVED)


def new_trace(statement: Statement, catalog: Catalog, dialect: Dialect) -> Trace:
    syntax = platform_of(type(dialect).__name__.lower()).syntax
    schemas = statement.schema.lower().split(",") if statement.schema else []
    session = Session(syntax, statement.database.lower() if statement.database else None, schemas)
    return Trace(catalog, dialect, syntax, session, resolve_rows, statement.is_model, statement.table)


def _lost_text(text: str, syntax: Syntax) -> Problem | None:
    """No column of a log flags a text that was cut short, and the stump may well parse."""
    if _HIDDEN.fullmatch(text.strip()):
        return Problem.HIDDEN
    sizes = len(text), len(text.encode())
    is_cut = any(size in limit for size in sizes for limit in (*CELL_LIMITS, *syntax.log_limits))
    return Problem.TRUNCATED if is_cut or text.endswith(CUT_SHORT) else None


def _effects(script: Script) -> Reads:
    trace = script.trace
    may_take_rows = script.problem or script.mentions.routines or trace.copies
    return Reads(
        problem=script.problem,
        tables=frozenset(trace.tables),
        purpose=weightiest([*script.purposes, Purpose.ROWS] if may_take_rows else script.purposes),
        routines=frozenset(script.mentions.routines),
        writes=tuple(trace.writes),
        copies=tuple(trace.copies),
        lookups=tuple(sorted(trace.lookups)),
    )


def _with_columns(reads: Reads, script: Script, statement: Statement) -> Reads:
    trace = script.trace
    named = frozenset(trace.named(trace.items))
    only = script.trees[0] if len(script.trees) == 1 else None
    asked = aggregations(trace) if isinstance(only, exp.Select) and not only.args.get("joins") else ()
    return replace(
        reads,
        columns=named,
        star_columns=frozenset(trace.reached - named),
        pinned=frozenset(trace.pinned - trace.reached - named),
        uses={use: tuple(sorted(columns)) for use, columns in trace.uses.items() if columns},
        blocks=BlockReader(trace, with_values=statement.is_model).blocks(),
        joins=joined_columns(trace.matches),
        row_joins=joined_columns(match for match in trace.matches if match.is_of_rows),
        flags=flag_filters(trace),
        calculations=find_calculations(trace, statement),
        aggregation=asked[0] if len(asked) == 1 else None,
        lineage=trace.built and replace(trace.built, spares=find_spares(only, trace) if only else ()),
    )
