"""Every block of a statement."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from usage_advisor.sql.binding.expressions import is_star
from usage_advisor.sql.binding.grain import drops_rows
from usage_advisor.sql.binding.relations import Field, Relation
from usage_advisor.sql.binding.scope import Source
from usage_advisor.sql.binding.trace import Resolved, Star, Trace
from usage_advisor.sql.blocks import Block, Blocks, Equality, Filter, Joins, Operand, Role, Stack
from usage_advisor.sql.describing.blocks.filters import said
from usage_advisor.sql.describing.blocks.layout import Entry, Layout, Side, Use, lay_out
from usage_advisor.sql.describing.blocks.results import result_of
from usage_advisor.sql.describing.blocks.views import View, first_rows, is_first_row, view_of
from usage_advisor.sql.reads import ANY

_PLAIN_SOURCE = {"this", "db", "catalog", "alias"}


class BlockReader:
    def __init__(self, trace: Trace, *, with_values: bool):
        self.layouts: list[Layout] = []  # one for each block
        self._trace, self._with_values = trace, with_values
        self._entries = {source: Entry(source) for select in trace.resolved for source in select.sources}
        self._readers = Counter(source.relation for source in self._entries)
        self._branches = {branch for branches in trace.stacks.values() for branch in branches}
        self._sides: dict[int, Side] = {}
        self._views: dict[Relation, View] = {}
        self._places: dict[Relation, int] = {}
        self._blocks: list[Block] = []
        self._note_columns()
        self._note_stars()
        self._note_repeats()
        for select in trace.resolved:
            self._read(select)

    def blocks(self) -> Blocks:
        stacks = (self._stack(branches) for branches in self._trace.stacks.values())
        return Blocks(tuple(self._blocks), tuple(filter(None, stacks)), self._final())

    def _note_columns(self) -> None:
        for node, binding in self._trace.bound:
            found = [(self._entries[source], meant) for source, meant in binding if source in self._entries]
            is_certain = len(found) == 1 and type(node) is exp.Column and not node.args.get("join_mark")
            for entry, meant in found:
                entry.uses.append(use := Use(node, meant))
                entry.is_fixed |= not is_certain or is_star(node)
                if is_certain and node.name.lower() == meant.name:
                    self._sides[id(node)] = Side(entry, use, "")

    def _note_stars(self) -> None:
        """A star needs only the columns that something goes on to read."""
        trace = self._trace
        if not trace.stars:
            return
        needed = trace.named(trace.items) | trace.reached | trace.pinned
        around = {id(select.node): select.sources for select in trace.resolved}
        for star in trace.stars:
            passed, is_clear = set(star.fields), self._is_clear(star, around.get(id(star.node.parent), []))
            for entry in (self._entries[source] for source in star.sources if source in self._entries):
                own = [f for f in entry.source.relation.fields if f in passed]
                entry.starred += [f for f in own if trace.is_model or _is_needed(f, needed)]
                is_unknown = any(f.name == ANY for f in own) and not trace.is_model
                entry.is_fixed |= not is_clear or is_unknown

    def _is_clear(self, star: Star, around: list[Source]) -> bool:
        """It passes on its own select's columns as they are. Warehouses differ on where those of USING go."""
        if not is_star(star.node) or not set(star.sources) <= set(around):
            return False
        has_using = len(star.sources) > 1 and any(source.merged for source in star.sources)
        fields = {f for source in star.sources for f in source.relation.fields}
        return fields.issuperset(star.fields) and (self._trace.is_model or not has_using)

    def _note_repeats(self) -> None:
        """The first branch of a recursive CTE is resolved twice."""
        counts = Counter(id(select.node) for select in self._trace.resolved)
        for select in self._trace.resolved:
            for source in select.sources if counts[id(select.node)] > 1 else ():
                self._entries[source].is_fixed = True

    def _field_of(self, entry: Entry, node: exp.Expr) -> Field | None:
        side = self._sides.get(id(node))
        return side.use.field if side and side.entry is entry else None

    def _read(self, select: Resolved) -> None:
        layout = lay_out(select, [self._entries[source] for source in select.sources], self._sides)
        entries = layout.entries
        for entry in entries:
            self._see_through(entry, layout)
        only = entries[0] if len(entries) == 1 and not entries[0].is_fixed else None
        base = self._view(only.source) if only and select.node.parent else None
        if only and base and (view := view_of(select, base, lambda node: self._field_of(only, node))):
            self._views[select.result] = view
        relations = (entry.source.relation for entry in entries)
        inner = [self._places.get(self._trace.inlined.get(relation, relation)) for relation in relations]
        if only and (deduplicated := self._deduplicated(only, layout)):
            # Two blocks, since either may move: the table alone, or its latest rows.
            self._add(layout, inner, readers=1)
            layout, inner = deduplicated, [len(self._blocks) - 1]
        self._places[select.result] = len(self._blocks)
        self._add(layout, inner, self._readers[select.result])

    def _view(self, source: Source) -> View | None:
        node, relation = source.node, source.relation
        if (
            not node
            or node.alias_column_names
            or any(v and k not in _PLAIN_SOURCE for k, v in node.args.items())
        ):
            return None
        return View(relation.tables[0]) if len(relation.tables) == 1 else self._views.get(relation)

    def _see_through(self, entry: Entry, layout: Layout) -> None:
        view = self._view(entry.source)
        if not (view and view.base):
            entry.view, tables = view, entry.source.relation.tables
            entry.is_fixed |= bool(tables) and not (view and all(view.column(u.field) for u in entry.uses))
            return
        view, test = self._first_rows(entry, view, layout)
        has_place_for_filter = entry.is_optional or not entry.is_padded
        can_filter = has_place_for_filter or not (test or view.conditions)
        if layout.is_read and can_filter and self._only_copies(entry, view, test):
            entry.view, entry.first_row_test = view, test

    def _first_rows(self, entry: Entry, view: View, layout: Layout) -> tuple[View, exp.Expr | None]:
        """What is left of it if the select keeps only the rows numbered 1, and the test that does so."""
        for condition, on in layout.others if view.numbering else ():
            first = view.keeping_first(condition, lambda node: self._field_of(entry, node))
            if first and on is (entry if entry.is_optional else None):
                return first, condition
        return view, None

    def _only_copies(self, entry: Entry, view: View, test: exp.Expr | None) -> bool:
        """All that the select reads of it is the table's own. A star may also take the number, which is 1."""
        if not all(view.column(use.field) for use in entry.uses if not test or use.node is not test.this):
            return False
        number = self._field_of(entry, test.this) if test and not entry.is_optional else None
        return self._trace.is_model or all(view.column(f) == f.name for f in entry.starred if f is not number)

    def _deduplicated(self, entry: Entry, layout: Layout) -> Layout | None:
        """The select as one that reads the latest rows, if its QUALIFY keeps just those."""
        node = layout.select.node
        if not (entry.view and node.args.get("qualify")) or node.args.get("where") or node.args.get("group"):
            return None
        test = node.args["qualify"].this.unnest()
        if not is_first_row(test) or len(list(node.find_all(exp.Window, exp.AggFunc))) > 1:
            return None
        if not (latest := first_rows(test.this, entry.view, lambda part: self._field_of(entry, part))):
            return None
        view = replace(entry.view, latest=latest)
        return replace(layout, entries=[replace(entry, view=view, first_row_test=test)])

    def _add(self, layout: Layout, inner: list[int | None], readers: int) -> None:
        conditional = {on for test, on in layout.others if on and test is not on.first_row_test}
        roles = tuple(
            _role(entry, block, entry in conditional)
            for entry, block in zip(layout.entries, inner, strict=True)
        )
        equalities = tuple(
            Equality(_operand(c.one), _operand(c.other), c.on.place if c.on else None)
            for c in layout.comparisons
        )
        filters, is_exact = self._filters(layout)
        self.layouts.append(layout)
        self._blocks.append(
            Block(
                Joins(roles, equalities, layout.is_plain),
                tuple(_columns(layout)),
                tuple(sorted(set(filters))),
                readers,
                layout.select.result in self._branches,
                result_of(layout, self._sides, is_exact) if self._trace.is_model else None,
            )
        )

    def _filters(self, layout: Layout) -> tuple[list[Filter], bool]:
        """And whether they say all that its conditions do."""
        filters, is_exact = [], layout.is_plain
        first_row_tests = {id(entry.first_row_test) for entry in layout.entries}
        for test, on in layout.others:
            if on or id(test) in first_row_tests or self._keeps_all(test):
                continue
            found = said(test, self._with_values)
            side = self._sides.get(id(found.column)) if found else None
            if found and side and side.entry in layout.entries:
                column = side.entry.column(side.use.field)
                filters += [Filter(side.entry.place, column, each) for each in found.tests]
            is_exact &= bool(found and side and found.is_whole)
        for entry in layout.entries:
            is_exact &= self._add_view_filters(entry, filters)
        return filters, is_exact

    def _add_view_filters(self, entry: Entry, filters: list[Filter]) -> bool:
        is_exact = True
        for condition in entry.view.conditions if entry.view and not entry.is_optional else ():
            if found := said(condition.node, self._with_values):
                filters += [Filter(entry.place, condition.columns[0], each) for each in found.tests]
            is_exact &= bool(found and found.is_whole) or self._keeps_all(condition.node)
        return is_exact

    def _keeps_all(self, test: exp.Expr) -> bool:
        return self._trace.is_model and not drops_rows(test, self._trace.own_table)

    def _stack(self, branches: list[Relation]) -> Stack | None:
        if not all(branch in self._places for branch in branches):
            return None
        places = tuple(self._places[branch] for branch in branches)
        return Stack(places, tuple(tuple(map(_copied, branch.fields)) for branch in branches))

    def _final(self) -> tuple[int, ...]:
        result = self._trace.result
        if result in self._places and result:
            select = self.layouts[self._places[result]].select
            is_bare = {k for k, v in select.node.args.items() if v} <= {"with_", "expressions", "from_"}
            if is_bare and select.sources and result.fields == select.sources[0].relation.fields:
                result = select.sources[0].relation  # `select * from final`
        branches = self._trace.stacks.get(result, [self._trace.result]) if result else []
        places = [self._places.get(branch) if branch else None for branch in branches]
        return () if None in places else tuple(place for place in places if place is not None)


def _is_needed(passed: Field, needed: set[tuple[str, str]]) -> bool:
    return passed.starred != passed.origins or not passed.origins or not needed.isdisjoint(passed.origins)


def _copied(output: Field) -> str:
    if len(output.origins) == 1:
        return next(iter(output.origins))[1]
    return ANY if output.sources else ""


def _role(entry: Entry, inner: int | None, has_other_conditions: bool) -> Role:
    view, tables = entry.view, entry.source.relation.tables
    return Role(
        view.table if view else tables[0] if len(tables) == 1 else None,
        inner,
        view.latest if view else None,
        entry.is_optional,
        entry.is_optional and (has_other_conditions or bool(view and view.conditions)),
        entry.is_padded,
        entry.is_fixed,
    )


def _operand(side: Side) -> Operand:
    return Operand(side.entry.place, side.entry.column(side.use.field), side.cast)


def _columns(layout: Layout) -> Iterator[tuple[str, ...]]:
    joining = [node for comparison in layout.comparisons for node in comparison.nodes]
    joining += filter(None, (entry.first_row_test for entry in layout.entries))
    spent = {id(part) for node in joining for part in node.find_all(exp.Column, exp.Identifier)}
    for entry in layout.entries:
        fields = [*(use.field for use in entry.uses if id(use.node) not in spent), *entry.starred]
        fields = [f for f in fields if not entry.is_row_number(f)]
        filtered = (
            (name for condition in entry.view.conditions for name in condition.columns) if entry.view else ()
        )
        yield tuple(sorted({*map(entry.column, fields), *filtered}))
