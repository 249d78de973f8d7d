"""The select items, CTEs and joins that could go without a change to any row, once nothing refers to them."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from usage_advisor.sql.binding.conditions import operands
from usage_advisor.sql.binding.expressions import Value
from usage_advisor.sql.binding.relations import Field, Relation
from usage_advisor.sql.binding.scope import Binding, Source
from usage_advisor.sql.binding.trace import Resolved, Trace
from usage_advisor.sql.reads import NO_COLUMNS, Columns

Bound = Mapping[int, Binding]  # by the id of a column's node

_EPHEMERAL_MODEL = "__dbt__cte__"
_OPAQUE = (exp.Pivot, exp.MatchRecognize, exp.DynamicIdentifier, exp.Connect)


def optional_nodes(tree: exp.Expr, trace: Trace, bound: Bound) -> Iterator[tuple[exp.Expr, Columns]]:
    """Each with the columns that must be unique in their table, if it is a join that needs any to be."""
    yield from ((cte, NO_COLUMNS) for cte in tree.find_all(exp.CTE) if not _is_inlined(cte))
    for select in trace.resolved:
        if _is_inlined(select.node.find_ancestor(exp.CTE)):
            continue
        if _shows_its_items(select.node):
            yield from ((item, NO_COLUMNS) for item in _loose_items(select))
        for source in select.sources[1:]:
            if join := _left_join_of(source):
                key = _key_to_check(source.relation, set(_matched(join, source, bound)), trace)
                yield from [] if key is None else [(join, key)]


def is_opaque(node: exp.Expr) -> bool:
    """It takes columns by position or wholesale, so that nothing in its query can be shown to be unneeded."""
    if isinstance(node, exp.TableAlias):
        return bool(node.columns) and not isinstance(node.parent, exp.Unnest | exp.Lateral | exp.Values)
    if isinstance(node, exp.Join):
        return node.method == "NATURAL"
    if isinstance(node, exp.Table):
        return "*" in node.name
    return isinstance(node, _OPAQUE) or (isinstance(node, exp.With) and bool(node.args.get("recursive")))


def only_passes_on(star: exp.Expr, tree: exp.Expr) -> bool:
    """Whether a star's select would do as well with fewer columns."""
    select = star.parent
    if not isinstance(select, exp.Select) or any(map(select.args.get, ("group", "order", "distinct"))):
        return False
    return select is tree or _shows_its_items(select)


def _left_join_of(source: Source) -> exp.Join | None:
    join = source.node.parent if source.node else None
    if not isinstance(join, exp.Join) or join.side != "LEFT" or join.kind not in ("", "OUTER"):
        return None
    return None if join.method or isinstance(join.this, exp.Lateral) else join


def _key_to_check(relation: Relation, matched: set[Field], trace: Trace) -> Columns | None:
    """None if a join on these fields may repeat rows; empty if it cannot, by the way they are made."""
    if relation.key and matched.issuperset(relation.key):
        return NO_COLUMNS
    is_inlined = any(not matched.isdisjoint(cte.fields) for cte in trace.inlined)
    if relation.is_regrained or relation.joined or is_inlined or not relation.base:
        return None
    return (
        NO_COLUMNS.union(*(f.origins for f in matched if len(f.origins) == 1 and not f.is_narrowed)) or None
    )


def _matched(join: exp.Join, source: Source, bound: Bound) -> Iterator[Field]:
    """The fields of the joined table that must equal something of the row on the left."""

    def reads_it(side: exp.Expr) -> bool:
        return any(each is source for node in side.walk() for each, _ in bound.get(id(node), ()))

    for name in join.args.get("using") or ():
        yield from source.relation.named(name.name.lower())
    for test in operands(join.args["on"], exp.And) if join.args.get("on") else ():
        own = (
            list(filter(reads_it, (test.left.unnest(), test.right.unnest()))) if type(test) is exp.EQ else []
        )
        if len(own) == 1 and len(binding := bound.get(id(own[0]), [])) == 1:
            yield from (f for _, f in binding if f.name == own[0].name.lower())


def _is_inlined(cte: exp.Expr | None) -> bool:
    """It stands in an ephemeral model's file."""
    while cte and not cte.alias.lower().startswith(_EPHEMERAL_MODEL):
        cte = cte.find_ancestor(exp.CTE)
    return cte is not None


def _shows_its_items(select: exp.Select) -> bool:
    """Its readers take its columns by name, and its own rows do not depend on which there are."""
    around, order = select.parent, select.args.get("order")
    if select.args.get("distinct") or select.args.get("kind"):
        return False
    if order and any(key.name.lower() == "all" or not key.find(exp.Column) for key in order.expressions):
        return False
    if isinstance(around, exp.Subquery):
        return isinstance(around.parent, exp.From | exp.Join) and around.arg_key == "this"
    return isinstance(around, exp.CTE)


def _loose_items(select: Resolved) -> list[exp.Expr]:
    """One item must stay, and a column of the first table is the least in the way."""
    is_grouped = bool(select.node.args.get("group"))
    loose = [
        (node, value)
        for node, value in select.items.values()
        if value.is_aggregate == is_grouped and not value.makes_rows
    ]
    if len(loose) < len(select.node.expressions):
        return [node for node, _ in loose]
    kept, _ = max(loose, key=lambda item: _is_of_first_table(item[0], item[1], select))
    return [node for node, _ in loose if node is not kept]


def _is_of_first_table(item: exp.Expr, value: Value, select: Resolved) -> bool:
    return any(source in select.sources[:1] for source, _ in value.bindings.get(id(item.unalias()), ()))
