"""A consumer's query, parsed, with its tables and columns looked up."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlglot import Dialect, exp, parse
from sqlglot.errors import SqlglotError

from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.patches.errors import Declined
from usage_advisor.sql import names
from usage_advisor.sql.binding.scope import Binding
from usage_advisor.sql.binding.trace import Star
from usage_advisor.sql.bindings import bind
from usage_advisor.sql.problems import NotUnderstood
from usage_advisor.sql.reads import Statement

_NUMBER = "advisor_parameter_"


class Target(NamedTuple):
    """A mart's table."""

    table: exp.Table
    spellings: Mapping[str, str]  # of its columns, where they are known
    dialect: str

    def column(self, name: str) -> exp.Identifier:
        return names.identifier(self.spellings.get(name) or names.stored(name, self.dialect), self.dialect)


class Query:
    def __init__(self, statement: Statement, usage: ProjectUsage) -> None:
        self.statement, self._usage = statement, usage
        self.dialect = dialect = usage.dialect
        try:
            trees = [tree for tree in parse(statement.text, dialect) if not isinstance(tree, exp.Semicolon)]
        except (SqlglotError, RecursionError) as error:
            raise Declined("it cannot be parsed") from error
        if len(trees) != 1 or not isinstance(trees[0], exp.Query) or trees[0].find(exp.Into, exp.DML):
            raise Declined("it is not a single SELECT")
        self.tree = trees[0]
        try:
            self._bindings = bind(self.tree, statement, usage.catalog, Dialect.get_or_raise(dialect))
        except NotUnderstood as error:
            raise Declined("it is not understood") from error
        # Bindings go by a node's id, which an edit must not free for a new node to take.
        self._nodes = list(self.tree.walk())
        self.trace = self._bindings.trace
        self._bound = {id(node): binding for node, binding in self.trace.bound}
        self.replaced: dict[int, exp.Expr] = {}  # by the id of a node, what has taken its place
        self._read_ctes = self._ctes_in_use()
        for number, node in enumerate(self._nodes):
            if isinstance(node, exp.Placeholder) and not node.this:
                node.meta[_NUMBER] = number
        self._parameters = self._order_of_parameters()

    def binding(self, column: exp.Expr) -> Binding:
        return self._bound.get(id(column), [])

    def stars_of(self, select: exp.Select) -> list[Star]:
        return [star for star in self.trace.stars if star.node.parent is select]

    def new(self, name: str) -> exp.Identifier:
        return names.new(name, self.dialect)

    def spelled(self, table: str, column: str) -> exp.Identifier:
        listed = self._usage.tables.get(table)
        known = listed.columns.get(column) if listed else None
        return names.identifier(known.spelling, self.dialect) if known else self.new(column)

    def drop_unread_ctes(self) -> None:
        """Those whose last reader has moved."""
        while unread := [
            c for c in self.tree.find_all(exp.CTE) if id(c) in self._read_ctes - self._ctes_in_use()
        ]:
            for cte in unread:
                (cte.parent if cte.parent and len(cte.parent.expressions) == 1 else cte).pop()

    def _ctes_in_use(self) -> set[int]:
        return {id(cte) for table in self.tree.find_all(exp.Table) if (cte := self._bindings.cte(table))}

    def name_of(self, table: exp.Expr) -> str | None:
        """The full name of a plain table."""
        found = self._bindings.tables(table) if isinstance(table, exp.Table) else ()
        return found[0] if len(found) == 1 else None

    def instances(self, name: str | None) -> list[tuple[exp.Select, exp.Table]]:
        """Each read of a table, and its select."""
        found = [table for table in self.tree.find_all(exp.Table) if name and self.name_of(table) == name]
        for table in found:
            if table.alias_column_names or any(
                table.args.get(key) for key in ("when", "version", "sample", "pivots")
            ):
                raise Declined("it reads a sample, a pivot or an earlier state of the table")
        return [(table.parent_select, table) for table in found if table.parent_select]

    def columns(self, select: exp.Select, table: exp.Table) -> Iterator[exp.Column]:
        """Where a select names a column of one of its tables."""
        aliases = {item.alias.lower(): item.unalias() for item in select.expressions if item.alias}
        for column in list(select.find_all(exp.Column)):
            name, candidates = column.name.lower(), self._bindings.column(column)
            if not any(bound.source is table and bound.name == name for bound in candidates):
                continue
            meant = aliases.get(name)
            is_renamed = not (isinstance(meant, exp.Column) and meant.name.lower() == name)
            if is_renamed and any(bound.source is None for bound in candidates):
                raise Declined(f"`{name}` may mean a column or an alias")
            yield column

    def replace(self, node: exp.Expr, new: exp.Expr, name: exp.Identifier | None = None) -> None:
        """A select item or a struct's field keeps its name: its column's, or the one that is given."""
        if isinstance(node, exp.Column) and node.arg_key == "expressions":
            name = name or node.this.copy()
            if not (isinstance(new, exp.Column) and self._is_same(new.this, name)):
                if isinstance(node.parent, exp.Select):
                    new = exp.Alias(this=new, alias=name)
                elif isinstance(node.parent, exp.Struct):
                    new = exp.PropertyEQ(this=name, expression=new)
        self.replaced[id(node)] = node.replace(new)

    def respell_null_tests(self) -> None:
        """sqlglot would print `x is not null` as `not x is null`."""
        for node in list(self.tree.find_all(exp.Not)):
            if isinstance(test := node.this, exp.Is) and isinstance(test.right, exp.Null):
                test.set("negate", not test.args.get("negate"))
                self.replace(node, test)

    def sql(self) -> str:
        if self._order_of_parameters() != self._parameters:
            raise Declined("its `?` parameters would come in another order")
        return names.sql(self.tree, self.dialect)

    def _order_of_parameters(self) -> list[str]:
        """Only the text has their order, so each is named for a moment."""
        numbered = [node for node in self.tree.find_all(exp.Placeholder) if _NUMBER in node.meta]
        if not numbered:
            return []
        marks = [node.replace(exp.var(f"{_NUMBER}{node.meta[_NUMBER]}")) for node in numbered]
        text = self.tree.sql(self.dialect, comments=False)
        for mark, node in zip(marks, numbered, strict=True):
            mark.replace(node)
        return re.findall(rf"{_NUMBER}\d+", text)

    def _is_same(self, one: exp.Expr, other: exp.Expr) -> bool:
        spellings = (
            names.stored(name.name, self.dialect, quoted=bool(name.args.get("quoted")))
            for name in (one, other)
        )
        return len(set(spellings)) == 1

    def reference(self, target: exp.Table, old: exp.Expr | None) -> exp.Table:
        """The mart's name, with its database only if the query needs or gave one."""
        table = target.copy()
        is_at_home = table.catalog.lower() == (self.statement.database or "").lower()
        if is_at_home and not (old and old.args.get("catalog")):
            table.set("catalog", None)
        return table


def qualifier(table: exp.Table) -> exp.Identifier:
    name: exp.Identifier = table.args["alias"].this if table.alias else table.this
    return name.copy()


def require_flat(select: exp.Select) -> None:
    """Every name in the select must be traceable to one of its tables."""
    for node in select.walk(prune=lambda node: isinstance(node, exp.With)):
        is_star = isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count)
        if is_star or isinstance(node, exp.Columns) or (node is not select and isinstance(node, exp.Select)):
            raise Declined("it has a star or a subquery")


def canonical(node: exp.Expr) -> exp.Expr:
    """The same whatever its qualifiers, case and brackets. The tree's shape has the precedence."""
    copy = exp.Paren(this=node.copy())
    for part in list(copy.this.walk()):
        if isinstance(part, exp.Column):
            part.replace(exp.column(part.name.lower()))
    for paren in list(copy.this.find_all(exp.Paren)):
        paren.replace(paren.this)
    return copy.unnest()
