"""Takes columns out of a model's SQL."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from connectors.dbt import WRITE_CATALOG
from connectors.text_edits import Edit
from usage_advisor.patches.edits import clauses, select_list
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.outputs import (
    Output,
    Outputs,
    branches,
    merged_columns,
    ordinals,
    star_of,
    unions_above,
)
from usage_advisor.sql import names


class Place(NamedTuple):
    select: exp.Select
    output: Output


def drop(
    outputs: Outputs, columns: Collection[str], order: list[str], unneeded: Sequence[exp.Expr] = ()
) -> tuple[list[Edit], exp.Query]:
    """`order` is that of the table's columns, or empty: after `using`, each warehouse has its own.

    The `unneeded` items, joins and CTEs go too.
    """
    cut, tree = _Cut(outputs, order), outputs.rendering.tree
    for output in _named(outputs, tree, columns):
        for top in _places(outputs, tree, output):
            cut.mark(top)
    gone = {id(node) for node in unneeded}
    for node in tree.walk(prune=lambda node: id(node) in gone):
        if isinstance(node, exp.Join) and id(node) in gone:
            cut.remove_join(node)
        elif isinstance(node, exp.With):
            cut.remove_ctes(node, {place for place, cte in enumerate(node.expressions) if id(cte) in gone})
        elif isinstance(node, exp.Select):
            idle = (out for out in outputs.of(node) if id(out.item) in gone) if gone else ()
            if lost := cut.lost[id(node)].union(idle):
                cut.renumber(node, lost)
                cut.remove_items(node, lost)
    return cut.edits, cut.meant


class _Cut:
    """Makes each change twice: as an edit of the file, and in a copy of the tree to check that by."""

    def __init__(self, outputs: Outputs, order: list[str]) -> None:
        self._outputs, self._rendering, self._order = outputs, outputs.rendering, order
        self.lost: dict[int, set[Output]] = defaultdict(set)  # by the select's id
        self._stars: set[int] = set()  # the ids of those to spell out
        self.edits: list[Edit] = []
        self.meant, self._twins = self._rendering.copy_of_tree()

    def mark(self, top: Place) -> None:
        places = _definitions(self._outputs, top)
        if not places:
            places = _down_to_star(self._outputs, top)
            self._stars.add(id(places[-1].output.item))
        for place in places:
            self.lost[id(place.select)].add(place.output)

    def remove_join(self, join: exp.Join) -> None:
        self.edits += clauses.remove_join(self._rendering, join)
        self._twins[id(join)].pop()

    def remove_ctes(self, clause: exp.With, doomed: set[int]) -> None:
        if doomed:
            self.edits += clauses.remove_ctes(self._rendering, clause, doomed)
        ctes = [clause.expressions[place] for place in doomed]
        for node in [clause] if len(ctes) == len(clause.expressions) else ctes:
            self._twins[id(node)].pop()

    def renumber(self, select: exp.Select, gone: set[Output]) -> None:
        for ordinal, number in _renumbered(self._outputs, select, gone):
            token = self._rendering.token_of(ordinal)
            if not self._rendering.is_literal(token):
                raise Declined("a macro refers to its columns by position")
            self.edits.append(Edit(*self._rendering.span(token), str(number)))
            self._twins[id(ordinal)].set("this", str(number))

    def remove_items(self, select: exp.Select, gone: set[Output]) -> None:
        defining = {id(output.item) for output in gone if not output.via}
        items: list[exp.Expr] = []
        doomed = set()
        for index, item in enumerate(select.expressions):
            if id(item) in self._stars:
                left = self._spell_out(select, index, gone)
            else:
                left = [] if id(item) in defining else [self._twins[id(item)]]
            items += left
            if not left:
                doomed.add(index)
        if len(gone) == len(self._outputs.of(select)):
            raise Declined("a select would be left with no column")
        if doomed:
            self.edits += select_list.remove(self._rendering, select, doomed)
        self._twins[id(select)].set("expressions", items)

    def _spell_out(self, select: exp.Select, index: int, gone: set[Output]) -> list[exp.Expr]:
        columns = _spelled_out(self._outputs, select, select.expressions[index], gone, self._order)
        if written := [column.sql(self._rendering.dialect) for column in columns]:
            self.edits += select_list.spell_out(self._rendering, select, index, written)
        return [_lowered(column) for column in columns]


def _named(outputs: Outputs, query: exp.Query, columns: Collection[str]) -> list[Output]:
    """This branch of the Jinja may lack some of the columns."""
    found: dict[str | None, Output] = {}
    for output in outputs.of(query):
        if output.name in columns and found.setdefault(output.name, output) is not output:
            raise Declined(f"it puts out `{output.name}` twice")
    if len(found) < len(columns) and not all(output.name for output in outputs.of(query)):
        raise Declined("it comes from a star or a macro whose columns are not known")
    return list(found.values())


def _places(outputs: Outputs, query: exp.Query, output: Output | None) -> Iterator[Place]:
    """An output of a query, in each of its branches."""
    first, *others = branches(query)
    if output is None:
        return
    yield Place(first, output)
    for select in others:
        position, row = outputs.position(first, output), outputs.of(select)
        if position >= len(row) or row[position].name is None:
            raise Declined("the columns of a branch of its union are not known")
        outputs.position(select, row[position])
        yield Place(select, row[position])


def _definitions(outputs: Outputs, place: Place) -> list[Place]:
    """The places from an output down to the items that define it; none if it only passes through stars."""
    via = place.output.via
    if via is None:
        return [place]
    below = (
        [_definitions(outputs, p) for p in _places(outputs, via.query, place.output.of)] if via.query else []
    )
    return [place, *(each for chain in below for each in chain)] if below and all(below) else []


def _down_to_star(outputs: Outputs, place: Place) -> list[Place]:
    """To the star to spell out. A closing `select * from final` stays, unless `final` is only a star too."""
    inner, passed = outputs.behind_star(place.select), place.output.of
    if not (inner and passed and passed.via) or inner.expressions == [exp.Star()]:
        return [place]
    star = star_of(passed.item) if passed.item else None
    is_plain = star is not None and not any(star.args.values())
    is_named = len(outputs.inputs(inner)) == 1 or passed.via.qualifier(outputs.rendering)
    return [place, Place(inner, passed)] if is_plain and is_named else [place]


def _renumbered(outputs: Outputs, select: exp.Select, gone: set[Output]) -> Iterator[tuple[exp.Literal, int]]:
    queries = (select, *unions_above(select))
    found = [ordinal for query in queries for ordinal in ordinals(query) if branches(query)[0] is select]
    positions = sorted(outputs.position(select, output) for output in gone) if found else []
    for ordinal in found:
        if shift := bisect_left(positions, int(ordinal.name)):
            yield ordinal, int(ordinal.name) - shift


def _spelled_out(
    outputs: Outputs, select: exp.Select, star: exp.Expr, gone: set[Output], order: list[str]
) -> list[exp.Column]:
    kept = [output for output in outputs.of(select) if output.item is star and output not in gone]
    kept_names = [output.name for output in kept]
    if not all(kept_names) or len(set(kept_names)) < len(kept):
        raise Declined(f"it passes through a star whose columns are not known; run {WRITE_CATALOG}")
    if merged := merged_columns(select):
        rank = {name: number for number, name in enumerate(order)}
        if not rank.keys() >= set(kept_names):
            raise Declined("it passes through a star over `using`, and the catalog lacks the table")
        kept.sort(key=lambda output: rank[output.name or ""])
    rendering, columns = outputs.rendering, []
    for output in kept:
        column = exp.Column(this=names.identifier(output.stored, rendering.dialect))
        is_merged = output.name in merged and isinstance(star, exp.Star)
        if output.via and (star.text("table") or len(outputs.inputs(select)) > 1) and not is_merged:
            column.set("table", output.via.qualifier(rendering))
        columns.append(column)
    return columns


def _lowered(column: exp.Column) -> exp.Column:
    for name in column.find_all(exp.Identifier):
        name.set("this", name.name.lower())
    return column
