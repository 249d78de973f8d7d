"""Noting each equality between the columns of two sources. `describing.join_graphs` makes graphs of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from usage_advisor.sql.binding.casts import row_of
from usage_advisor.sql.binding.conditions import operands
from usage_advisor.sql.binding.relations import Field, Relation, sources_of
from usage_advisor.sql.binding.scope import Scope, Source
from usage_advisor.sql.reads import Columns, JoinKind

if TYPE_CHECKING:
    from usage_advisor.sql.binding.expressions import Value

EQUALITIES = (exp.EQ, exp.NullSafeEQ, exp.EqualNull)
_CASTS = (exp.Cast, exp.Date, exp.TsOrDsToDate)
_WRAPPERS = (*_CASTS, exp.Paren, exp.Alias)
_KINDS = {"LEFT": JoinKind.LEFT, "RIGHT": JoinKind.RIGHT, "FULL": JoinKind.FULL}


class Side(NamedTuple):
    source: Source
    field: Field


@dataclass(slots=True)
class Match:
    block: list[Source]  # the FROM clause of the query in which it stands
    one: Side
    other: Side
    kind: JoinKind  # LEFT keeps the rows of whichever side comes first in the block
    is_cast: bool = False
    is_required: bool = True


def note_matches(root: exp.Expr, value: "Value", scope: Scope, is_predicate: bool) -> None:
    """Those among an expression's comparisons. Outside ON and WHERE, only one with a subquery joins."""
    found: dict[int, list[Match]] = {}
    for node in value.comparisons:
        if type(node) not in EQUALITIES or is_predicate:
            comparison = node.parent if isinstance(node, exp.Any | exp.All) else node
            if matches := list(_matches(node, _kind(root), value, scope)):
                found.setdefault(id(comparison), []).extend(matches)
    if not found:
        return
    required = _required(root.this if isinstance(root, exp.Where) else root, found)
    for matches in found.values():
        for match in matches:
            match.is_required = frozenset((match.one, match.other)) in required
        scope.trace.matches += matches


def merge_column(name: str, join: exp.Expr, left: list[Source], right: list[Source], scope: Scope) -> Columns:
    """USING names a column on both sides, and leaves one in sight."""
    ones, others = _having(name, left, scope), _having(name, right, scope)
    kind = _join_kind(join)
    scope.trace.matches += [Match(scope.sources, one, other, kind) for one in ones for other in others]
    for source in right:
        source.merged |= {name}
    return sources_of(side.field for side in ones + others)


def _having(name: str, sources: list[Source], scope: Scope) -> list[Side]:
    sources = [source for source in sources if name not in source.merged]
    known = [Side(source, f) for source in sources for f in source.relation.named(name)]
    sides = known or [Side(source, f) for source in sources for f in source.relation.maybe_named(name)]
    if not sides:
        scope.trace.unplaced.add(name)
    scope.trace.name(side.field for side in sides)
    return sides


def _kind(root: exp.Expr) -> JoinKind:
    return _join_kind(root.parent) if isinstance(root.parent, exp.Join) else JoinKind.INNER


def _join_kind(join: exp.Expr) -> JoinKind:
    if join.text("kind").upper() in ("SEMI", "ANTI"):
        return JoinKind.SEMI
    return _KINDS.get(join.text("side").upper(), JoinKind.INNER)


def _operands(node: exp.Expr) -> tuple[exp.Expr, exp.Expr] | None:
    if not isinstance(node, exp.Any | exp.All):
        right = node.args.get("query") or node.args.get("expression")
        return (node.this, right) if right else None
    # `= ANY` is IN, and `<> ALL` is NOT IN.
    is_membership = isinstance(node.parent, exp.EQ if isinstance(node, exp.Any) else exp.NEQ)
    return (node.parent.this, node.this) if node.parent and is_membership else None


def _matches(node: exp.Expr, kind: JoinKind, value: "Value", scope: Scope) -> Iterator[Match]:
    if not (pair := _operands(node)):
        return
    left, right = reversed(pair) if id(pair[0]) in value.subqueries else pair
    if subquery := value.subqueries.get(id(right)):
        inner = Source(subquery)
        for compared, selected in zip(row_of(left), subquery.fields, strict=False):
            for side in _sides(compared, value, scope):
                yield Match(scope.sources, side, Side(inner, selected), JoinKind.SEMI, _is_cast(compared))
    elif not _is_negated(node):
        for one, other in zip(row_of(left), row_of(right), strict=False):
            yield from _column_matches(one, other, kind, value, scope)


def _column_matches(
    left: exp.Expr, right: exp.Expr, kind: JoinKind, value: "Value", scope: Scope
) -> Iterator[Match]:
    for one in _sides(left, value, scope):
        for other in _sides(right, value, scope):
            if one.source is other.source and _tables(one.field) == _tables(other.field):
                continue  # two columns of one row
            is_correlated = not (_is_own(one, scope) and _is_own(other, scope))
            own_kind = JoinKind.SEMI if is_correlated else _marked(left, right, one, other, scope) or kind
            yield Match(scope.sources, one, other, own_kind, _is_cast(left) or _is_cast(right))


def _is_own(side: Side, scope: Scope) -> bool:
    return side.source in scope.sources or side.source in scope.ranges


def _marked(left: exp.Expr, right: exp.Expr, one: Side, other: Side, scope: Scope) -> JoinKind | None:
    """The outer join of `a.x = b.x (+)`."""
    if not (left.args.get("join_mark") or right.args.get("join_mark")):
        return None
    optional, kept = (one, other) if left.args.get("join_mark") else (other, one)
    is_left = scope.sources.index(kept.source) < scope.sources.index(optional.source)
    return JoinKind.LEFT if is_left else JoinKind.RIGHT


def _sides(node: exp.Expr, value: "Value", scope: Scope) -> list[Side]:
    while isinstance(node, _WRAPPERS) and node.this:
        node = node.this
    return [Side(source or _owner(f, scope), f) for source, f in value.bindings.get(id(node), ())]


def _owner(aliased: Field, scope: Scope) -> Source:
    """The source of the column that an alias of the select list stands for."""
    for source in scope.sources:
        if any(f.origins == aliased.origins for f in source.relation.fields):
            return source
    return Source(Relation([aliased]))


def _tables(field: Field) -> set[str]:
    return {table for table, _ in field.origins}


def _is_cast(node: exp.Expr) -> bool:
    return isinstance(node.unnest(), _CASTS)


def _is_negated(node: exp.Expr) -> bool:
    around = node.parent
    return isinstance(around.parent if isinstance(around, exp.Paren) else around, exp.Not)


def _required(condition: exp.Expr, found: dict[int, list[Match]]) -> set[frozenset[Side]]:
    """The pairs that are equal wherever the condition holds."""
    required: set[frozenset[Side]] = set()
    for test in operands(condition, exp.And):
        if isinstance(test, exp.Or):
            required |= set.intersection(*(_required(arm, found) for arm in operands(test, exp.Or)))
        else:
            required.update(frozenset((match.one, match.other)) for match in found.get(id(test), ()))
    return required
