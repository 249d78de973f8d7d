"""From a fact and its joins to the flat mart."""

from collections.abc import Mapping

from sqlglot import exp

from usage_advisor.changes import Lookup, NewFlatMart
from usage_advisor.patches.edits.new_models import match_flags
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.query import Query, qualifier, require_flat
from usage_advisor.sql import names


def unjoin(query: Query, change: NewFlatMart, tables: Mapping[str, str | None], target: exp.Table) -> None:
    """`tables` has each model's table."""
    joined = [
        _unjoin(query, select, fact, change, tables, target)
        for select, fact in query.instances(tables[change.fact])
    ]
    if not any(joined):
        raise Declined("it makes none of the mart's joins")


def _unjoin(
    query: Query,
    select: exp.Select,
    fact: exp.Table,
    change: NewFlatMart,
    tables: Mapping[str, str | None],
    target: exp.Table,
) -> bool:
    joins: list[exp.Join] = select.args.get("joins") or []
    if not joins:
        return False
    require_flat(select)
    if any(
        join.method or join.kind not in ("", "INNER", "OUTER") or join.side not in ("", "LEFT")
        for join in joins
    ):
        raise Declined("it has a right, full or cross join")
    first = select.args["from_"].this
    if first is not fact:  # `from dimension join fact`
        if joins[0].this is not fact or joins[0].side:
            raise Declined("the fact is not what it selects from")
        select.args["from_"].set("this", fact)
        joins[0].set("this", first)

    spelled = {id(column): (column, column.name.lower()) for column in query.columns(select, fact)}
    own, flags, moved, conditions = set(spelled), match_flags(change), {}, []
    for join in list(joins):
        table = join.this
        candidates = [lookup for lookup in change.lookups if tables[lookup.model] == query.name_of(table)]
        theirs = list(query.columns(select, table)) if candidates else []
        pairs = _pairs(join, own, {id(column) for column in theirs})
        if not (lookup := next((lookup for lookup in candidates if set(lookup.on) == pairs), None)):
            raise Declined("it has a join that the mart does not")
        join.pop()
        merged = {name.name.lower() for name in join.args.get("using") or []}
        for column in theirs:
            if column.root() is query.tree and (column.table or column.name.lower() not in merged):
                moved[id(column)] = column, _name_in_mart(column.name.lower(), lookup, is_inner=not join.side)
        conditions += [] if join.side else [flags[lookup]]

    available = {*change.columns, *(new for lookup in change.lookups for _, new in lookup.columns)}
    for column, name in (spelled | moved).values():
        if column.root() is query.tree:
            if name not in available:
                raise Declined(f"the mart lacks `{name}`")
            same = column.name.lower() == name
            prefix = qualifier(fact) if fact.alias or column.table else None
            query.replace(column, exp.column(column.this if same else names.new(name, query.dialect), prefix))
    for flag in conditions:
        select.where(exp.column(names.new(flag, query.dialect)), copy=False)
    query.retarget(fact, target)
    return True


def _pairs(join: exp.Join, own: set[int], theirs: set[int]) -> set[tuple[str, str] | None]:
    """The fact's and the other table's columns that a join equates; None stands for any other condition."""
    if using := join.args.get("using"):
        return {(name.name.lower(), name.name.lower()) for name in using}
    condition = join.args["on"].unnest() if join.args.get("on") else exp.true()
    pairs: set[tuple[str, str] | None] = set()
    for test in condition.flatten() if isinstance(condition, exp.And) else [condition]:
        sides = sorted(test.iter_expressions(), key=lambda side: id(side) in theirs)
        is_pair = isinstance(test, exp.EQ) and id(sides[0]) in own and id(sides[1]) in theirs
        pairs.add((sides[0].name.lower(), sides[1].name.lower()) if is_pair else None)
    return pairs


def _name_in_mart(name: str, lookup: Lookup, *, is_inner: bool) -> str:
    """After an inner join, the key is the fact's too."""
    known = {theirs: own for own, theirs in lookup.on if is_inner} | dict(lookup.columns)
    if name not in known:
        raise Declined(f"the mart lacks `{name}`")
    return known[name]
