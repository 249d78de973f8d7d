"""Keeping each name's meaning, when a mart brings other columns and another alias into a SELECT."""

import re
from collections.abc import Collection, Iterator

from sqlglot import exp

from usage_advisor.marts.column_names import first_free
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.query import Query
from usage_advisor.sql.binding.relations import Field
from usage_advisor.sql.binding.scope import Source
from usage_advisor.sql.describing.blocks.layout import Entry, Layout


class Scoping:
    def __init__(self, query: Query, layout: Layout):
        self._query, self._layout = query, layout
        self._select = layout.select.node
        self._copies = {
            f: value.fields_of(item) for f, (item, value) in layout.select.items.items() if _is_column(item)
        }
        self._chosen: set[str] = set()
        self._hidden: list[tuple[exp.Column, exp.Expr]] = []  # uses of an alias, and its item

    def name_for(self, root: Entry, mart: exp.Identifier) -> exp.Identifier:
        """The root's own alias or the mart's name, unless a source within or around has it too."""
        taken = self._chosen | {
            node.alias_or_name.lower() for node in self._neighbours() if node is not root.source.node
        }
        own = root.source.node.args.get("alias") if root.source.node else None
        for name in filter(None, (own and own.this, mart)):
            if name.name.lower() not in taken:
                break
        else:
            name = self._query.new(first_free([mart.name.lower()], taken))
        self._chosen.add(name.name.lower())
        copy: exp.Identifier = name.copy()
        return copy

    def _neighbours(self) -> Iterator[exp.Expr]:
        within = self._select.walk(prune=lambda node: isinstance(node, exp.With))
        yield from (
            node for node in within if isinstance(node, exp.Table | exp.Subquery | exp.Lateral | exp.Unnest)
        )
        for select in _around(self._select):
            yield from _sources(select)

    def protect(self, exposed: Collection[str], moving: Collection[Entry]) -> None:
        """Bare names that are to stay, and that a new column could capture or make ambiguous."""
        names = {*exposed, *(name for entry in self._layout.entries for name in entry.source.merged)}
        pseudo_columns = self._query.trace.syntax.pseudo_columns
        leaving = {entry.source for entry in moving}
        for column in list(self._select.find_all(exp.Column)):
            binding = self._query.binding(column)
            first = column.parts[0].name.lower() if column.parts else ""
            sources = {source for source, _ in binding if source}
            bound_to = next((meant.name for _, meant in binding), None)
            is_bare = not column.table or bound_to == first != column.name.lower()  # or a path into a struct
            if first and is_bare and re.fullmatch(pseudo_columns, first):
                raise Declined(f"it reads `{first}`, which belongs to the table as it is stored")
            is_named_by_clause = column.arg_key in ("using", "except_")
            if first in names and is_bare and not is_named_by_clause and sources.isdisjoint(leaving):
                self._protect(column, sources, [meant for source, meant in binding if not source])

    def _protect(self, column: exp.Column, sources: set[Source], aliased: list[Field]) -> None:
        items = self._layout.select.items
        if aliased and not sources:
            order = self._select.args.get("order")
            is_sort_key = isinstance(column.parent, exp.Ordered) and column.parent.parent is order
            if aliased[0] in items and not is_sort_key:
                item, _ = items[aliased[0]]
                self._hidden.append((column, item))
            return
        if sources and all(self._is_nested(source) for source in sources):
            return
        if len(sources) != 1 or column.table:
            raise Declined(f"`{column.name}` could come to mean a column of the mart")
        self.require_column(column)
        name = _qualifier(sources.pop())
        in_sight = [node.alias_or_name.lower() for select in _around(column) for node in _sources(select)]
        if in_sight.count(name.name.lower()) > 1:
            raise Declined(f"`{column.name}` could come to mean a column of the mart")
        column.set("table", name)

    def _is_nested(self, source: Source) -> bool:
        node = source.node
        while node and not isinstance(node, exp.Select):
            node = node.parent
        while node and (node := node.parent):
            if node is self._select:
                return True
        return source.node is None

    def require_column(self, column: exp.Column) -> None:
        """Where a name is both a column and an alias, warehouses agree only in GROUP BY and aggregates."""
        binding, items = self._query.binding(column), self._layout.select.items
        for aliased in (meant for source, meant in binding if source is None):
            if aliased not in items:
                raise Declined(f"`{column.name}` may mean a column or an alias")
            is_itself = self._copies.get(aliased) == [meant for source, meant in binding if source]
            holder = column.find_ancestor(exp.AggFunc, exp.Group, exp.Select)
            if not is_itself and not isinstance(holder, exp.AggFunc | exp.Group):
                raise Declined(f"`{column.name}` may mean a column or an alias")

    def restore_aliases(self) -> None:
        """An alias that a column of the mart would hide gives way to what it stands for."""
        for column, item in self._hidden:
            meant = item.unalias()
            if column.parent_select is not self._select or isinstance(meant, exp.Literal) or not item.parent:
                raise Declined(f"`{column.name}` could come to mean a column of the mart")
            self._query.replace(
                column, meant.copy() if isinstance(meant, exp.Column | exp.Func) else exp.paren(meant)
            )

    def unqualify(self) -> None:
        """With one table left, its name need not be said; unless an alias has a column's name."""
        table = self._select.args["from_"].this
        aliases = {item.alias.lower() for item in self._select.expressions}
        name = table.alias_or_name.lower()
        own = [column for column in self._select.find_all(exp.Column) if column.table.lower() == name]
        for column in own:
            is_clear = column.name.lower() not in aliases or isinstance(column.parent, exp.Alias)
            if column.parent_select is self._select and is_clear and not isinstance(column.parent, exp.Dot):
                column.set("table", None)
        if not any(column.table for column in own):
            table.set("alias", None)


def _is_column(item: exp.Expr) -> bool:
    return isinstance(item.unalias(), exp.Column)


def qualifier_of(entry: Entry) -> exp.Identifier:
    return _qualifier(entry.source)


def _qualifier(source: Source) -> exp.Identifier:
    node = source.node
    name = node and (node.args["alias"].this if node.args.get("alias") else node.this)
    if not isinstance(name, exp.Identifier):
        raise Declined("it joins a subquery that has no name")
    return name.copy()


def _around(node: exp.Expr) -> Iterator[exp.Select]:
    """The selects whose sources it can see."""
    step: exp.Expr | None = node
    while step and (step := step.parent) and not isinstance(step, exp.CTE):
        if isinstance(step, exp.Select):
            yield step


def _sources(select: exp.Select) -> list[exp.Expr]:
    return [clause.this for clause in (select.args.get("from_"), *(select.args.get("joins") or ())) if clause]
