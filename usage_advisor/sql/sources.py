"""FROM clauses: tables, subqueries, table functions, pivots and joins."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from sqlglot import exp

from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.expressions import name_parts, read, spelled_name
from usage_advisor.sql.pipes import STEP
from usage_advisor.sql.problems import NotUnderstood, Problem
from usage_advisor.sql.reads import ANY, Column, Columns
from usage_advisor.sql.relations import Field, Relation, opaque, sources_of
from usage_advisor.sql.reshaping import matched, pivoted
from usage_advisor.sql.scope import Scope, Source
from usage_advisor.sql.trace import Trace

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
        sides = [[f for source in side for f in source.visible()] for side in (left, right)]
        left_names, right_names = ({f.name for f in side} for side in sides)
        shared = sorted(left_names & right_names - {ANY})
        if ANY in left_names | right_names:  # any of them may be shared
            scope.trace.pin(everything := [*sides[0], *sides[1]])
            keys |= sources_of(everything)
    for name in shared:
        keys |= _merge_column(name, left, right, scope.trace)
    for clause in ("on", "match_condition"):
        if join.args.get(clause):
            keys |= read(join.args[clause], scope, is_predicate=clause == "on").sources
    scope.trace.uses["join"] |= keys
    return row_determining | keys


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


def find_tables(node: exp.Expr, scope: Scope) -> list[str]:
    """The physical tables that a name may stand for."""
    trace = scope.trace
    parts = [part.name.lower() for part in _name(node, scope)]
    trace.lookups.add(parts[-1])
    tables = trace.catalog.find(parts, trace.database, trace.schema)
    return [trace.catalog.moved.get(table, table) for table in tables] if trace.is_model else tables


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


def _name(node: exp.Expr, scope: Scope) -> list[exp.Expr]:
    if isinstance(node.this, exp.DynamicIdentifier):
        return spelled_name(node.this.this, scope)
    if isinstance(node, exp.TableFromRows):
        return spelled_name(node.this, scope)
    return name_parts(node) if isinstance(node, exp.Table) else [node.this]


def _source(node: exp.Expr, scope: Scope) -> Source:
    inner = node.this
    if isinstance(node, exp.Table | exp.TableAlias) and isinstance(
        inner, exp.Identifier | exp.Dot | exp.DynamicIdentifier
    ):
        is_function = isinstance(inner, exp.Dot) and not isinstance(inner.expression, exp.Identifier)
        if not is_function:
            return _named(node, scope)
    if isinstance(node, exp.TableFromRows) and not isinstance(inner, exp.Func | exp.Dot | exp.Window):
        return _named(node, scope)
    if isinstance(node, exp.Lateral) and isinstance(inner, exp.Subquery):
        return _aliased(Source(scope.trace.query(inner.this, scope)), inner.args.get("alias"), scope.trace)
    if isinstance(node, exp.Subquery | exp.Select | exp.SetOperation):
        # Only LATERAL may see its neighbours, but DuckDB lets any subquery.
        around = replace(scope, is_doubtful=True)
        return Source(scope.trace.query(inner if isinstance(node, exp.Subquery) else node, around))
    if isinstance(node, exp.Unnest):
        return _unnested(node.expressions, node, scope)
    if isinstance(inner, exp.Placeholder) or (isinstance(inner, exp.Parameter) and not inner.name.isdigit()):
        raise NotUnderstood(Problem.BY_VARIABLE)
    arguments = node.expressions if isinstance(node, exp.Values) else [inner]
    sources = frozenset(
        column for argument in arguments if argument for column in read(argument, scope).sources
    )
    if isinstance(inner, exp.Explode):
        return Source(
            Relation([Field(name, sources) for name in _FLATTEN_COLUMNS], sources, is_regrained=True)
        )
    return Source(opaque(sources))


def _named(node: exp.Expr, scope: Scope) -> Source:
    trace, parts = scope.trace, _name(node, scope)
    name, spelling = parts[-1].name.lower(), trace.spelling(parts[-1])
    if len(parts) == 1 and spelling in scope.ctes:
        if name.startswith(STEP):
            scope.ranges += scope.ctes[spelling].ranges
        return Source(scope.ctes[spelling], name, spelling)
    tables = find_tables(node, scope)
    is_local = len(parts) == 1 or parts[-2].name.lower() == "_session"
    if temporary := trace.temporary.get(tables[0]) or (is_local and trace.temporary.get(name)):
        return Source(temporary, name, spelling)
    relation = _physical(trace.catalog, tuple(tables))
    if tables[0] not in trace.catalog.tables:
        if trace.is_bigquery and len(parts) > 1 and _is_array_path(parts, scope):
            node.meta["is_array"] = True
            path = exp.Column(this=parts[1].copy(), table=parts[0].copy())
            return replace(_unnested([path], node, scope), name=name, members=None)
        if len(parts) == 1 and (cte := next((c for c in scope.ctes if c.lower() == name), None)):
            # The session may ignore the case of quoted names.
            either = [Field.merged(f.name, [f, Field.of(f.name, tables)]) for f in scope.ctes[cte].fields]
            relation = replace(scope.ctes[cte], fields=[*either, *relation.fields], key=())
    trace.tables.update(tables)
    return Source(relation, name, spelling)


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


@lru_cache(maxsize=4096)
def _physical(catalog: Catalog, tables: tuple[str, ...]) -> Relation:
    having: dict[str, list[str]] = {}
    for table in tables:
        for column in catalog.tables.get(table) or (ANY,):
            having.setdefault(column, []).append(table)
    fields = [Field.of(column, owners) for column, owners in having.items()]
    return Relation(fields, from_stars=fields, base=tables[0] if len(tables) == 1 else None, tables=tables)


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
    if not name and len(columns) == 1:  # BigQuery's `UNNEST(x) AS y` names the element
        name, columns = columns[0], []
    relation = with_column_names(source.relation, columns, trace)
    if not name:
        return replace(source, relation=relation)
    return Source(relation, name.name.lower(), trace.spelling(name), members=source.members)


def _merge_column(name: str, left: list[Source], right: list[Source], trace: Trace) -> frozenset[Column]:
    """USING names a column on both sides, and leaves one in sight."""
    sides = []
    for side in (left, right):
        relations = [s.relation for s in side if name not in s.merged]
        fields = [f for r in relations for f in r.named(name)] or [
            f for r in relations for f in r.maybe_named(name)
        ]
        if not fields:
            trace.unplaced.add(name)
        trace.name(fields)
        sides.append(fields)
    owners = [s.relation for s in (*left, *right) if s.relation.maybe_named(name)]
    trace.join(*sides, of_rows=not any(relation.is_regrained for relation in owners))
    for source in right:
        source.merged |= {name}
    return sources_of([*sides[0], *sides[1]])
