"""The columns that an expression reads."""

import re
from dataclasses import dataclass, field

from sqlglot import exp

from usage_advisor.sql.reads import ANY, BY_VARIABLE, Column, NotUnderstood
from usage_advisor.sql.relations import Field, Relation, sources_of
from usage_advisor.sql.scope import Aliases, Binding, Scope

_LEAVES = frozenset({exp.Literal, exp.Identifier, exp.DataType, exp.Var, exp.Null, exp.Boolean})
_SUBQUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Table)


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
    while isinstance(node, exp.Cast | exp.Paren | exp.Alias):
        node = node.this
    return node


def read(
    root: exp.Expr, scope: Scope, aliases: Aliases = Aliases.LOSE, *, is_predicate: bool = False
) -> Value:
    """Walk every node, of whatever kind, so that no syntax can hide a column."""
    value = Value()
    comparisons: list[exp.Expr] = []
    subqueries: dict[int, Relation] = {}
    stack = [root]
    while stack:
        node = stack.pop()
        if type(node) in _LEAVES:
            continue
        if isinstance(node, exp.Column | exp.Star) and node.is_star:
            _read_whole_row(node, scope, value)
        elif isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            _read_column(node, node.parts, scope, aliases, value)
        elif isinstance(node, _SUBQUERIES):
            subqueries[id(node)] = _read_subquery(node, scope, value)
        elif isinstance(node, exp.DynamicIdentifier) and not node.args.get("expressions"):
            _read_column(node, spelled_name(node.this, scope), scope, aliases, value)
        elif _is_positional(node):
            _read_position(node, scope, value)
        else:
            if isinstance(node, exp.AggFunc):
                value.is_aggregate |= not _is_windowed(node)
            elif isinstance(node, exp.Explode | exp.Unnest | exp.GenerateSeries):
                value.makes_rows |= not isinstance(node.parent, exp.In)
            elif is_predicate and isinstance(node, exp.EQ | exp.NullSafeEQ | exp.In):
                comparisons.append(node)
            stack.extend(node.iter_expressions())
    for comparison in comparisons:
        _note_join(comparison, scope, value, subqueries)
    return value


def spelled_name(node: exp.Expr, scope: Scope) -> list[exp.Expr]:
    """The parts of the name in `IDENTIFIER('a.b')` or `TABLE('a.b')`."""
    if not (node.is_string or isinstance(node, exp.RawString)):
        raise NotUnderstood(BY_VARIABLE)
    return name_parts(exp.to_table(node.name, dialect=scope.trace.dialect))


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
    for excluded in star.args.get("except_") or ():
        fields = _swap(fields, excluded.name, None, scope)
    for replaced in star.args.get("replace") or ():
        new = Field(replaced.alias.lower(), frozenset(read(replaced.this, scope).sources), is_grain=True)
        fields = _swap(fields, replaced.alias, new, scope)
    for renamed in star.args.get("rename") or ():
        old = Field.merged("", Relation(fields).maybe_named(renamed.this.name.lower()))
        new = Field(renamed.alias.lower(), old.sources, old.origins, is_grain=True)
        fields = _swap(fields, renamed.this.name, new, scope)
    return fields


def _swap(fields: list[Field], name: str, new: Field | None, scope: Scope) -> list[Field]:
    old = Relation(fields).maybe_named(name.lower())
    scope.trace.name(old)
    kept = [new if f in old else f for f in fields]
    return [f for f in (kept if new in kept else [*kept, new]) if f]


def _read_column(node: exp.Expr, parts: list[exp.Expr], scope: Scope, aliases: Aliases, value: Value) -> None:
    if aliases is Aliases.WIN and isinstance(node.find_ancestor(exp.AggFunc, exp.Select), exp.AggFunc):
        aliases = Aliases.TIE
    binding = scope.bind(parts, aliases)
    scope.trace.name(f for _, f in binding)
    for _, f in binding:
        value.sources.update(f.sources)
    # A path into a struct derives from the column, but is not the column.
    if binding and binding[0][1].name == parts[-1].name.lower():
        value.bindings[id(node)] = binding
        if len(binding) == 1 and len(origins := binding[0][1].origins) == 1:
            (scope.trace.origins[id(node)],) = origins


def _read_whole_row(node: exp.Expr, scope: Scope, value: Value) -> None:
    if isinstance(node, exp.Star) and isinstance(node.parent, exp.Count):
        return
    fields = expand_star(node, scope)
    scope.trace.pin(fields)
    value.sources.update(sources_of(fields))


def _read_subquery(node: exp.Expr, scope: Scope, value: Value) -> Relation:
    relation = scope.trace.query(node, scope)
    value.sources.update(relation.shaping)
    if not isinstance(node.parent, exp.Exists):
        scope.trace.pin(relation.fields)
        value.sources.update(sources_of(relation.fields))
    return relation


def _is_positional(node: exp.Expr) -> bool:
    """`$1`, `t.$1`, and DuckDB's `#1` and `columns(...)`."""
    if isinstance(node, exp.Column | exp.Parameter):
        return node.name.isdigit()
    return isinstance(node, exp.PositionalColumn | exp.Columns)


def _read_position(node: exp.Expr, scope: Scope, value: Value) -> None:
    table = node.args.get("table")
    for source in scope.sources_called([table]) if table else scope.sources:
        fields = source.relation.fields
        scope.trace.pin(fields)
        if isinstance(node, exp.Column | exp.Parameter) and not source.relation.named(ANY):
            fields = fields[int(node.name) - 1 : int(node.name)]
            scope.trace.name(fields)
        value.sources.update(sources_of(fields))


def _is_windowed(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.IgnoreNulls | exp.RespectNulls | exp.Filter | exp.WithinGroup):
        node = node.parent
    return isinstance(node.parent, exp.Window) and node.arg_key == "this"


def _note_join(comparison: exp.Expr, scope: Scope, value: Value, subqueries: dict[int, Relation]) -> None:
    left = uncast(comparison.this)
    right = comparison.args.get("query") or comparison.args.get("expression")
    if right is None:
        return
    lefts = left.expressions if isinstance(left, exp.Tuple) else [left]
    if isinstance(comparison, exp.In) or isinstance(right, exp.Any):
        subquery = subqueries.get(id(right.this if isinstance(right, exp.Any) else right))
        for node, selected in zip(lefts, subquery.fields if subquery else (), strict=False):
            scope.trace.join(value.fields_of(node), [selected], of_rows=False)
        return
    rights = right.expressions if isinstance(right, exp.Tuple) else [right]
    for one, other in zip(lefts, rights, strict=False):
        for source, f in value.bindings.get(id(uncast(one)), ()):
            for other_source, g in value.bindings.get(id(uncast(other)), ()):
                if source is other_source and {t for t, _ in f.origins} == {t for t, _ in g.origins}:
                    continue  # two columns of one row
                of_rows = all(
                    s in scope.sources and not s.relation.is_regrained for s in (source, other_source) if s
                )
                scope.trace.join([f], [g], of_rows=of_rows)
