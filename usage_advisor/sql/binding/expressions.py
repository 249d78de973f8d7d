"""The columns that an expression reads."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from sqlglot import exp

from connectors.platforms.syntax import RowValues
from usage_advisor.sql.binding.casts import uncast
from usage_advisor.sql.binding.joins import EQUALITIES, note_matches
from usage_advisor.sql.binding.relations import Field, Relation, sources_of
from usage_advisor.sql.binding.scope import Aliases, Binding, Scope
from usage_advisor.sql.binding.tables import spelled_name
from usage_advisor.sql.binding.trace import Star
from usage_advisor.sql.reads import ANY, Column

_LEAVES = frozenset({exp.Literal, exp.Identifier, exp.DataType, exp.Var, exp.Null, exp.Boolean})
_AGGREGATE_CLAUSES = (exp.IgnoreNulls, exp.RespectNulls, exp.Filter, exp.WithinGroup)
_DATE_PARTS = {"second", "minute", "hour", "day", "week", "month", "quarter", "year"}
_ML_FUNCTIONS = (exp.Predict, exp.GenerateEmbedding, exp.GenerateText, exp.MLForecast, exp.MLTranslate)


@dataclass(slots=True)
class Value:
    sources: set[Column] = field(default_factory=set)
    is_aggregate: bool = False
    makes_rows: bool = False  # `select unnest(x)`
    bindings: dict[int, Binding] = field(default_factory=dict)  # by the id of a column's node
    subqueries: dict[int, Relation] = field(default_factory=dict)  # likewise
    comparisons: list[exp.Expr] = field(default_factory=list)  # that may join
    members: list[str] = field(default_factory=list)  # the `a` of `(...).a`

    def fields_of(self, node: exp.Expr) -> list[Field]:
        """What the node is bound to, if it is a column that is at most cast."""
        return [f for _, f in self.bindings.get(id(uncast(node)), ())]


def is_star(node: exp.Expr) -> bool:
    """After a dotted name in backticks, sqlglot takes the star for a column's name."""
    if isinstance(node, exp.Column):
        return node.name == ANY and (node.is_star or bool(node.meta_get("quoted_column")))
    return isinstance(node, exp.Star)


def read(
    root: exp.Expr, scope: Scope, aliases: Aliases = Aliases.LOSE, *, is_predicate: bool = False
) -> Value:
    """Walk every node, of whatever kind, so that no syntax can hide a column."""
    value = Value()
    _walk(root, scope, aliases, value)
    if value.members:  # `array_agg(t)[0].a` names the column `a`
        scope.trace.name_columns((table, name) for table, name in value.sources if name in value.members)
    if value.comparisons:
        note_matches(root, value, scope, is_predicate)
    return value


def expand_star(node: exp.Expr, scope: Scope) -> list[Field]:
    """The fields of `*`, `t.*` or `struct.*`, after EXCLUDE, REPLACE, RENAME and ILIKE."""
    if isinstance(node, exp.Column):
        star, qualifiers = node.this, node.parts[:-1]
        sources = next(filter(None, (s.sources_called(qualifiers) for s in scope.outwards())), [])
        if not sources:
            value = Value()
            _bind(node, qualifiers, scope, Aliases.LOSE, value)
            return [Field(ANY, frozenset(value.sources))]
        fields = [f for source in sources for f in source.relation.fields]
    else:
        star, sources, fields = node, scope.sources, scope.star()
    if any(star.args.values()):
        fields = _modified(fields, star, scope)
    scope.trace.stars.append(Star(node, sources, fields))
    if nodes := scope.trace.nodes:
        owners = {f: source for source in reversed(sources) for f in source.relation.fields}
        nodes.stars[id(node)] = [(owners.get(f), f) for f in fields]
    return fields


def _modified(fields: list[Field], star: exp.Expr, scope: Scope) -> list[Field]:
    if pattern := star.args.get("ilike"):
        like = re.escape(pattern.name.lower()).replace("%", ".*").replace("_", ".")
        fields = [f for f in fields if f.name == ANY or re.fullmatch(like, f.name, re.DOTALL)]
    before = Relation(fields)
    changes = _changes(before, star, scope)
    scope.trace.name(f for name in changes for f in before.maybe_named(name))
    listed = [changes.get(f.name, f) for f in fields]
    unlisted = [new for name, new in changes.items() if not before.named(name)]
    return [f for f in listed + unlisted if f]


def _changes(before: Relation, star: exp.Expr, scope: Scope) -> dict[str, Field | None]:
    """What takes each named field's place."""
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
    return changes


def _walk(root: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> None:
    stack = [root]
    while stack:
        node = stack.pop()
        kind: type = type(node)
        if kind in _LEAVES:
            continue
        visit = _visitor(kind)
        if not (visit and visit(node, scope, aliases, value)):
            stack += node.iter_expressions()


def _bind(node: exp.Expr, parts: list[exp.Expr], scope: Scope, aliases: Aliases, value: Value) -> None:
    trace, last = scope.trace, parts[-1].name.lower()
    binding = scope.bind(parts, aliases)
    trace.bound.append((node, binding))
    if trace.nodes:
        trace.nodes.columns[id(node)] = binding
    for _, f in binding:
        trace.name_field(f)
        value.sources.update(f.sources)
        if not f.origins and trace.syntax.row_values is not RowValues.NEVER:  # perhaps a whole row's struct
            trace.name_columns(column for column in f.sources if column[1] == last)
    # A path into a struct derives from the column, but is not the column.
    if binding and binding[0][1].name == last:
        value.bindings[id(node)] = binding
        if len(binding) == 1 and len(f.origins) == 1:
            (trace.origins[id(node)],) = f.origins


# Each visitor says whether it has dealt with the node's children too.


def _column(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    assert isinstance(node, exp.Column)
    if is_star(node):
        return _whole_row(node, scope, aliases, value)
    if type(node.this) is not exp.Identifier:
        return False
    parts: list[exp.Expr] = node.parts
    around = type(node.parent)
    if around is exp.Paren:
        parts += _member(node, scope)
    if around is not exp.Collate or node.arg_key == "this":
        _bind(node, parts, scope, aliases, value)
    return True


def _member(node: exp.Column, scope: Scope) -> list[exp.Expr]:
    """`(t).a` is `t.a`, and takes no whole row."""
    path = node.parent.parent if node.parent else None
    member = path.expression if isinstance(path, exp.Dot) else None
    return [member] if isinstance(member, exp.Identifier) and scope.sources_called(node.parts) else []


def _whole_row(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    if not isinstance(node.parent, exp.Count) or any(node.args.values()):
        fields = expand_star(node, scope)
        scope.trace.pin(fields)
        value.sources.update(sources_of(fields))
    return True


def _subquery(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    if isinstance(node, exp.Table) and isinstance(node.parent, _ML_FUNCTIONS) and node.arg_key == "this":
        scope.trace.explained.add(id(node))  # the model of `ML.PREDICT(MODEL m, TABLE t)`
        return True
    is_wrapped = isinstance(node, exp.TableFromRows) and isinstance(node.this, exp.Query)
    relation = value.subqueries[id(node)] = scope.trace.query(node.this if is_wrapped else node, scope)
    value.sources.update(relation.row_determining)
    if not isinstance(node.parent, exp.Exists):
        scope.trace.pin(relation.fields)
        value.sources.update(sources_of(relation.fields))
    return True


def _spelled_column(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    """`IDENTIFIER('a')`, unless it names a function."""
    if node.args.get("expressions"):
        return False
    _bind(node, spelled_name(node.this, scope.trace), scope, aliases, value)
    return True


def _position(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    """`$1`, `t.$1`, `#1` and `columns(...)`"""
    is_parameter = isinstance(node, exp.Parameter)
    if is_parameter and not (scope.trace.syntax.has_column_numbers and node.name.isdigit()):
        return False
    table = node.parent.args.get("table") if isinstance(node.parent, exp.Column) else None
    for source in scope.sources_called([table]) if table else scope.sources:
        fields = source.relation.fields
        scope.trace.pin(fields)
        scope.trace.stars.append(Star(node, [source], fields))
        if is_parameter and not source.relation.named(ANY):
            fields = fields[int(node.name) - 1 : int(node.name)]
            scope.trace.name(fields)
        value.sources.update(sources_of(fields))
    return True


def _aggregate(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    call = node
    while isinstance(call.parent, _AGGREGATE_CLAUSES):
        call = call.parent
    value.is_aggregate |= not (isinstance(call.parent, exp.Window) and call.arg_key == "this")
    if aliases is Aliases.WIN:  # but not in an aggregate's arguments
        _walk(node, scope, Aliases.TIE, value)
    return aliases is Aliases.WIN


def _row_maker(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    value.makes_rows |= not isinstance(node.parent, exp.In)
    return False


def _truncation(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    """In `date_trunc(grain, a)`, sqlglot takes any name for a date part."""
    name = node.text("unit").lower()
    if name not in _DATE_PARTS and any(source.relation.named(name) for source in scope.sources):
        _bind(node.args["unit"], [exp.to_identifier(name)], scope, aliases, value)
    return False


def _comparison(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    if type(node.args.get("expression")) not in _LEAVES:
        value.comparisons.append(node)
    return False


def _path(node: exp.Expr, scope: Scope, aliases: Aliases, value: Value) -> bool:
    if node.is_star and isinstance(node.this, exp.Paren):  # `(t).*`: the star is not the FROM clause's
        _walk(node.this, scope, aliases, value)
        return True
    if isinstance(node.expression, exp.Identifier):
        value.members.append(node.expression.name.lower())
    elif isinstance(node.this, exp.Paren | exp.Func):  # in a chained call, `(a).f()`, sqlglot unmakes columns
        scope.trace.unplaced.update(name.name.lower() for name in node.this.find_all(exp.Identifier))
    elif parts := _receiver(node.this, scope):
        _bind(node, parts, scope, aliases, value)
    return False


def _receiver(owner: exp.Expr, scope: Scope) -> list[exp.Expr]:
    """The `t.a` of `t.a.upper()`, unless that is a function's schema."""
    parts = [node for node in owner.dfs() if not isinstance(node, exp.Dot)]
    if not all(isinstance(part, exp.Identifier) for part in parts):
        return []
    first = parts[0].name.lower()
    sources = (source for around in scope.outwards() for source in around.sources)
    is_in_sight = any(s.relation.named(first) or (s.name == first and len(parts) > 1) for s in sources)
    return parts if is_in_sight else []


Visitor = Callable[[exp.Expr, Scope, Aliases, Value], bool]
_VISITORS: dict[tuple[type, ...], Visitor] = {
    (exp.Column,): _column,
    (exp.Star,): _whole_row,
    (exp.Select, exp.SetOperation, exp.Subquery, exp.Table, exp.TableFromRows): _subquery,
    (exp.DynamicIdentifier,): _spelled_column,
    (exp.Parameter, exp.PositionalColumn, exp.Columns): _position,
    (exp.AggFunc,): _aggregate,
    (exp.Explode, exp.Unnest, exp.GenerateSeries): _row_maker,
    (exp.In, exp.Any, exp.All, *EQUALITIES): _comparison,
    (exp.DateTrunc, exp.TimestampTrunc): _truncation,
    (exp.Dot,): _path,
}


@cache
def _visitor(kind: type) -> Visitor | None:
    return next((visit for kinds, visit in _VISITORS.items() if issubclass(kind, kinds)), None)
