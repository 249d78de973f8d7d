"""Which select item puts out each column of a query, and from where a star takes it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from sqlglot import Dialect, exp

from connectors.names import table_name
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.rendering import UNKNOWN, Rendering
from usage_advisor.sql.bindings import bind
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.describing.parts import Parts
from usage_advisor.sql.problems import NotUnderstood
from usage_advisor.sql.reads import Statement


@dataclass(frozen=True, eq=False)
class Output:
    name: str | None  # None stands for any number of columns that are not known
    stored: str = ""
    item: exp.Expr | None = None
    via: "Input | None" = None  # for a star, the input and its column
    of: "Output | None" = None


@dataclass(frozen=True, eq=False)
class Input:
    """Something in a select's FROM."""

    alias: str
    node: exp.Expr
    query: exp.Query | None  # if it is a CTE or a subquery

    @property
    def is_plain(self) -> bool:
        """Whether it shows the columns of its table or query as they are."""
        cte = self.query and self.query.find_ancestor(exp.CTE)
        return not (
            self.node.args.get("pivots")
            or self.node.alias_column_names
            or (cte and cte.this.unnest() is self.query and (cte.alias_column_names or _is_recursive(cte)))
        )

    def qualifier(self, rendering: Rendering) -> exp.Identifier | None:
        """Its alias, or the name of its CTE, as written. A bare `ref()` has no name to rely on."""
        alias = self.node.args.get("alias")
        name = alias.this if alias else self.node.this if self.query else None
        if not isinstance(name, exp.Identifier):
            return None
        return exp.to_identifier(rendering.tokens[rendering.token_of(name)].text, quoted=name.quoted)


class Outputs:
    def __init__(self, rendering: Rendering, columns_of: Callable[[exp.Table], list[Output]]) -> None:
        self.rendering, self._columns_of = rendering, columns_of
        self._inputs: dict[int, list[Input]] = {}
        self._readers: dict[int, list[tuple[exp.Select, Input]]] = defaultdict(list)
        self._outputs: dict[int, list[Output]] = {}
        self._positions: dict[int, dict[Output, int]] = {}
        statement, dialect = Statement(rendering.sql, is_model=True), Dialect.get_or_raise(rendering.dialect)
        try:
            self._bindings = bind(rendering.tree, statement, catalog_for(rendering, columns_of), dialect)
        except NotUnderstood as error:
            raise Declined("its SQL cannot be followed") from error
        for select in rendering.tree.find_all(exp.Select):
            self._inputs[id(select)] = [self._input(node) for node in _from_entries(select)]
            for source in self.inputs(select):
                self._readers[id(source.query)].append((select, source))

    def _input(self, node: exp.Expr) -> Input:
        cte = self._bindings.cte(node)
        query = (cte.this if cte else node).unnest() if cte or isinstance(node, exp.Subquery) else None
        if isinstance(query, exp.Table):
            raise Declined("it has joins in brackets")
        return Input(node.alias_or_name, node, query if isinstance(query, exp.Query) else None)

    def parts(self) -> Parts:
        trace = self._bindings.trace
        assert trace.result
        return Parts(self.rendering.tree, trace, trace.result, trace.lineage(trace.result))

    def sources_of(self, select: exp.Select, column: exp.Column) -> list[Input]:
        """Those of a select's inputs that are known to have the column that it names."""
        bound = [candidate.source for candidate in self._bindings.column(column)]
        return [
            source
            for source in self.inputs(select)
            if any(source.node is node for node in bound)
            and any(output.name == column.name for output in self.offered(source))
        ]

    def inputs(self, select: exp.Select) -> list[Input]:
        return self._inputs.get(id(select), [])

    def readers(self, query: exp.Query) -> list[tuple[exp.Select, Input]]:
        return self._readers[id(query)]

    def behind_star(self, select: exp.Select) -> exp.Select | None:
        """The `final` of `select * from final`, unless something else reads it too."""
        if not is_lone_star(select):
            return None
        [source] = self.inputs(select)
        inner = source.query
        if isinstance(inner, exp.Select) and source.is_plain and len(self.readers(inner)) == 1:
            return inner
        return None

    def of(self, query: exp.Query) -> list[Output]:
        select = branches(query)[0]
        if id(select) not in self._outputs:
            self._outputs[id(select)] = [
                out for item in select.expressions for out in self._expand(select, item)
            ]
        by_name = any(union.args.get("by_name") for union in unions_above(select))
        outputs = self._outputs[id(select)]
        return [*outputs, Output(None)] if by_name and query is not select else outputs

    def offered(self, source: Input) -> list[Output]:
        if source.is_plain and source.query:
            return self.of(source.query)
        if source.is_plain and isinstance(source.node, exp.Table):
            return self._columns_of(source.node)
        return [Output(None)]

    def position(self, select: exp.Select, output: Output) -> int:
        """Counted from 0. To be asked only where SQL relies on it."""
        if id(select) not in self._positions:
            outputs, positions = self.of(select), {}
            for position, out in enumerate([] if select.is_star and merged_columns(select) else outputs):
                positions[out] = position
                if out.name is None:
                    break
            self._positions[id(select)] = positions
        if output not in self._positions[id(select)]:
            raise Declined(
                "it refers to columns by position, after a star or macro whose columns are not known"
            )
        return self._positions[id(select)][output]

    def _expand(self, select: exp.Select, item: exp.Expr) -> list[Output]:
        if star_of(item) is None:
            return [_output_of(item)]
        bound = self._bindings.star(item)
        if not bound or any(join.method for join in select.args.get("joins", [])):  # natural joins reorder
            return [Output(None, item=item)]
        sources = {id(source.node): source for source in self.inputs(select)}
        offered = {key: {out.name: out for out in self.offered(source)} for key, source in sources.items()}
        outputs = []
        for node, name in bound:
            column = offered.get(id(node), {}).get(name or None, Output(None))
            outputs.append(replace(column, item=item, via=sources.get(id(node)), of=column))
        return outputs


def _output_of(item: exp.Expr) -> Output:
    if (
        item.alias_or_name == UNKNOWN
        or item.find(exp.Columns)
        or (isinstance(item, exp.Dot) and item.is_star)
    ):
        return Output(None, item=item)
    name = item.args.get("alias") or (item.this if isinstance(item, exp.Column) else None)
    if isinstance(name, exp.Identifier):
        return Output(name.name, name.meta.get("stored", name.name), item)
    return Output("", item=item)


def catalog_for(rendering: Rendering, columns_of: Callable[[exp.Table], list[Output]]) -> Catalog:
    """The tables that it reads, where all their columns are known."""
    tables = {}
    for table in rendering.tree.find_all(exp.Table):
        names = [column.name or "" for column in columns_of(table)]
        if all(names):
            tables[table_name(table.catalog, table.db, table.name)] = dict.fromkeys(names, "")
    return Catalog(tables)


def star_of(item: exp.Expr) -> exp.Star | None:
    star = item.this if isinstance(item, exp.Column) else item
    return star if isinstance(star, exp.Star) else None


def is_lone_star(select: exp.Select) -> bool:
    clauses = {key for key, value in select.args.items() if value} - {"with_"}
    return clauses == {"expressions", "from_"} and select.expressions == [exp.Star()]


def merged_columns(select: exp.Select) -> set[str]:
    """Those that `using` makes into one."""
    return {name.name for join in select.args.get("joins", []) for name in join.args.get("using") or []}


def branches(query: exp.Expr) -> list[exp.Select]:
    """The selects whose rows a query returns."""
    found, pending = [], [query]
    while pending:
        node = pending.pop().unnest()
        if isinstance(node, exp.SetOperation):
            pending += [node.right, node.left]
        elif isinstance(node, exp.Select):
            found.append(node)
        else:
            raise Declined("a part of its SQL is no select")
    return found


def unions_above(select: exp.Select) -> list[exp.SetOperation]:
    """The set operations of which a select is a branch, the outermost last."""
    unions, node = [], select.parent
    while isinstance(node, exp.SetOperation | exp.Subquery):
        unions += [node] if isinstance(node, exp.SetOperation) else []
        node = node.parent
    return unions


def own_nodes(query: exp.Query) -> Iterator[exp.Expr]:
    """All that can refer to a select's inputs: not its CTEs, nor the subqueries in its FROM."""
    return query.walk(
        prune=lambda node: (
            isinstance(node, exp.With)
            or (
                isinstance(node, exp.Subquery)
                and isinstance(node.parent, exp.From)
                and node.parent.parent is query
            )
        )
    )


def ordinals(query: exp.Query) -> list[exp.Literal]:
    """The numbers by which `group by`, `order by` and the like refer to a query's own outputs."""
    lists = (exp.Group, exp.Order, exp.Distinct, exp.Cluster, exp.Ordered, exp.Tuple, exp.Paren)
    groupings = (exp.Rollup, exp.Cube, exp.GroupingSets)
    found = []
    for key in ("group", "order", "distinct", "cluster", "sort", "distribute"):
        if clause := query.args.get(key):
            for node in clause.walk(prune=lambda node: not isinstance(node, lists + groupings)):
                if isinstance(node, exp.Column) and node.name == UNKNOWN:
                    raise Declined("it groups or sorts by a macro whose output is unknown")
                if isinstance(node, exp.Literal) and node.is_int:
                    found.append(node)
    return found


def _from_entries(select: exp.Select) -> list[exp.Expr]:
    return [clause.this for clause in (select.args.get("from_"), *select.args.get("joins", [])) if clause]


def _is_recursive(cte: exp.CTE) -> bool:
    return any(table.name == cte.alias and not table.db for table in cte.find_all(exp.Table))
