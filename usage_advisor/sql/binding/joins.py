"""Noting each equality between the columns of two sources."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from usage_advisor.sql.binding.casts import row_of
from usage_advisor.sql.binding.relations import Field, Relation, sources_of
from usage_advisor.sql.binding.scope import Scope, Source
from usage_advisor.sql.reads import Columns, Join

if TYPE_CHECKING:
    from usage_advisor.sql.binding.expressions import Value

EQUALITIES = (exp.EQ, exp.NullSafeEQ, exp.EqualNull)
_WRAPPERS = (exp.Cast, exp.Date, exp.TsOrDsToDate, exp.Paren, exp.Alias)


class Side(NamedTuple):
    source: Source
    field: Field


class Match(NamedTuple):
    one: Side
    other: Side
    is_semi: bool  # it only tests for a match, or its absence: IN, EXISTS, a correlated subquery

    @property
    def is_of_rows(self) -> bool:
        """It joins tables' own rows, and so may fan out."""
        sides = self.one, self.other
        return not (self.is_semi or any(side.source.relation.is_regrained for side in sides))


def joined_columns(matches: Iterable[Match]) -> frozenset[Join]:
    pairs = (
        pair for match in matches for pair in product(match.one.field.origins, match.other.field.origins)
    )
    return frozenset((min(pair), max(pair)) for pair in pairs)


def note_matches(root: exp.Expr, value: "Value", scope: Scope, is_predicate: bool) -> None:
    """Those among an expression's comparisons. Outside ON and WHERE, only one with a subquery joins."""
    is_semi = isinstance(root.parent, exp.Join) and _is_semi(root.parent)
    for node in value.comparisons:
        if type(node) not in EQUALITIES or is_predicate:
            scope.trace.matches += _matches(node, is_semi, value, scope)


def merge_column(name: str, join: exp.Expr, left: list[Source], right: list[Source], scope: Scope) -> Columns:
    """USING names a column on both sides, and leaves one in sight."""
    ones, others = _having(name, left, scope), _having(name, right, scope)
    scope.trace.matches += [Match(one, other, _is_semi(join)) for one in ones for other in others]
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


def _is_semi(join: exp.Expr) -> bool:
    return join.text("kind").upper() in ("SEMI", "ANTI")


def _operands(node: exp.Expr) -> tuple[exp.Expr, exp.Expr] | None:
    if not isinstance(node, exp.Any | exp.All):
        right = node.args.get("query") or node.args.get("expression")
        return (node.this, right) if right else None
    # `= ANY` is IN, and `<> ALL` is NOT IN.
    is_membership = isinstance(node.parent, exp.EQ if isinstance(node, exp.Any) else exp.NEQ)
    return (node.parent.this, node.this) if node.parent and is_membership else None


def _matches(node: exp.Expr, is_semi: bool, value: "Value", scope: Scope) -> Iterator[Match]:
    if not (pair := _operands(node)):
        return
    left, right = reversed(pair) if id(pair[0]) in value.subqueries else pair
    if subquery := value.subqueries.get(id(right)):
        inner = Source(subquery)
        for compared, selected in zip(row_of(left), subquery.fields, strict=False):
            for side in _sides(compared, value, scope):
                yield Match(side, Side(inner, selected), is_semi=True)
    elif not _is_negated(node):
        for one, other in zip(row_of(left), row_of(right), strict=False):
            yield from _column_matches(one, other, is_semi, value, scope)


def _column_matches(
    left: exp.Expr, right: exp.Expr, is_semi: bool, value: "Value", scope: Scope
) -> Iterator[Match]:
    for one in _sides(left, value, scope):
        for other in _sides(right, value, scope):
            if one.source is other.source and _tables(one.field) == _tables(other.field):
                continue  # two columns of one row
            is_correlated = not (_is_own(one, scope) and _is_own(other, scope))
            yield Match(one, other, is_semi or is_correlated)


def _is_own(side: Side, scope: Scope) -> bool:
    return side.source in scope.sources or side.source in scope.ranges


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


def _is_negated(node: exp.Expr) -> bool:
    around = node.parent
    return isinstance(around.parent if isinstance(around, exp.Paren) else around, exp.Not)
