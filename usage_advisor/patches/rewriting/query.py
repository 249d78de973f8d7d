"""A consumer's query, parsed, with its tables and columns looked up."""

from collections.abc import Iterator

from sqlglot import Dialect, exp, parse
from sqlglot.errors import SqlglotError

from usage_advisor.patches.errors import Declined
from usage_advisor.sql.bindings import bind
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.problems import NotUnderstood
from usage_advisor.sql.reads import Statement


class Query:
    def __init__(self, statement: Statement, catalog: Catalog, dialect: str) -> None:
        self.statement, self.catalog, self.dialect = statement, catalog, dialect
        try:
            trees = [tree for tree in parse(statement.text, dialect) if not isinstance(tree, exp.Semicolon)]
        except (SqlglotError, RecursionError) as error:
            raise Declined("it cannot be parsed") from error
        if len(trees) != 1 or not isinstance(trees[0], exp.Query):
            raise Declined("it is not one query")
        self.tree = trees[0]
        try:
            self._bindings = bind(self.tree, statement, catalog, Dialect.get_or_raise(dialect))
        except NotUnderstood as error:
            raise Declined("it is not understood") from error
        # Bindings go by a node's id, which an edit must not free for a new node to take.
        self._nodes = list(self.tree.walk())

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

    def replace(self, node: exp.Expr, new: exp.Expr) -> None:
        """A select item keeps its name."""
        holder = node.parent
        if node.arg_key == "expressions" and isinstance(holder, exp.Select) and isinstance(node, exp.Column):
            if new.output_name.lower() != node.name.lower():
                new = exp.Alias(this=new, alias=node.this.copy())
        elif (
            isinstance(holder, exp.Alias) and isinstance(new, exp.Column) and holder.args["alias"] == new.this
        ):
            node = holder
        node.replace(new)

    def retarget(self, table: exp.Table, target: exp.Table) -> None:
        """Names the other table as fully as the query named this one. Qualifiers keep working."""
        select, name = table.parent_select, table.name.lower()
        qualified = [c for c in select.find_all(exp.Column) if c.table.lower() == name] if select else []
        if qualified and not table.alias:
            table.set("alias", exp.TableAlias(this=table.this.copy()))
            for column in qualified:
                column.set("db", None)
                column.set("catalog", None)
        is_at_home = not table.catalog and target.catalog.lower() == (self.statement.database or "").lower()
        for key in ("this", "db", "catalog"):
            part = target.args.get(key)
            table.set(key, part.copy() if part and not (key == "catalog" and is_at_home) else None)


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
