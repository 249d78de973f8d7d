"""What the names in a query's tree stand for, for those who edit the query."""

from typing import NamedTuple

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from usage_advisor.sql.binding.queries import resolve_query
from usage_advisor.sql.binding.scope import Binding, Scope
from usage_advisor.sql.binding.trace import Nodes, Trace
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.problems import NotUnderstood, Problem
from usage_advisor.sql.quiet import quiet_sqlglot
from usage_advisor.sql.reads import Statement
from usage_advisor.sql.resolver import new_trace


class Bound(NamedTuple):
    source: exp.Expr | None  # the entry of FROM; None for an alias, or for what a star replaces or renames
    name: str  # lower-cased; `ANY` for a star's unknown columns


class Bindings:
    """It knows nodes by their ids, so it holds only for the very tree that was bound."""

    def __init__(self, nodes: Nodes, trace: Trace):
        self._nodes = nodes
        self.trace = trace  # for `describing`

    def column(self, node: exp.Expr) -> list[Bound]:
        """Every candidate."""
        return _bound(self._nodes.columns.get(id(node), []))

    def star(self, item: exp.Expr) -> list[Bound]:
        return _bound(self._nodes.stars.get(id(item), []))

    def tables(self, node: exp.Expr) -> tuple[str, ...]:
        """The full names that it may have. A CTE has none."""
        source = self._nodes.sources.get(id(node))
        return source.relation.tables if source and not self.cte(node) else ()

    def cte(self, node: exp.Expr) -> exp.CTE | None:
        source = self._nodes.sources.get(id(node))
        return self._nodes.ctes.get(source.relation) if source else None


@quiet_sqlglot()
def bind(tree: exp.Expr, statement: Statement, catalog: Catalog, dialect: Dialect) -> Bindings:
    """The statement gives only the session. Raises `NotUnderstood`."""
    trace = new_trace(statement, catalog, dialect)
    nodes = trace.nodes = Nodes()
    try:
        trace.result = trace.deliver(resolve_query(tree, Scope(trace)))
    except NotUnderstood:
        raise
    except Exception as error:  # sqlglot's trees take forms that no list foresees
        raise NotUnderstood(Problem.UNRESOLVED) from error
    return Bindings(nodes, trace)


def _bound(binding: Binding) -> list[Bound]:
    return [Bound(source.node if source else None, f.name) for source, f in binding]
