"""From a table's name, as SQL writes it, to the catalog's tables."""

import re

from sqlglot import exp

from usage_advisor.sql.binding.relations import Field, Relation
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.problems import NotUnderstood, Problem
from usage_advisor.sql.reads import ANY


def find_tables(node: exp.Expr, trace: Trace) -> list[str]:
    """The physical tables that a name may stand for."""
    return tables_called(lower_name(node, trace), trace)


def tables_called(parts: list[str], trace: Trace) -> list[str]:
    trace.lookups.add(parts[-1])
    tables = trace.session.find(parts, trace.catalog)
    return [trace.catalog.moved.get(table, table) for table in tables] if trace.is_model else tables


def new_table(node: exp.Expr, trace: Trace) -> str:
    """The table that is made under a name. Unlike a read, it counts for no namesake in another place."""
    parts, session = lower_name(node, trace), trace.session
    trace.lookups.add(parts[-1])
    if not session.database and (len(parts) > 1 or session.schemas):
        return next(iter(session.on_path(parts, trace.catalog)), session.completed(parts))
    return session.completed(parts)


def is_system_table(parts: list[str], trace: Trace) -> bool:
    return not trace.is_model and re.fullmatch(trace.syntax.system_tables, ".".join(parts)) is not None


def lower_name(node: exp.Expr, trace: Trace) -> list[str]:
    return [part.name.lower() for part in name_of(node, trace)]


def name_of(node: exp.Expr, trace: Trace) -> list[exp.Expr]:
    """Its parts. Whoever asks takes the node for a table's name, which explains that mention."""
    trace.explained.add(id(node))
    last = node.this or node.args.get("db")  # a schema's name has no table part
    if isinstance(last, exp.DynamicIdentifier):
        return spelled_name(last.this, trace)
    if isinstance(node, exp.TableFromRows):
        return spelled_name(node.this, trace)
    return _parts(node, trace) if isinstance(node, exp.Table) else [node.this]


def spelled_name(node: exp.Expr, trace: Trace) -> list[exp.Expr]:
    """The parts of the name in `IDENTIFIER('a.b')` or `TABLE('a.b')`."""
    session, name = trace.session, node.name
    trace.explained.add(id(node))
    if isinstance(node, exp.Parameter) and name.lower() in session.variables:
        session.used_variables.add(name.lower())
        name = session.variables[name.lower()]
    elif isinstance(node, exp.Column) and isinstance(node.parent, exp.TableFromRows):  # `f(TABLE(a.b))`
        return list(node.parts)
    elif not (node.is_string or isinstance(node, exp.RawString)):
        raise NotUnderstood(Problem.BY_VARIABLE)
    return _parts(exp.to_table(name, dialect=trace.dialect), trace)


def physical(catalog: Catalog, tables: tuple[str, ...]) -> Relation:
    relation: Relation | None = catalog.relations.get(tables)
    if not relation:
        having: dict[str, list[str]] = {}
        for table in tables:
            for column in catalog.tables.get(table) or (ANY,):
                having.setdefault(column, []).append(table)
        unlisted = having.get(ANY, [])  # which may have any of the others' columns
        fields = [Field.of(column, owners + unlisted) for column, owners in having.items()]
        base = tables[0] if len(tables) == 1 else None
        relation = catalog.relations[tables] = Relation(fields, from_stars=fields, base=base, tables=tables)
    return relation


def _parts(table: exp.Table, trace: Trace) -> list[exp.Expr]:
    parts: list[exp.Expr] = list(table.parts)
    if table.args.get("catalog") and not table.args.get("db"):  # `db..table`
        parts.insert(1, exp.to_identifier(trace.syntax.default_schema or ""))
    return parts
