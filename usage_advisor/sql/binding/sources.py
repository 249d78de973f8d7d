"""FROM clauses: tables, subqueries, table functions, pivots and joins."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from sqlglot import exp

from usage_advisor.sql.binding.expressions import read
from usage_advisor.sql.binding.joins import merge_column
from usage_advisor.sql.binding.relations import Field, Relation, opaque, sources_of
from usage_advisor.sql.binding.reshaping import matched, pivoted
from usage_advisor.sql.binding.scope import Scope, Source
from usage_advisor.sql.binding.tables import is_system_table, name_of, physical, tables_called
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.parsing.pipes import STEP
from usage_advisor.sql.problems import NotUnderstood, Problem
from usage_advisor.sql.reads import ANY, Column, Columns

_FLATTEN_COLUMNS = ("seq", "key", "path", "index", "value", "this")


def add_source(node: exp.Expr, scope: Scope) -> set[Column]:
    """Put an entry of FROM in scope, with any joins nested in it. Returns what shapes the rows."""
    row_determining: set[Column] = set()
    if _is_bracketed_join(node):
        row_determining |= add_source(node.this, scope)
    else:
        source = _aliased(_source(node, scope), node.args.get("alias"), scope.trace)
        for pivot in node.args.get("pivots") or ():
            source = _aliased(pivoted(source, pivot, scope), pivot.args.get("alias"), scope.trace)
        source.node = node
        scope.sources.append(source)
        row_determining |= source.relation.row_determining
        for clause in ("when", "version", "sample", "changes"):
            if node.args.get(clause):
                row_determining |= read(node.args[clause], scope).sources
    for join in node.args.get("joins") or ():
        row_determining |= add_join(join, scope)
    return row_determining


def add_join(join: exp.Expr, scope: Scope) -> set[Column]:
    earlier = len(scope.sources)
    row_determining = add_source(join.this, scope)
    left, right = scope.sources[:earlier], scope.sources[earlier:]
    scope.trace.join_count += not multiplies_rows(join)
    keys: set[Column] = set()
    shared = [name.name.lower() for name in join.args.get("using") or ()]
    if join.text("method").upper() == "NATURAL":
        shared, keys = _natural_keys(left, right, scope.trace)
    for name in shared:
        keys |= merge_column(name, join, left, right, scope)
    for clause in ("on", "match_condition"):
        if join.args.get(clause):
            keys |= read(join.args[clause], scope, is_predicate=clause == "on").sources
    scope.trace.uses["join"] |= keys
    return row_determining | keys


def _natural_keys(left: list[Source], right: list[Source], trace: Trace) -> tuple[list[str], set[Column]]:
    """The names that both sides have, and the columns that may be shared though their names are unknown."""
    lefts, rights = ([f for source in side for f in source.visible()] for side in (left, right))
    left_names, right_names = {f.name for f in lefts}, {f.name for f in rights}
    doubtful = lefts + rights if ANY in left_names | right_names else []
    trace.pin(doubtful)
    return sorted(left_names & right_names - {ANY}), set(sources_of(doubtful))


def multiplies_rows(join: exp.Expr) -> bool:
    """It is no join to another table, but an array's elements or a table function's rows."""
    node = join.this
    is_path = isinstance(node, exp.Table) and node.meta_get("is_array")
    return bool(is_path) or isinstance(node, exp.Unnest | exp.Lateral | exp.TableFromRows)


def match_rows(pattern: exp.Expr, scope: Scope) -> Columns:
    """Apply MATCH_RECOGNIZE to the last source."""
    source = matched(scope.sources[-1], pattern, scope)
    scope.sources[-1] = _aliased(source, pattern.args.get("alias"), scope.trace)
    return source.relation.row_determining


def with_column_names(relation: Relation, names: Sequence[exp.Expr], trace: Trace) -> Relation:
    """Apply `AS t (a, b)`, which goes by position."""
    if not names:
        return relation
    trace.pin(relation.fields)
    known = next((i for i, f in enumerate(relation.fields) if f.name == ANY), len(relation.fields))
    old, unknown = relation.fields[:known], relation.fields[known:]
    if unknown:
        old += [Field(ANY, sources_of(unknown))] * (len(names) - known)
    new = [replace(f, name=name.name.lower()) for f, name in zip(old, names, strict=False)]
    rest = relation.fields[min(known, len(new)) :]
    return replace(relation, fields=new + rest, key=(), tables=())


def _is_bracketed_join(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Subquery) or node.alias or node.args.get("pivots"):
        return False
    return isinstance(node.this, exp.Table | exp.Subquery | exp.Unnest)


def _source(node: exp.Expr, scope: Scope) -> Source:
    inner = node.this
    if _is_named(node):
        source = _named(node, scope)
        if scope.trace.nodes:
            scope.trace.nodes.sources[id(node)] = source
        return source
    if isinstance(node, exp.Lateral) and isinstance(inner, exp.Subquery):
        return _aliased(Source(scope.trace.query(inner.this, scope)), inner.args.get("alias"), scope.trace)
    if isinstance(node, exp.Subquery | exp.Select | exp.SetOperation):
        # Only LATERAL may see its neighbours, but some warehouses let any subquery.
        around = replace(scope, is_doubtful=True)
        return Source(scope.trace.query(inner if isinstance(node, exp.Subquery) else node, around))
    if isinstance(node, exp.Unnest):
        return _unnested(node.expressions, node, scope)
    return _computed(node, scope)


def _is_named(node: exp.Expr) -> bool:
    inner = node.this
    if isinstance(node, exp.TableFromRows):
        return not isinstance(inner, exp.Func | exp.Dot | exp.Window)
    name = inner.expression if isinstance(inner, exp.Dot) else inner
    return isinstance(node, exp.Table | exp.TableAlias) and isinstance(
        name, exp.Identifier | exp.DynamicIdentifier
    )


def _computed(node: exp.Expr, scope: Scope) -> Source:
    """VALUES, a table function or a file."""
    inner = node.this
    if isinstance(inner, exp.Placeholder) or (isinstance(inner, exp.Parameter) and not inner.name.isdigit()):
        raise NotUnderstood(Problem.BY_VARIABLE)
    arguments = node.expressions if isinstance(node, exp.Values) else node.args.get("rows_from") or [inner]
    sources = frozenset(column for each in arguments if each for column in read(each, scope).sources)
    if isinstance(inner, exp.Explode):
        fields = [Field(name, sources) for name in _FLATTEN_COLUMNS]
        return Source(Relation(fields, sources, is_regrained=True))
    return Source(opaque(sources))


def _named(node: exp.Expr, scope: Scope) -> Source:
    trace = scope.trace
    parts = name_of(node, trace)
    names = [part.name.lower() for part in parts]
    name, spelling = names[-1], trace.spelling(parts[-1])
    if len(parts) == 1 and spelling in scope.ctes:
        if name.startswith(STEP):
            scope.ranges += scope.ctes[spelling].ranges
        return Source(scope.ctes[spelling], name, spelling)
    tables = tables_called(names, trace)
    is_known = tables[0] in trace.catalog.tables
    if not is_known and is_system_table(names, trace):
        return Source(opaque(), name, spelling)
    trace.table_count += 1
    if temporary := trace.session.temporary_table(names, tables[0]):
        return Source(temporary, name, spelling)
    if not is_known:
        return _unknown(node, parts, tables, scope)
    trace.tables.update(tables)
    return Source(physical(trace.catalog, tuple(tables)), name, spelling)


def _unknown(node: exp.Expr, parts: list[exp.Expr], tables: list[str], scope: Scope) -> Source:
    """A name that the catalog lacks, and that may be no table's."""
    trace, name = scope.trace, parts[-1].name.lower()
    if trace.syntax.has_array_paths and len(parts) > 1 and _is_array_path(parts, scope):
        node.meta["is_array"] = True
        path = exp.Column(this=parts[1].copy(), table=parts[0].copy())
        return replace(_unnested([path], node, scope), name=name, members=None)
    trace.tables.update(tables)
    relation = physical(trace.catalog, tuple(tables))
    return Source(
        _or_cte(relation, name, scope) if len(parts) == 1 else relation, name, trace.spelling(parts[-1])
    )


def _or_cte(table: Relation, name: str, scope: Scope) -> Relation:
    """The session may ignore the case of quoted names, and so find a CTE that is spelled otherwise."""
    for spelling, cte in scope.ctes.items():
        if spelling.lower() == name:
            either = [Field.merged(f.name, [f, Field.of(f.name, table.tables)]) for f in cte.fields]
            return replace(cte, fields=[*either, *table.fields], key=())
    return table


def _is_array_path(parts: list[exp.Expr], scope: Scope) -> bool:
    """`FROM t, t.array` or `FROM struct.array`. But `FROM a.a JOIN a.b` names a schema twice."""
    first = parts[0].name.lower()
    sources = [source for s in scope.outwards() for source in s.sources_called(parts[:1])]
    if sources:
        return not any(f".{first}." in f".{t}" for s in sources for t in s.relation.tables)
    types = (
        scope.trace.catalog.data_type(*origin)
        for s in scope.outwards()
        for source in s.sources
        for f in source.relation.named(first)
        for origin in f.origins
    )
    return any(data_type[:6] in ("struct", "record", "") for data_type in types)


def _unnested(arrays: Sequence[exp.Expr], node: exp.Expr, scope: Scope) -> Source:
    values = [read(array, scope) for array in arrays]
    source = Source(opaque(column for value in values for column in value.sources))
    if isinstance(offset := node.args.get("offset"), exp.Identifier):
        source.relation.fields.append(Field(offset.name.lower(), source.relation.row_determining))
    origins = [origin for f in values[0].fields_of(arrays[0]) for origin in f.origins] if arrays else []
    types = [scope.trace.catalog.data_type(*origin) for origin in origins]
    if types and all(t.startswith("array<") for t in types):
        source.members = frozenset.intersection(*map(_members, types))
    return source


@lru_cache(maxsize=4096)
def _members(array_type: str) -> frozenset[str]:
    """The names in `array<struct<a int64, b struct<c string>>>`: a and b."""
    depth, names = 0, set()
    for mark, name in re.findall(r"([<>(),])\s*`?(\w*)", array_type):
        depth += (mark in "<(") - (mark in ">)")
        if depth == 2 and mark in "<,":
            names.add(name)
    return frozenset(names)


def _aliased(source: Source, alias: exp.Expr | None, trace: Trace) -> Source:
    if not isinstance(alias, exp.TableAlias):
        return source
    name, columns = alias.this, alias.columns
    if not name and len(columns) == 1:  # `UNNEST(x) AS y` names the element
        name, columns = columns[0], []
    relation = with_column_names(source.relation, columns, trace)
    if not name:
        return replace(source, relation=relation)
    return Source(relation, name.name.lower(), trace.spelling(name), members=source.members)
