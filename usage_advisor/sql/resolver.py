"""From a statement's text to its `Reads`."""

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from usage_advisor.sql import idioms
from usage_advisor.sql.calculations import find_calculations
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.problems import NotUnderstood, Problem
from usage_advisor.sql.queries import resolve_query
from usage_advisor.sql.reads import CELL_LIMITS, SNOWFLAKE_LIMITS, Calculation, Purpose, Reads, Statement
from usage_advisor.sql.scripts import parse_script
from usage_advisor.sql.statements import Script
from usage_advisor.sql.trace import Trace


def resolve(statement: Statement, catalog: Catalog, dialect: Dialect) -> Reads:
    """Never raises: a statement that is not understood says why, and holds what it mentions."""
    if not statement.is_model and _is_truncated(statement.text, dialect):
        return Reads(problem=Problem.TRUNCATED)
    script = _new_script(statement, catalog, dialect)
    try:
        nodes = _run(script, statement.text)
        return _summarise(script, nodes, _constant_calculations(script.trace, statement))
    except NotUnderstood as error:
        problem = error.problem
    except RecursionError:
        problem = Problem.TOO_HARD
    except Exception:  # sqlglot's trees take forms that no list foresees, and one must not end the run
        problem = Problem.UNRESOLVED
    return Reads(problem, frozenset(script.trace.tables), lookups=tuple(sorted(script.trace.lookups)))


def _is_truncated(text: str, dialect: Dialect) -> bool:
    """No column flags it, and the stump may well parse."""
    limits = (*CELL_LIMITS, *(SNOWFLAKE_LIMITS if dialect == "snowflake" else ()))
    return any(size in limit for size in (len(text), len(text.encode())) for limit in limits)


def _new_script(statement: Statement, catalog: Catalog, dialect: Dialect) -> Script:
    database, schema = (name.lower() if name else None for name in (statement.database, statement.schema))
    return Script(
        Trace(catalog, dialect, database, schema, statement.is_model, resolve_query, statement.table)
    )


def _run(script: Script, text: str) -> list[exp.Expr]:
    nodes = list(parse_script(text, script.trace.dialect))
    for node in nodes:
        script.run(node)
    script.forget_variables()
    return nodes


def _constant_calculations(trace: Trace, statement: Statement) -> tuple[Calculation, ...]:
    """A literal that differs between runs is a parameter, and no part of a definition."""
    calculations = find_calculations(trace)
    for sample in statement.other_samples:
        if any(has_literal for has_literal in calculations.values()):
            other = _new_script(statement, trace.catalog, trace.dialect)
            _run(other, sample)
            calculations = {
                c: literal for c, literal in find_calculations(other.trace).items() if c in calculations
            }
    return tuple(calculations)


def _summarise(script: Script, nodes: list[exp.Expr], calculations: tuple[Calculation, ...]) -> Reads:
    trace = script.trace
    named = frozenset(trace.named(trace.items))
    only = nodes[0] if len(nodes) == 1 and isinstance(nodes[0], exp.Select) else None
    return Reads(
        tables=frozenset(trace.tables),
        columns=named,
        star_columns=frozenset(script.reached - named),
        pinned=frozenset(trace.pinned - script.reached - named),
        uses={use: frozenset(columns) for use, columns in trace.uses.items() if columns},
        joins=frozenset(trace.joins),
        row_joins=frozenset(trace.row_joins),
        flags=idioms.flag_filters(trace),
        calculations=calculations,
        aggregation=idioms.aggregation(only, trace) if only else None,
        purpose=idioms.purpose(only) if only else Purpose.ROWS,
        writes=tuple(script.writes),
        copies=tuple(script.copies),
        lineage=script.lineage,
        lookups=tuple(sorted(trace.lookups)),
    )
