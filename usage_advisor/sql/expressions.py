"""The columns that an expression reads."""

import re
from dataclasses import dataclass, field
from functools import cache

from sqlglot import exp

from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.problems import NotUnderstood, Problem
from usage_advisor.sql.reads import ANY, Column, Columns
from usage_advisor.sql.relations import Field, Relation, sources_of
from usage_advisor.sql.scope import Aliases, Binding, Scope

_LEAVES = frozenset({exp.Literal, exp.Identifier, exp.DataType, exp.Var, exp.Null, exp.Boolean})
_WRAPPERS = (exp.Cast, exp.Paren, exp.Alias)
_SUBQUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Table, exp.TableFromRows)
_EQUALITIES = (exp.EQ, exp.NullSafeEQ, exp.EqualNull)
_ML_FUNCTIONS = (exp.Predict, exp.GenerateEmbedding, exp.GenerateText, exp.MLForecast, exp.MLTranslate)
_FRACTIONAL = re.compile(r"float|double|real|(decimal|numeric|number)\(\d+, ?[1-9]")
_RUN_STRINGS = ("to_query", "system$reference", "system$query_reference")


@dataclass(slots=True)
class Value:
    sources: set[Column] = field(default_factory=set)
    is_aggregate: bool = False
    makes_rows: bool = False  # `select unnest(x)`
    bindings: dict[int, Binding] = field(default_factory=dict)  # by the id of a column's node

    def fields_of(self, node: exp.Expr) -> list[Field]:
        """What the node is bound to, if it is a column that is at most cast."""
        return [f for _, f in self.bindings.get(id(uncast(node)), ())]


def uncast(node: exp.Expr) -> exp.Expr:
    while isinstance(node, _WRAPPERS):
        node = node.this
    return node


def narrows(node: exp.Expr, origins: Columns, catalog: Catalog) -> bool:
    """Whether the casts around a column may give two of its values the same one."""
    while isinstance(node, _WRAPPERS):
        if isinstance(node, exp.Cast):
            types = {catalog.data_type(*origin) for origin in origins}
            if node.is_type("date", "time", "boolean") and types - {node.to.this.name.lower(), "bool"}:
                return True
            if node.is_type(*exp.DataType.INTEGER_TYPES) and any(map(_FRACTIONAL.match, types)):
                return True
        node = node.this
    return False


def is_star(node: exp.Expr) -> bool:
    """After a dotted name in backticks, sqlglot takes the star for a column's name."""
    if isinstance(node, exp.Column):
        return node.is_star or (bool(node.meta_get("quoted_column")) and node.name == ANY)
    return isinstance(node, exp.Star)


def row_of(node: exp.Expr) -> list[exp.Expr]:
    """The values of `(a, b)`, or else the one value."""
    row = uncast(node)
    return row.expressions if isinstance(row, exp.Tuple | exp.Struct) else [node]


def read(
    root: exp.Expr, scope: Scope, aliases: Aliases = Aliases.LOSE, *, is_predicate: bool = False
) -> Value:
    """Walk every node, of whatever kind, so that no syntax can hide a column."""
    value = Value()
    comparisons: list[exp.Expr] = []
    subqueries: dict[int, Relation] = {}
    members: set[str] = set()
    stack = [(root, aliases)]
    while stack:
        node, aliases = stack.pop()
        kind: type = type(node)
        if not _is_notable(kind):
            stack += [(child, aliases) for child in node.iter_expressions() if type(child) not in _LEAVES]
        elif is_star(node):
            _read_whole_row(node, scope, value)
        elif isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            _read_column(node, node.parts, scope, aliases, value)
        elif isinstance(node, _SUBQUERIES):
            if not _is_ml_model(node):
                subqueries[id(node)] = _read_subquery(node, scope, value)
        elif isinstance(node, exp.DynamicIdentifier) and not node.args.get("expressions"):
            _read_column(node, spelled_name(node.this, scope), scope, aliases, value)
        elif _is_positional(node):
            _read_position(node, scope, value)
        else:
            if isinstance(node, exp.AggFunc):
                value.is_aggregate |= not _is_windowed(node)
                aliases = Aliases.TIE if aliases is Aliases.WIN else aliases
            elif isinstance(node, exp.Explode | exp.Unnest | exp.GenerateSeries):
                value.makes_rows |= not isinstance(node.parent, exp.In)
            elif isinstance(node, exp.In | exp.Any | exp.All) or (is_predicate and type(node) in _EQUALITIES):
                comparisons.append(node)
            elif isinstance(node, exp.Dot):
                members.update(_members(node, scope))
            elif isinstance(node, exp.Anonymous) and node.name.lower() in _RUN_STRINGS:
                raise NotUnderstood(Problem.BUILT_AT_RUN_TIME)
            stack += [(child, aliases) for child in node.iter_expressions() if type(child) not in _LEAVES]
    if members:  # `array_agg(t)[0].a` names the column `a`
        scope.trace.name_columns(column for column in value.sources if column[1] in members)
    for comparison in comparisons:
        _note_join(comparison, scope, value, subqueries)
    return value


@cache
def _is_notable(kind: type) -> bool:
    """Whether `read` has a branch for such a node. Most are only walked through, and are spared its tests."""
    names = (
        exp.Column,
        exp.Star,
        exp.DynamicIdentifier,
        exp.Parameter,
        exp.PositionalColumn,
        exp.Columns,
        exp.Dot,
    )
    functions = (exp.AggFunc, exp.Explode, exp.Unnest, exp.GenerateSeries, exp.Anonymous)
    return issubclass(kind, (*names, *functions, *_SUBQUERIES, *_EQUALITIES, exp.In, exp.Any, exp.All))


def spelled_name(node: exp.Expr, scope: Scope) -> list[exp.Expr]:
    """The parts of the name in `IDENTIFIER('a.b')` or `TABLE('a.b')`."""
    trace, name = scope.trace, node.name
    if isinstance(node, exp.Parameter) and name.lower() in trace.variables:
        trace.used_variables.add(name.lower())
        name = trace.variables[name.lower()]
    elif isinstance(node, exp.Column) and isinstance(node.parent, exp.TableFromRows):  # `f(TABLE(a.b))`
        return list(node.parts)
    elif not (node.is_string or isinstance(node, exp.RawString)):
        raise NotUnderstood(Problem.BY_VARIABLE)
    return name_parts(exp.to_table(name, dialect=trace.dialect))


def name_parts(table: exp.Table) -> list[exp.Expr]:
    parts: list[exp.Expr] = list(table.parts)
    if table.args.get("catalog") and not table.args.get("db"):  # Snowflake's `db..table`
        parts.insert(1, exp.to_identifier("public"))
    return parts


def expand_star(node: exp.Expr, scope: Scope) -> list[Field]:
    """The fields of `*`, `t.*` or `struct.*`, after EXCLUDE, REPLACE, RENAME and ILIKE."""
    if isinstance(node, exp.Column):
        star, qualifiers = node.this, node.parts[:-1]
        sources = next(filter(None, (s.sources_called(qualifiers) for s in scope.outwards())), None)
        if not sources:
            value = Value()
            _read_column(node, qualifiers, scope, Aliases.LOSE, value)
            return [Field(ANY, frozenset(value.sources))]
        fields = [f for source in sources for f in source.relation.fields]
    else:
        star, fields = node, scope.star()
    if pattern := star.args.get("ilike"):
        like = re.escape(pattern.name.lower()).replace("%", ".*").replace("_", ".")
        fields = [f for f in fields if f.name == ANY or re.fullmatch(like, f.name, re.DOTALL)]
    if not any(map(star.args.get, ("except_", "replace", "rename"))):
        return fields
    before = Relation(fields)
    changes: dict[str, Field | None] = {name.name.lower(): None for name in star.args.get("except_") or ()}
    # No cut can take an entry out of REPLACE or RENAME, so their fields count as grain.
    for entry in star.args.get("replace") or ():
        name = entry.alias.lower()
        changes[name] = Field(name, frozenset(read(entry.this, scope).sources), is_grain=True)
    for entry in star.args.get("rename") or ():
        name = entry.this.name.lower()
        old = changes.get(name) or Field.merged(name, before.maybe_named(name))
        changes[name] = Field(
            entry.alias.lower(), old.sources, old.origins, is_grain=True, is_narrowed=old.is_narrowed
        )
    scope.trace.name(f for name in changes for f in before.maybe_named(name))
    unlisted = [new for name, new in changes.items() if not before.named(name)]
    return [f for f in (*(changes.get(f.name, f) for f in fields), *unlisted) if f]


def _read_column(node: exp.Expr, parts: list[exp.Expr], scope: Scope, aliases: Aliases, value: Value) -> None:
    binding = scope.bind(parts, aliases)
    scope.trace.name([f for _, f in binding])
    for _, f in binding:
        value.sources.update(f.sources)
        if not f.origins and not scope.trace.is_snowflake:  # a struct that was made of a whole row
            scope.trace.name_columns(column for column in f.sources if column[1] == parts[-1].name.lower())
    # A path into a struct derives from the column, but is not the column.
    if binding and binding[0][1].name == parts[-1].name.lower():
        value.bindings[id(node)] = binding
        if len(binding) == 1 and len(origins := binding[0][1].origins) == 1:
            (scope.trace.origins[id(node)],) = origins


def _read_whole_row(node: exp.Expr, scope: Scope, value: Value) -> None:
    if isinstance(node.parent, exp.Count) and not any(node.args.values()):
        return
    fields = expand_star(node, scope)
    scope.trace.pin(fields)
    value.sources.update(sources_of(fields))


def _read_subquery(node: exp.Expr, scope: Scope, value: Value) -> Relation:
    is_wrapped = isinstance(node, exp.TableFromRows) and isinstance(node.this, exp.Query)
    relation = scope.trace.query(node.this if is_wrapped else node, scope)
    value.sources.update(relation.row_determining)
    if not isinstance(node.parent, exp.Exists):
        scope.trace.pin(relation.fields)
        value.sources.update(sources_of(relation.fields))
    return relation


def _is_ml_model(node: exp.Expr) -> bool:
    """`ML.PREDICT(MODEL m, TABLE t)`: only the second is wrapped as a table argument."""
    return isinstance(node, exp.Table) and isinstance(node.parent, _ML_FUNCTIONS) and node.arg_key == "this"


def _members(path: exp.Dot, scope: Scope) -> list[str]:
    if isinstance(path.expression, exp.Identifier):
        return [path.expression.name.lower()]
    if isinstance(path.this, exp.Paren | exp.Func):  # in a chained call, `(a).f()`, sqlglot unmakes columns
        scope.trace.unplaced.update(name.name.lower() for name in path.this.find_all(exp.Identifier))
    return []


def _is_positional(node: exp.Expr) -> bool:
    """`$1`, `t.$1`, and DuckDB's `#1` and `columns(...)`."""
    if isinstance(node, exp.Parameter):
        return node.name.isdigit()
    return isinstance(node, exp.PositionalColumn | exp.Columns)


def _read_position(node: exp.Expr, scope: Scope, value: Value) -> None:
    table = node.parent.args.get("table") if isinstance(node.parent, exp.Column) else None
    for source in scope.sources_called([table]) if table else scope.sources:
        fields = source.relation.fields
        scope.trace.pin(fields)
        if isinstance(node, exp.Parameter) and not source.relation.named(ANY):
            fields = fields[int(node.name) - 1 : int(node.name)]
            scope.trace.name(fields)
        value.sources.update(sources_of(fields))


def _is_windowed(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.IgnoreNulls | exp.RespectNulls | exp.Filter | exp.WithinGroup):
        node = node.parent
    return isinstance(node.parent, exp.Window) and node.arg_key == "this"


def _note_join(comparison: exp.Expr, scope: Scope, value: Value, subqueries: dict[int, Relation]) -> None:
    right = comparison.args.get("query") or comparison.args.get("expression")
    if isinstance(comparison, exp.Any | exp.All):  # `= ANY` is IN, and `<> ALL` is NOT IN
        parent, right = comparison.parent, comparison.this
        if not (parent and isinstance(parent, exp.EQ if isinstance(comparison, exp.Any) else exp.NEQ)):
            return
        comparison = parent
    if right is None:
        return
    left, right = (right, comparison.this) if id(comparison.this) in subqueries else (comparison.this, right)
    lefts, rights = row_of(left), row_of(right)
    if subquery := subqueries.get(id(right)):
        for node, selected in zip(lefts, subquery.fields, strict=False):
            scope.trace.join(value.fields_of(node), [selected], of_rows=False)
        return
    around = comparison.parent
    if isinstance(around.parent if isinstance(around, exp.Paren) else around, exp.Not):
        return
    for one, other in zip(lefts, rights, strict=False):
        for source, f in value.bindings.get(id(uncast(one)), ()):
            for other_source, g in value.bindings.get(id(uncast(other)), ()):
                if source is other_source and {t for t, _ in f.origins} == {t for t, _ in g.origins}:
                    continue  # two columns of one row
                of_rows = all(
                    (s in scope.sources or s in scope.ranges) and not s.relation.is_regrained
                    for s in (source, other_source)
                    if s
                )
                scope.trace.join([f], [g], of_rows=of_rows)
