"""One block, with the nodes that it was read from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from usage_advisor.sql.binding.conditions import conjuncts, operands
from usage_advisor.sql.binding.relations import Field
from usage_advisor.sql.binding.scope import Source
from usage_advisor.sql.binding.trace import Resolved
from usage_advisor.sql.blocks import TRY
from usage_advisor.sql.describing.blocks.views import View

_PLAIN_JOIN = {"this", "on", "using", "side", "kind", "pivots"}
_OTHER_ROWS = ("match", "connect", "laterals", "pivots", "sample", "locks", "prewhere")


class Use(NamedTuple):
    node: exp.Expr  # a column; for a name in USING, its identifier
    field: Field


@dataclass(slots=True, eq=False)
class Entry:
    """The nodes of a `Role`."""

    source: Source
    uses: list[Use] = field(default_factory=list)
    starred: list[Field] = field(default_factory=list)  # that a star passes on to something
    is_fixed: bool = False
    place: int = 0
    join: exp.Join | None = None
    is_optional: bool = False
    is_padded: bool = False
    view: View | None = None  # if it stands for a table
    first_row_test: exp.Expr | None = None  # that makes its rows the latest ones

    def is_row_number(self, meant: Field) -> bool:
        """Of the latest rows, in which it is always 1."""
        test = self.first_row_test
        return test is not None and any(use.node is test.this and use.field is meant for use in self.uses)

    def column(self, meant: Field) -> str:
        return (self.view.column(meant) if self.view else meant.name) or ""


class Side(NamedTuple):
    entry: Entry
    use: Use
    cast: str


class Comparison(NamedTuple):
    """The nodes of an `Equality`."""

    nodes: list[exp.Expr]  # one for each arm of an OR; for USING, the name
    one: Side
    other: Side
    on: Entry | None

    @property
    def meaning(self) -> frozenset[tuple[Entry, str, str]]:
        return frozenset((side.entry, side.use.field.name, side.cast) for side in (self.one, self.other))


@dataclass(slots=True, eq=False)
class Layout:
    select: Resolved
    entries: list[Entry]
    is_plain: bool = True  # its joins are inner and left ones
    is_read: bool = True  # its conditions are listed
    is_turned: bool = False  # it starts with a right join, and its entries are those of the left join
    comparisons: list[Comparison] = field(default_factory=list)
    others: list[tuple[exp.Expr, Entry | None]] = field(default_factory=list)  # conditions, with their `on`


def lay_out(select: Resolved, entries: list[Entry], sides: dict[int, Side]) -> Layout:
    """`sides` is by the id of each column that is certainly bound."""
    node, layout = select.node, Layout(select, entries)
    joins: list[exp.Join] = node.args.get("joins") or []
    for place, entry in enumerate(entries):
        entry.place = place
    is_flat = len(entries) == len(joins) + 1 and not any(map(node.args.get, _OTHER_ROWS))
    if is_flat and joins:
        _place_joins(layout, joins)
    has_outer_joins = bool(entries) and entries[0].is_padded
    layout.is_read = is_flat and all(_is_readable(join, has_outer_joins) for join in joins)
    layout.is_plain = layout.is_read and not has_outer_joins
    if not layout.is_read:
        merges_columns = any(join.args.get("using") or join.method for join in joins)
        for entry in entries:
            entry.is_fixed |= merges_columns or not is_flat
        return layout
    for test, on in _conditions(node, entries):
        found = _required(test, on, entries, sides) if joins else []
        layout.comparisons += found
        if not (found and isinstance(test, exp.EQ)):
            layout.others.append((test, on))
    for entry in entries:
        layout.comparisons += _using(entry, entries)
    return layout


def _place_joins(layout: Layout, joins: list[exp.Join]) -> None:
    entries = layout.entries
    layout.is_turned = joins[0].side == "RIGHT" and not joins[0].args.get("using")
    if layout.is_turned:
        entries[:2] = entries[1], entries[0]
        entries[0].place = 0
    for place, join in enumerate(joins, 1):
        entry = entries[place]
        entry.place, entry.join = place, join
        entry.is_optional = join.side == "LEFT" or (layout.is_turned and place == 1)
        for earlier in entries[: place + 1] if join.side and not entry.is_optional else ():
            earlier.is_padded = True


def _is_readable(join: exp.Join, has_outer_joins: bool) -> bool:
    """Beside a right or full join, warehouses differ on a comma, and USING merges two columns."""
    on = join.args.get("on")
    if not {key for key, value in join.args.items() if value} <= _PLAIN_JOIN or (has_outer_joins and not on):
        return False
    if join.side and on and on.find(exp.Query, exp.Rand):
        return False
    return join.kind in ("", "INNER", "OUTER", "CROSS")


def _conditions(node: exp.Select, entries: list[Entry]) -> Iterator[tuple[exp.Expr, Entry | None]]:
    """The ON of an inner join is as good as WHERE, unless a later join pads its rows."""
    for entry in entries:
        if entry.join and (on := entry.join.args.get("on")) and (entry.is_optional or not entry.is_padded):
            yield from ((test, entry if entry.is_optional else None) for test in operands(on, exp.And))
    yield from ((test, None) for test in conjuncts(node))


def _required(
    test: exp.Expr, on: Entry | None, entries: list[Entry], sides: dict[int, Side]
) -> list[Comparison]:
    """The equalities that hold wherever the test does."""
    if isinstance(test, exp.EQ):
        one, other = _side(test.left, sides), _side(test.right, sides)
        if one and other and one.entry is not other.entry and one.entry in entries and other.entry in entries:
            return [Comparison([test], one, other, on)]
    if not isinstance(test, exp.Or):
        return []
    common: dict[frozenset[tuple[Entry, str, str]], Comparison] | None = None
    for arm in operands(test, exp.Or):
        found = {c.meaning: c for part in operands(arm, exp.And) for c in _required(part, on, entries, sides)}
        if common is not None:
            found = {
                meaning: comparison._replace(nodes=[*common[meaning].nodes, *comparison.nodes])
                for meaning, comparison in found.items()
                if meaning in common
            }
        if not found:
            return []
        common = found
    return list(common.values()) if common else []


def _side(node: exp.Expr, sides: dict[int, Side]) -> Side | None:
    node = node.unnest()
    if isinstance(node, exp.Cast) and not (node.args.get("format") or node.args.get("default")):
        cast = TRY * isinstance(node, exp.TryCast) + node.to.sql().lower()
    elif isinstance(node, exp.Date | exp.TsOrDsToDate) and sum(map(bool, node.args.values())) == 1:
        cast = "date"
    else:
        return sides.get(id(node))
    side = sides.get(id(node.this))
    return side._replace(cast=cast) if side else None


def _using(entry: Entry, entries: list[Entry]) -> Iterator[Comparison]:
    for identifier in (entry.join.args.get("using") or ()) if entry.join else ():
        name = identifier.name.lower()
        earlier = [e for e in entries[: entry.place] if name not in e.source.merged]
        lefts = [(e, f) for e in earlier for f in e.source.relation.maybe_named(name)]
        rights = entry.source.relation.maybe_named(name)
        if len(lefts) != 1 or len(rights) != 1:
            for each in entries:
                each.is_fixed = True
            return
        [(left, meant)] = lefts
        one, other = Side(left, Use(identifier, meant), ""), Side(entry, Use(identifier, rights[0]), "")
        left.uses.append(one.use)
        entry.uses.append(other.use)
        yield Comparison([identifier], one, other, entry if entry.is_optional else None)
