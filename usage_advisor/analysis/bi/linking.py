"""From a tool's record to its things, each tied to the others and to the columns that it needs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from connectors.bi import record
from connectors.bi.lookup import LinkedField, LinkedView, Lookup
from connectors.bi.record import MARK, FieldId, Place, Unreadable, marked_fields
from connectors.bi.tools import Source
from usage_advisor.analysis.bi.columns import Binder, Columns
from usage_advisor.analysis.bi.things import (
    BiDashboard,
    BiDataset,
    BiField,
    BiJoin,
    BiView,
    Evaluation,
    parts_of,
)
from usage_advisor.analysis.name_search import Text
from usage_advisor.analysis.references import Part
from usage_advisor.sql.reads import Reads

Find = Callable[[FieldId], list[LinkedField]]
Neighbours = dict[str, list[LinkedView]]  # the views that may be in the same query, by alias


class Linked:
    """One `[[bi]]`."""

    def __init__(self, source: Source, binder: Binder, *, names_owners: bool):
        self.source, self.lookup = source, Lookup(source.model)
        self.columns = Columns(source, self.lookup, binder)
        self.unreadable = list(source.model.unreadable)
        self.views = {view: BiView(source, view.record) for view in self.lookup.views}
        self.fields = {f: BiField(self.views[v], f.record) for v in self.lookup.views for f in v.fields}
        self._neighbours = self._find_neighbours()
        for view in self.lookup.views:
            self._link_view(view)
        _close_over_needs(list(self.fields.values()))
        _find_twins(self.fields.values())
        for thing in self.views.values():
            thing.parts |= parts_of(thing.needs)
        self.datasets = {id(each): self._dataset(each) for each in source.model.datasets}
        people = {person.id: person.name for person in source.model.people}
        self.dashboards = [
            self._dashboard(each, [people.get(id) or f"user {id}" for id in each.owners if names_owners])
            for each in source.model.dashboards
        ]

    def fields_of_run(self, run: record.Run) -> list[BiField]:
        """One that is gone is no doubt, since history cannot break."""
        tile = record.Tile(title="", place=Place(""), dataset=run.dataset)
        return [self.fields[found] for id in run.fields for found in self.lookup.from_tile(tile, id)]

    def _find_neighbours(self) -> dict[LinkedView, list[Neighbours]]:
        found = defaultdict(list)
        for dataset in self.source.model.datasets:
            together = self.lookup.views_in(dataset)
            for view in {view for views in together.values() for view in views}:
                found[view].append(together)
        return found

    def _link_view(self, view: LinkedView) -> None:
        thing, each = self.views[view], view.record
        statements = self.columns.selects(view) | {
            sql: self.columns.statements[sql] for sql in each.other_sql
        }
        self._check_sql(statements, each.place, view.scopes)
        ids = [*each.needs, *marked_fields(statements)]
        thing.needs = self._found(ids, partial(self.lookup.from_view, view), each.place)
        thing.parts = self.columns.of_view(view)
        thing.is_derived = bool(each.queries or each.other_sql or thing.needs) or any(
            MARK.search(table) or "(" in table for table in each.tables
        )
        thing.fields = [self._link_field(field) for field in view.fields]

    def _link_field(self, field: LinkedField) -> BiField:
        thing, each, find = self.fields[field], field.record, partial(self.lookup.from_view, field.view)
        faults = len(self.unreadable)
        needed = self._found([*marked_fields(each.sql), *each.filters, *each.needs], find, each.place)
        mentioned = (self.fields[other] for id in each.mentions for other in find(id))
        thing.needs = [other for other in dict.fromkeys([*needed, *mentioned]) if other is not thing]
        for sql in each.sql or ("",):
            columns = self._columns(sql, each.place, field.view, self._neighbours.get(field.view, []))
            ids = [*marked_fields([sql]), *each.filters]
            thing.evaluations.append(Evaluation(columns, [[self.fields[f] for f in find(id)] for id in ids]))
            thing.parts.update(*columns)
        thing.parts.update(part for part in thing.view.parts if part[1] is None)
        thing.is_resolved = len(self.unreadable) == faults
        return thing

    def _columns(
        self, sql: str, place: Place, own: LinkedView | None, near: list[Neighbours]
    ) -> list[set[Part]]:
        """For each column that an expression names, the parts that it may be."""
        if not sql:
            return []
        expression = self.columns.expressions[sql]
        found = []
        for name in expression.names:
            parts = self.columns.of_column(own, name) if own else set()
            found.append(parts | self._elsewhere(name, sql, own, near, is_own=bool(parts)))
        if expression.reads:
            around = " ".join([own.record.name] if own else near[0])
            self._check_sql({f"{sql}\n{around}": expression.reads}, place, own.scopes if own else ())
            found += ({part} for part in self.columns.of_statement(expression.reads, own))
        return found

    def _elsewhere(
        self, name: str, sql: str, own: LinkedView | None, near: list[Neighbours], *, is_own: bool
    ) -> set[Part]:
        """The warehouse, not the tool, binds `alias.column` and a bare name, to any table of the query."""
        parts: set[Part] = set()
        if is_own and not any(f"{name}{quote}." in sql.lower() for quote in ("", '"', "`")):
            return parts  # as for nearly every name, which so needs no pattern of its own
        for found in re.finditer(rf'(?i)(?<![\w."`])["`]?{re.escape(name)}\b["`]?(?:\.["`]?(\w+))?', sql):
            aliased = [view for together in near for view in together.get(name, ())] if found[1] else []
            aliased += [own] if own and found[1] and name == own.record.name else []
            others = [] if aliased or is_own else [v for each in near for vs in each.values() for v in vs]
            parts.update(*(self.columns.of_column(view, found[1].lower()) for view in aliased))
            parts.update(*(self.columns.of_column(view, name) for view in set(others)))
        return parts

    def _dataset(self, each: record.Dataset) -> BiDataset:
        together, find = self.lookup.views_in(each), partial(self.lookup.from_dataset, each)

        def views(alias: str, name: str, place: Place) -> list[BiView]:
            if not together[alias]:
                self._doubt(place, f"it names the view `{name}`, which is not defined", name, is_total=True)
            return [self.views[view] for view in together[alias]]

        def needs(part: record.Dataset | record.Join) -> tuple[list[BiField], set[Part]]:
            fields = self._found([*part.needs, *marked_fields(part.sql)], find, part.place)
            columns = (each for sql in part.sql for each in self._columns(sql, part.place, None, [together]))
            return fields, parts_of(fields).union(*columns)

        joins = [BiJoin(join, views(join.alias, join.view, join.place), *needs(join)) for join in each.joins]
        secured = self._found(each.access_filters, find, each.place)
        return BiDataset(
            self.source, each, views(each.alias, each.view, each.place), joins, *needs(each), secured
        )

    def _dashboard(self, each: record.Dashboard, owners: list[str]) -> BiDashboard:
        fields: list[BiField] = []
        parts: set[Part] = set()
        for tile in each.tiles:
            ids = [*tile.fields, *marked_fields([tile.sql or ""])]
            fields += self._found(ids, partial(self.lookup.from_tile, tile), tile.place)
            if tile.sql:
                self._check_sql({tile.sql: self.columns.statements[tile.sql]}, tile.place, ())
                parts |= self.columns.of_statement(self.columns.statements[tile.sql])
        datasets = {self.datasets[id(d)]: None for tile in each.tiles for d in self.lookup.datasets_of(tile)}
        views = {field.view for field in fields}
        parts |= parts_of([*fields, *views])
        for dataset in datasets:
            joins = [join for join in dataset.joins if not views.isdisjoint(join.views)]
            parts = parts.union(
                dataset.parts, parts_of([*dataset.views, *dataset.access_filters]), *(j.parts for j in joins)
            )
        return BiDashboard(self.source, each, owners, list(dict.fromkeys(fields)), list(datasets), parts)

    def _found(self, ids: Iterable[FieldId], find: Find, place: Place) -> list[BiField]:
        fields: list[BiField] = []
        for id in dict.fromkeys(ids):
            if not (found := find(id)):
                self._doubt(place, f"it names the field `{id}`, which is not defined", f"{id.view} {id.name}")
            fields += (self.fields[each] for each in found)
        return fields

    def _check_sql(self, statements: dict[str, Reads], place: Place, scopes: tuple[str, ...]) -> None:
        for sql, reads in statements.items():
            if reads.problem:
                problem = f"its SQL was not understood ({reads.problem.in_words})"
                self._doubt(place, problem, sql, is_total=Text(sql).may_take_whole_rows)
            for name in (mark[1] for mark in MARK.finditer(sql) if mark[1] and not mark[2]):
                if not self.lookup.views_named(name, scopes):
                    self._doubt(
                        place, f"it names the view `{name}`, which is not defined", name, is_total=True
                    )

    def _doubt(self, place: Place, problem: str, text: str, *, is_total: bool = False) -> None:
        self.unreadable.append(Unreadable(place=place, problem=problem, text=text, is_total=is_total))


def _close_over_needs(fields: list[BiField]) -> None:
    """Gives each field the parts of those that it needs. Only a cycle takes more than one pass."""
    ordered = list(_needed_first(fields))
    for field in ordered:
        for other in field.needs:
            other.dependents.append(field)
    size = -1
    while size != (size := sum(len(field.parts) for field in ordered)):
        for field in ordered:
            field.parts.update(*(other.parts for other in field.needs))


def _needed_first(fields: list[BiField]) -> Iterator[BiField]:
    is_done: dict[BiField, bool] = {}
    stack = fields[::-1]
    while stack:
        if (field := stack[-1]) not in is_done:
            is_done[field] = False
            stack += [other for other in field.needs if other not in is_done]
        elif not is_done[stack.pop()]:
            is_done[field] = True
            yield field


def _find_twins(fields: Iterable[BiField]) -> None:
    """Each is tied to the first of its block, which is enough to reach them all."""
    first: dict[tuple[str, Place], BiField] = {}
    for field in fields:
        each = field.record
        for place in (each.place, *each.restated_at) if each.origin is record.Origin.WRITTEN else ():
            if (other := first.setdefault((each.name, place), field)) is not field:
                field.twins.append(other)
                other.twins.append(field)
