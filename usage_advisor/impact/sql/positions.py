"""Columns that are matched by their place: in unions, inserts, lists of names, and by ordinals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from connectors.platforms.syntax import Coercion
from usage_advisor.impact.sql.data_types import Family
from usage_advisor.impact.sql.faults import Fault, FaultKind
from usage_advisor.impact.sql.reading import Reading, column_list
from usage_advisor.impact.sql.relations import ROWS, Slot, Term
from usage_advisor.impact.sql.rows import sources_in
from usage_advisor.impact.sql.type_uses import can_be_matched
from usage_advisor.sql.binding.casts import row_of
from usage_advisor.sql.binding.expressions import is_star
from usage_advisor.sql.binding.set_operations import branches_of
from usage_advisor.sql.binding.tables import find_tables
from usage_advisor.sql.reads import ANY, NO_COLUMNS, Columns


@dataclass(frozen=True)
class Alignment:
    """Two lists of columns, each of which meets the one at its place in the other."""

    left: Sequence[Slot]
    right: Sequence[Slot]
    are_equally_wide: bool = True  # else the statement fails
    is_width_fixed: bool = False  # it fails if `right` grows or shrinks

    @property
    def is_known(self) -> bool:
        return all(slot.name != ANY for slot in (*self.left, *self.right))

    @property
    def pairs(self) -> list[tuple[Slot, Slot]]:
        return list(zip(self.left, self.right, strict=False))

    @property
    def inputs(self) -> Columns:
        return NO_COLUMNS.union(*(slot.term.inputs for slot in (*self.left, *self.right)))


def position_faults(node: exp.Expr, reading: Reading) -> Iterator[Fault]:
    for alignment in filter(lambda each: each.is_known, _alignments(node, reading)):
        if alignment.are_equally_wide and len(alignment.left) != len(alignment.right):
            yield Fault(
                FaultKind.WIDTH, node.key, alignment.inputs, is_sure=isinstance(node, exp.SetOperation)
            )
            continue
        for one, other in alignment.pairs:
            if not _fit(one, other, node, reading.trace.syntax.coercion):
                yield Fault(FaultKind.TYPE, one.name, one.term.inputs | other.term.inputs)


def _fit(one: Slot, other: Slot, node: exp.Expr, coercion: Coercion) -> bool:
    """Where only comparisons cast text, a union or an insert casts to it."""
    takers = (
        (one, other) if isinstance(node, exp.SetOperation) else () if isinstance(node, exp.In) else (one,)
    )
    takes_text = any(slot.type and slot.type.family is Family.TEXT for slot in takers)
    return (takes_text and coercion is Coercion.COMPARISONS) or can_be_matched(one.type, other.type, coercion)


def changed_positions(node: exp.Expr, before: Reading, after: Reading) -> Iterator[Fault]:
    for old, new in zip(_alignments(node, before), _alignments(node, after), strict=False):
        if not (old.is_known and new.is_known):
            continue
        if new.is_width_fixed and len(old.right) != len(new.right):
            yield Fault(FaultKind.WIDTH, node.key, old.inputs | new.inputs)
        elif (len(old.left) == len(old.right) or not old.are_equally_wide) and _is_shuffled(old, new):
            yield Fault(FaultKind.ORDER, node.key, old.inputs | new.inputs)


def _is_shuffled(old: Alignment, new: Alignment) -> bool:
    """Some column meets another than it did. A renamed column is still itself."""
    if new.are_equally_wide and len(new.left) != len(new.right):
        return False
    names = {(one.name, other.name) for one, other in old.pairs}
    values = {(one.term.digest, other.term.digest) for one, other in old.pairs}
    return any(
        not (one.name and one.name == other.name)
        and (one.name, other.name) not in names
        and (one.term.digest, other.term.digest) not in values
        for one, other in new.pairs
    )


def _alignments(node: exp.Expr, reading: Reading) -> Iterator[Alignment]:
    if isinstance(node, exp.SetOperation):
        yield from _of_union(node, reading)
    elif isinstance(node, exp.Insert | exp.Copy | exp.Create):
        yield from _of_write(node, reading)
    elif isinstance(node, exp.Select):
        yield from _of_select(node, reading)
    elif isinstance(node, exp.CTE | exp.Table | exp.Subquery) and (names := column_list(node)):
        yield from _of_column_list(node, names, reading)
    elif isinstance(node, exp.In) and (query := node.args.get("query")):
        compared = [Slot("", reading.term(v), "", type=reading.type(v)) for v in row_of(node.this)]
        yield Alignment(compared, reading.relation(query).slots)


def _of_column_list(node: exp.Expr, names: list[exp.Expr], reading: Reading) -> Iterator[Alignment]:
    """It may be shorter than the relation, and only the names that are used matter."""
    slots = (reading.relation(node.this) if isinstance(node, exp.CTE) else reading.unaliased(node)).slots
    if any(slot.name == ANY for slot in slots):
        return
    used = {part.name.lower() for part in node.root().find_all(exp.Column, exp.Star)}
    for at, name in enumerate(_listed(names)):
        is_used = name.name in used or ANY in used
        yield Alignment([name] if is_used else slots[at : at + 1] or [name], slots[at : at + 1])


def _of_union(node: exp.SetOperation, reading: Reading) -> Iterator[Alignment]:
    is_inner = type(node.parent) is type(node) and node.arg_key == "this"
    if is_inner and node.parent and not any(branch is node for branch in branches_of(node.parent)):
        return  # part of a longer run, which speaks for it
    first, *others = (reading.relation(branch) for branch in branches_of(node))
    for other in others:
        if node.args.get("by_name"):
            shared = [name for name in first.names if other.named(name)]
            yield Alignment(list(map(first.maybe_named, shared)), list(map(other.maybe_named, shared)))
        else:
            yield Alignment(first.slots, other.slots)


def _of_write(node: exp.Expr, reading: Reading) -> Iterator[Alignment]:
    merge = node.find_ancestor(exp.Merge)
    target = merge.this if merge else node.this
    holder = node.this if isinstance(node.this, exp.Schema | exp.Tuple) else None
    names = holder.expressions if holder else []
    columns = _filled(target.this if isinstance(target, exp.Schema) else target, names, reading)
    query = node.args.get("source") or node.expression
    if isinstance(node, exp.Create) and not (names and query):
        return
    if isinstance(query, exp.Query) and node.args.get("by_name"):
        known = {slot.name for slot in columns}
        homeless = [slot for slot in reading.relation(query).slots if slot.name not in known]
        yield Alignment((), homeless, False, is_width_fixed=True)
    elif isinstance(query, exp.Query):
        given = reading.relation(query).slots
        yield Alignment(columns, given)
        if not columns or columns[0].name == ANY:  # so it has the width that it was given
            yield Alignment(_numbered(len(given)), given, is_width_fixed=True)
    elif not names:  # VALUES, a file, or a MERGE's row
        yield Alignment(_numbered(len(columns)), columns, is_width_fixed=True)


def _filled(target: exp.Expr | None, names: list[exp.Expr], reading: Reading) -> Sequence[Slot]:
    """The columns that a write gives values to."""
    is_named = isinstance(target, exp.Table) and isinstance(target.this, exp.Identifier)
    table = reading.schema.get(find_tables(target, reading.trace)[0]) if target and is_named else None
    if names:
        return [table.maybe_named(name.name.lower()) for name in names] if table else _listed(names)
    return table.slots if table else [Slot.computed(ANY, Term.of(ROWS))]


def _of_select(select: exp.Select, reading: Reading) -> Iterator[Alignment]:
    for number in _column_numbers(select, reading):
        for source in sources_in(select):
            yield Alignment(_numbered(1), reading.source(source).slots[number - 1 : number], False)
    if not any(map(is_star, select.expressions)):
        return
    slots, group = reading.relation(select).slots, select.args.get("group")
    if (group and not group.args.get("all")) or _is_one_value(select):
        yield Alignment((), slots, False, is_width_fixed=True)
    entries = (
        entry for clause in (group, select.args.get("order")) if clause for entry in clause.expressions
    )
    for value in (entry.this if isinstance(entry, exp.Ordered) else entry for entry in entries):
        if value.is_int:
            yield Alignment(_numbered(1), slots[int(value.name) - 1 : int(value.name)], False)


def _column_numbers(select: exp.Select, reading: Reading) -> Iterator[int]:
    """`$1` and `#1`"""
    kinds = (
        (exp.PositionalColumn, exp.Parameter)
        if reading.trace.syntax.has_column_numbers
        else exp.PositionalColumn
    )
    for node in select.walk(prune=lambda part: part is not select and isinstance(part, exp.Query)):
        if isinstance(node, kinds) and node.name.isdigit():
            yield int(node.name)


def _is_one_value(select: exp.Select) -> bool:
    around = select.parent.parent if isinstance(select.parent, exp.Subquery) else None
    return isinstance(around, exp.Binary | exp.Alias | exp.Select)


def _listed(names: Sequence[exp.Expr]) -> list[Slot]:
    return [Slot.computed(name.name.lower(), Term.of(name.name.lower())) for name in names]


def _numbered(count: int) -> list[Slot]:
    return [Slot.computed(f"#{at}", Term.of(f"#{at}")) for at in range(count)]
