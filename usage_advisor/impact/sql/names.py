"""Names that find nothing, too much, or something else than they did."""

import re
from collections import Counter
from collections.abc import Iterator

from sqlglot import exp

from usage_advisor.impact.sql.data_types import DataType
from usage_advisor.impact.sql.faults import Fault, FaultKind
from usage_advisor.impact.sql.reading import Reading, path_of
from usage_advisor.impact.sql.relations import ROWS, Relation, Slot
from usage_advisor.impact.sql.rows import sources_in
from usage_advisor.sql.binding.expressions import is_star
from usage_advisor.sql.bindings import Bound
from usage_advisor.sql.reads import ANY, NO_COLUMNS, Columns

# Under these a bare word is surely a column. In a function it may be a keyword, as in `dateadd(day, ...)`.
_HOLDS_COLUMNS = (exp.Select, exp.Alias, exp.Predicate, exp.Where, exp.Group, exp.Cast, exp.Sum, exp.Count)
_KEYWORD = re.compile(r"current_\w+|sysdate|user|level|all", re.IGNORECASE)


def name_faults(node: exp.Expr, reading: Reading) -> Iterator[Fault]:
    if isinstance(node, exp.Column) and not is_star(node):
        yield from _of_column(node, reading)
    elif isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        if not reading.is_rows_member(node):
            yield from _of_member(node.this, node.name.lower(), reading)
    elif isinstance(node, exp.Bracket | exp.StructExtract):
        yield from _of_subscript(node, reading)
    elif isinstance(node, exp.Join) and node.parent:
        yield from _of_using(node, sources_in(node.parent), reading)
    elif isinstance(node, exp.Star) and node.parent_select:
        yield from _of_star(node, sources_in(node.parent_select), reading)


def what_it_found(name: str, node: exp.Expr, reading: Reading) -> Columns:
    """The inputs behind a name, under the schema in which it still finds something."""
    if isinstance(node, exp.Column):
        return _inputs([reading.slot(bound, node) for bound in reading.bindings.column(node)])
    return named_inputs(name, sources_in(node.parent_select) if node.parent_select else [], reading)


def changed_names(node: exp.Expr, before: Reading, after: Reading) -> Iterator[Fault]:
    """Those that stand for something else."""
    if isinstance(node, exp.Table):
        yield from _changed_table(node, before, after)
    elif isinstance(node, exp.Column) and not is_star(node):
        yield from _changed_column(node, before, after)
    elif isinstance(node, exp.Join) and node.method == "NATURAL" and node.parent:
        sources = sources_in(node.parent)
        was, now = shared_names(node, sources, before), shared_names(node, sources, after)
        for name in sorted(was ^ now):
            yield Fault(FaultKind.OTHER_COLUMN, name, named_inputs(name, sources, before, after))


def _changed_table(node: exp.Table, before: Reading, after: Reading) -> Iterator[Fault]:
    old, new = before.bindings.tables(node), after.bindings.tables(node)
    if gone := [table for table in old if table in before.schema and table not in after.schema]:
        yield Fault(FaultKind.NO_TABLE, gone[0], frozenset({(gone[0], ROWS)}))
    elif other := [table for table in new if table not in old]:
        yield Fault(FaultKind.OTHER_TABLE, other[0], frozenset({(other[0], ROWS)}))


def passes_on_names(tree: exp.Expr, before: Reading, after: Reading) -> bool:
    """Whether a renamed column that it does not spell shows: in its result, or in a row taken whole."""
    if isinstance(tree, exp.Query):
        if not set(before.relation(tree).names).issubset(after.relation(tree).names):
            return True
    elif not isinstance(tree, exp.Insert):
        return True
    return any(_takes_names(node, before) for node in tree.walk())


def _takes_names(node: exp.Expr, reading: Reading) -> bool:
    if is_star(node):
        return not isinstance(node.parent, exp.Select | exp.Column | exp.Count)
    if isinstance(node, exp.Column):
        return any(map(_is_whole_row, reading.bindings.column(node)))
    return isinstance(node, exp.Pivot | exp.Columns | exp.Returning) or bool(node.args.get("by_name"))


def duplicates(result: Relation) -> Iterator[Fault]:
    """A table or a view cannot have two columns of one name."""
    repeated = {name for name, count in Counter(result.names).items() if count > 1} - {"", ANY}
    for name in sorted(repeated):
        slots = [slot for slot in result.slots if slot.name == name]
        spellings = {slot.spelling for slot in slots}
        if None in spellings or len(spellings) < len(slots):
            yield Fault(FaultKind.AMBIGUOUS, name, _inputs(slots), is_sure=True)


def named_inputs(name: str, sources: list[exp.Expr], *readings: Reading) -> Columns:
    return _inputs([slot for reading in readings for slot in _having(name, sources, reading)])


def _changed_column(node: exp.Column, before: Reading, after: Reading) -> Iterator[Fault]:
    old, new = before.bindings.column(node), after.bindings.column(node)
    if old and new and _places(old) != _places(new):
        slots = [*(before.slot(b, node) for b in old), *(after.slot(b, node) for b in new)]
        if not _is_same_value(node, new, after):
            yield Fault(FaultKind.OTHER_COLUMN, node.name.lower(), _inputs(slots))


def _is_same_value(node: exp.Column, candidates: list[Bound], reading: Reading) -> bool:
    """An alias and a column that are computed alike, as when a calculation has moved into the model."""
    has_alias = any(bound.source is None for bound in candidates)
    return (
        has_alias
        and len(candidates) == 2
        and len({reading.slot(b, node).term.digest for b in candidates}) == 1
    )


def _places(candidates: list[Bound]) -> list[int]:
    return sorted(id(bound.source) for bound in candidates)


def _of_column(node: exp.Column, reading: Reading) -> Iterator[Fault]:
    candidates = reading.bindings.column(node)
    listed = [bound for bound in candidates if _is_listed(bound, reading)]
    if len(listed) > 1:
        yield _ambiguity(node, listed, reading)
    elif listed:
        yield from _of_slot(node, listed[0], reading)
    elif node.table and len(candidates) == 1 and isinstance(array := candidates[0].source, exp.Unnest):
        element = reading.source(array).slots[0]
        yield from _of_path(element.type, [candidates[0].name], element.term.inputs)
    elif all(_lacks(node, bound, reading) for bound in candidates):
        yield Fault(FaultKind.NO_COLUMN, node.name.lower(), is_sure=_is_surely_missing(node, reading))


def _is_listed(bound: Bound, reading: Reading) -> bool:
    return bool(bound.source and bound.name != ANY and reading.source(bound.source).named(bound.name))


def _ambiguity(node: exp.Column, candidates: list[Bound], reading: Reading) -> Fault:
    sources = [bound.source for bound in candidates if bound.source]
    is_sure = _is_plain(node) and all(source.parent_select is node.parent_select for source in sources)
    return Fault(
        FaultKind.AMBIGUOUS, node.name.lower(), named_inputs(candidates[0].name, sources, reading), is_sure
    )


def _is_surely_missing(node: exp.Column, reading: Reading) -> bool:
    sources = sources_in(node.parent_select) if node.parent_select else []
    is_pseudo = node.name.startswith("_") or "$" in node.name
    are_exact = bool(sources) and all(reading.source(source).is_exact for source in sources)
    return are_exact and _is_plain(node) and not is_pseudo


def _lacks(node: exp.Column, bound: Bound, reading: Reading) -> bool:
    """The resolver lets `t.a` pass: as a column that a stale catalog lacks, or as a field of the row `t`."""
    is_the_row = _is_whole_row(bound) and not node.table
    return bound.source is not None and not (is_the_row or reading.source(bound.source).is_open)


def _is_whole_row(bound: Bound) -> bool:
    return bound.source is not None and bound.name == bound.source.alias_or_name.lower()


def _is_plain(node: exp.Column) -> bool:
    is_reshaped = node.find_ancestor(exp.Lambda, exp.Pivot, exp.MatchRecognize, exp.Order)
    return isinstance(node.parent, _HOLDS_COLUMNS) and not (_KEYWORD.fullmatch(node.name) or is_reshaped)


def _of_slot(node: exp.Column, bound: Bound, reading: Reading) -> Iterator[Fault]:
    slot, path = reading.slot(bound, node), path_of(node, bound)
    written = node.parts[len(node.parts) - len(path) - 1]
    if slot.spelling and slot.spelling != reading.trace.spelling(written):
        yield Fault(FaultKind.OTHER_CASE, slot.name, slot.term.inputs)
    yield from _of_path(slot.type, path, slot.term.inputs)


def _of_path(holder: DataType | None, path: list[str], inputs: Columns) -> Iterator[Fault]:
    for name in path:
        if not holder:
            return
        is_scalar = holder.family not in ("struct", "array")
        if is_scalar or (holder.fields and name not in dict(holder.fields)):
            yield Fault(FaultKind.TYPE if is_scalar else FaultKind.NO_FIELD, name, inputs)
        holder = dict(holder.fields).get(name)


def _of_subscript(node: exp.Bracket | exp.StructExtract, reading: Reading) -> Iterator[Fault]:
    """`address['zip']`"""
    key, holder = node.expression or next(iter(node.expressions), None), reading.type(node.this)
    if key and key.is_string and (not holder or holder.fields):
        yield from _of_member(node.this, key.name.lower(), reading)


def _of_member(holder: exp.Expr, name: str, reading: Reading) -> Iterator[Fault]:
    """A struct's field, or a column of a whole row, as in `(t).a` and `(t.*).a`."""
    yield from _of_path(reading.type(holder), [name], reading.term(holder).inputs)
    row = holder.unnest()
    bounds = reading.bindings.star(row) or list(filter(_is_whole_row, reading.bindings.column(row)))
    sources = [reading.source(bound.source) for bound in bounds if bound.source]
    is_column_too = any(_is_listed(bound, reading) for bound in reading.bindings.column(row))
    if sources and not is_column_too and not any(each.is_open or each.named(name) for each in sources):
        yield Fault(FaultKind.NO_COLUMN, name)


def _of_using(join: exp.Join, sources: list[exp.Expr], reading: Reading) -> Iterator[Fault]:
    earlier = _before(join, sources)
    for identifier in join.args.get("using") or ():
        name = identifier.name.lower()
        unmerged = [source for source in earlier if name not in _using(source)]
        sides = [_having(name, side, reading) for side in (unmerged, [join.this])]
        for side, slots in zip((unmerged, [join.this]), sides, strict=True):
            if len(slots) > 1:
                yield Fault(FaultKind.AMBIGUOUS, name, _inputs(slots))
            elif not slots and not any(reading.source(source).is_open for source in side):
                yield Fault(FaultKind.NO_COLUMN, name)
            elif slots and slots[0].spelling not in (None, reading.trace.spelling(identifier)):
                yield Fault(FaultKind.OTHER_CASE, name, _inputs(slots))


def _of_star(star: exp.Star, sources: list[exp.Expr], reading: Reading) -> Iterator[Fault]:
    """The columns that it leaves out, replaces or renames."""
    names = [
        *(entry.name for entry in star.args.get("except_") or ()),
        *(entry.alias for entry in star.args.get("replace") or ()),
        *(entry.this.name for entry in star.args.get("rename") or ()),
    ]
    for name in map(str.lower, names):
        if not _having(name, sources, reading) and not any(reading.source(s).is_open for s in sources):
            yield Fault(FaultKind.NO_COLUMN, name)


def shared_names(join: exp.Join, sources: list[exp.Expr], reading: Reading) -> set[str]:
    left = {name for source in _before(join, sources) for name in reading.source(source).names}
    return left.intersection(reading.source(join.this).names)


def _before(join: exp.Join, sources: list[exp.Expr]) -> list[exp.Expr]:
    return sources[: next((at for at, source in enumerate(sources) if source is join.this), 0)]


def _using(source: exp.Expr) -> set[str]:
    return {name.name.lower() for name in (source.parent.args.get("using") if source.parent else None) or ()}


def _having(name: str, sources: list[exp.Expr], reading: Reading) -> list[Slot]:
    return [slot for source in sources for slot in reading.source(source).slots if slot.name == name]


def _inputs(slots: list[Slot]) -> Columns:
    return NO_COLUMNS.union(*(slot.term.inputs for slot in slots))
