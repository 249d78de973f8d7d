"""Binding one statement under the tables as they are and as they would be, and comparing."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from connectors.names import TableName
from usage_advisor.impact.sql.faults import Fault, FaultKind
from usage_advisor.impact.sql.names import (
    changed_names,
    duplicates,
    name_faults,
    passes_on_names,
    what_it_found,
)
from usage_advisor.impact.sql.positions import changed_positions, position_faults
from usage_advisor.impact.sql.reading import Reading
from usage_advisor.impact.sql.relations import Relation, Schema
from usage_advisor.impact.sql.type_uses import type_faults
from usage_advisor.sql.binding.trace import Nodes
from usage_advisor.sql.bindings import Bindings
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.parsing.scripts import ScriptParser
from usage_advisor.sql.parsing.steps import Parsed, Step
from usage_advisor.sql.problems import NotUnderstood, Problem
from usage_advisor.sql.quiet import quiet_sqlglot
from usage_advisor.sql.reads import Statement
from usage_advisor.sql.resolver import new_trace
from usage_advisor.sql.statements.script import Script

_EPHEMERAL = TableName("dbt", "ephemeral", "")
_CTE_PREFIX = "__dbt__cte__"
_PLAIN = (exp.Identifier, exp.Literal, exp.DataType, exp.Alias, exp.TableAlias)  # no check is about these


class Rebound(Struct, frozen=True, array_like=True):
    problem: Problem | None = None  # why it was not understood
    caused: tuple[Fault, ...] = ()  # by the change
    standing: tuple[Fault, ...] = ()  # under both schemas, so perhaps our own mistake
    before: Relation | None = None  # what it builds, if it is a model or a view
    after: Relation | None = None
    heeds_names: bool = False  # of columns that it takes without spelling them


@dataclass(frozen=True)
class _Setting:
    schema: Schema
    catalog: Catalog


def ephemeral_table(model: str) -> str:
    """An ephemeral model is taken for a table of this name, so that it needs no rules of its own."""
    return _EPHEMERAL.beside(_CTE_PREFIX + model)


def rebinder(
    before: Schema, after: Schema, moved: Mapping[str, str], dialect: str
) -> Callable[[Statement], Rebound]:
    """`moved` gives production's name for each that a manifest has instead."""
    settings = [_Setting(schema, catalog_from(schema, moved)) for schema in (before, after)]
    return partial(_rebind, settings=settings, dialect=Dialect.get_or_raise(dialect))


def catalog_from(schema: Schema, moved: Mapping[str, str]) -> Catalog:
    tables = {name: {s.name: str(s.type or "") for s in table.slots} for name, table in schema.items()}
    return Catalog(tables, moved)


@quiet_sqlglot()
def _rebind(statement: Statement, settings: list[_Setting], dialect: Dialect) -> Rebound:
    try:
        syntax = new_trace(statement, settings[0].catalog, dialect).syntax
        steps = list(ScriptParser(dialect, syntax).script(statement.text))
        for step in steps:
            if isinstance(step, Parsed) and _CTE_PREFIX in statement.text:
                _read_ephemerals_as_tables(step.tree, {*settings[0].schema, *settings[1].schema})
        (trees, before), (_, after) = (_bind(steps, statement, setting, dialect) for setting in settings)
        return _compare(trees, before, after, statement.is_model)
    except NotUnderstood as error:
        return Rebound(error.problem)
    except RecursionError:
        return Rebound(Problem.TOO_HARD)
    except Exception:  # sqlglot's trees take forms that no list foresees
        return Rebound(Problem.UNRESOLVED)


def _read_ephemerals_as_tables(tree: exp.Expr, known: set[str]) -> None:
    for node in list(tree.find_all(exp.CTE, exp.Table)):
        name = (node.alias if isinstance(node, exp.CTE) else node.name).lower()
        if name.startswith(_CTE_PREFIX) and _EPHEMERAL.beside(name) in known:
            if isinstance(node, exp.CTE):
                node.pop()
            else:
                node.set("catalog", exp.to_identifier(_EPHEMERAL.database))
                node.set("db", exp.to_identifier(_EPHEMERAL.schema))


def _bind(
    steps: list[Step], statement: Statement, setting: _Setting, dialect: Dialect
) -> tuple[list[exp.Expr], Reading]:
    trace = new_trace(statement, setting.catalog, dialect)
    trace.nodes = nodes = Nodes()
    script = Script(trace)
    script.run(steps)
    if script.problem:
        raise NotUnderstood(script.problem)
    return script.trees, Reading(Bindings(nodes, trace), setting.schema, trace)


def _compare(trees: list[exp.Expr], before: Reading, after: Reading, is_model: bool) -> Rebound:
    built = _stored_query(trees, is_model)
    was, now = (before.relation(built), after.relation(built)) if built else (None, None)
    found = _Comparison(before, after)
    for tree in trees:
        for node in tree.walk():
            if not isinstance(node, _PLAIN):
                found.add(node)
    if was and now:
        found.caused += found.new_among(duplicates(now), duplicates(was))
    heeds_names = any(passes_on_names(tree, before, after) for tree in trees)
    caused, standing = tuple(dict.fromkeys(found.caused)), tuple(dict.fromkeys(found.standing))
    return Rebound(None, caused, standing, was, now, heeds_names)


class _Comparison:
    def __init__(self, before: Reading, after: Reading):
        self._before, self._after = before, after
        self.caused: list[Fault] = []
        self.standing: list[Fault] = []

    def add(self, node: exp.Expr) -> None:
        before, after = self._before, self._after
        for fault in self.new_among(_faults(node, after), _faults(node, before)):
            is_missing = fault.kind is FaultKind.NO_COLUMN
            self.caused.append(
                replace(fault, inputs=what_it_found(fault.name, node, before)) if is_missing else fault
            )
        self.caused += (*changed_names(node, before, after), *changed_positions(node, before, after))

    def new_among(self, after: Iterator[Fault], before: Iterator[Fault]) -> list[Fault]:
        """It notes the others as standing."""
        faults = list(after)
        known = {(fault.kind, fault.name) for fault in before} if faults else set()
        self.standing += (fault for fault in faults if (fault.kind, fault.name) in known)
        return [fault for fault in faults if (fault.kind, fault.name) not in known]


def _faults(node: exp.Expr, reading: Reading) -> Iterator[Fault]:
    yield from name_faults(node, reading)
    yield from position_faults(node, reading)
    yield from type_faults(node, reading)


def _stored_query(trees: list[exp.Expr], is_model: bool) -> exp.Expr | None:
    for tree in reversed(trees):
        query = tree.expression if isinstance(tree, exp.Create) else tree if is_model else None
        if isinstance(query, exp.Query):
            return query
    return None
