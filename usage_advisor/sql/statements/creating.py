"""Statements that make a table or view, or give one another name."""

from dataclasses import replace

from sqlglot import exp

from connectors.names import TableName, table_name
from usage_advisor.sql.binding.queries import define_ctes, resolve_query
from usage_advisor.sql.binding.relations import Field, Relation, opaque
from usage_advisor.sql.binding.scope import Scope
from usage_advisor.sql.binding.sources import with_column_names
from usage_advisor.sql.binding.tables import find_tables, lower_name, new_table
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.parsing.steps import Renaming
from usage_advisor.sql.reads import ANY, Copy, Write, WriteKind

_CONTAINERS = ("SCHEMA", "DATABASE")


def create(node: exp.Create, scope: Scope) -> None:
    trace = scope.trace
    define_ctes(node, scope)
    if node.kind in _CONTAINERS:
        original = node.args["clone"].this
        trace.copies.append(
            Copy(_container(node.this, node.kind, trace), _container(original, node.kind, trace))
        )
        return
    has_list = isinstance(node.this, exp.Schema)
    write = _write(
        node.this.this if has_list else node.this, _kind(node), trace, bool(node.args.get("exists"))
    )
    names = [name for name in node.this.expressions if isinstance(name, exp.Identifier | exp.ColumnDef)]
    if node.expression:
        result = _store(with_column_names(_definition(node, write.table, scope), names, trace), trace)
    else:
        result = Relation([Field(name.name.lower()) for name in names]) if names else opaque()
        _note_originals(node, write.table, trace)
    _pin_referenced(node.this, trace)
    if not node.args.get("clone"):
        _keep_if_temporary(write, result, trace)


def select_into(node: exp.Select, scope: Scope) -> None:
    into = node.args["into"]
    write = _write(
        into.this, WriteKind.TEMPORARY if into.args.get("temporary") else WriteKind.TABLE, scope.trace
    )
    _keep_if_temporary(write, _store(resolve_query(node, scope), scope.trace), scope.trace)


def rename(step: Renaming, trace: Trace) -> None:
    if step.kind in _CONTAINERS:
        old, new = _container(step.old, step.kind, trace), _container(step.new, step.kind, trace)
    else:
        old, new = find_tables(step.old, trace)[0], new_table(step.new, trace)
    names = {new}
    if step.kind != "DATABASE" and len(step.new.parts) == 1:
        # A bare new name stays beside the old one, except where the session's schema completes it.
        beside = TableName.of(old).beside(step.new.name)
        names = {beside} if trace.syntax.renames_in_place else {beside, new}
    trace.copies += [Copy(name, old) for name in sorted(names)]
    if step.is_swap:
        trace.copies.append(Copy(old, new))


def _kind(node: exp.Create) -> WriteKind:
    properties = node.args.get("properties")
    if properties and properties.find(exp.TemporaryProperty, exp.VolatileProperty):
        return WriteKind.TEMPORARY
    return WriteKind.VIEW if node.kind == "VIEW" else WriteKind.TABLE


def _write(table: exp.Expr, kind: WriteKind, trace: Trace, is_conditional: bool = False) -> Write:
    trace.writes.append(Write(new_table(table, trace), kind, is_conditional))
    return trace.writes[-1]


def _store(result: Relation, trace: Trace) -> Relation:
    trace.deliver(result)
    trace.built = trace.built or trace.lineage(result)
    return result


def _keep_if_temporary(write: Write, result: Relation, trace: Trace) -> None:
    if write.kind is WriteKind.TEMPORARY:
        trace.session.add_temporary(write.table, replace(result, tables=(), ranges=()))


def _definition(node: exp.Create, table: str, scope: Scope) -> Relation:
    trace, session, name = scope.trace, scope.trace.session, TableName.of(table)
    if node.kind == "VIEW" and trace.syntax.views_use_own_schema and name.database and name.schema:
        trace.session = replace(session, database=name.database, schemas=[name.schema])
    earlier = len(trace.stars)
    try:
        result = resolve_query(node.expression, scope)
    finally:
        trace.session = session
    if node.kind == "VIEW" and trace.syntax.views_pin_stars:
        trace.pinned.update(
            column for star in trace.stars[earlier:] for f in star.fields for column in f.starred
        )
    return result


def _note_originals(node: exp.Create, table: str, trace: Trace) -> None:
    """Those that it is a clone of, or takes its columns from."""
    for clause in node.find_all(exp.Clone, exp.LikeProperty, exp.InheritsProperty, exp.PartitionedOfProperty):
        for source in clause.expressions if isinstance(clause, exp.InheritsProperty) else [clause.this]:
            originals = find_tables(source.this if isinstance(source, exp.Schema) else source, trace)
            trace.tables.update(originals)
            trace.copies += [Copy(table, original) for original in originals]


def _pin_referenced(target: exp.Expr, trace: Trace) -> None:
    """A foreign key cannot be made without the columns that it refers to."""
    for reference in target.find_all(exp.Reference):
        has_list = isinstance(reference.this, exp.Schema)
        tables = find_tables(reference.this.this if has_list else reference.this, trace)
        names = [name.name.lower() for name in reference.this.expressions] or [ANY]
        trace.pinned |= {(table, name) for table in tables for name in names}


def _container(node: exp.Expr, kind: str, trace: Trace) -> str:
    parts = lower_name(node, trace)
    return table_name(trace.session.database if kind == "SCHEMA" and len(parts) == 1 else None, *parts)
