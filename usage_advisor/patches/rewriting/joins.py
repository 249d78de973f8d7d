"""From a fact and its joins to the flat mart."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sqlglot import exp

from usage_advisor.changes import Lookup, NewFlatMart
from usage_advisor.patches.edits.new_models import match_flags
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.query import Query, qualifier, require_flat
from usage_advisor.sql import names


class _Renamed(NamedTuple):
    column: exp.Column
    name: str  # in the mart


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
    _put_first(select, fact, joins)
    own = list(query.columns(select, fact))
    renamed = {id(column): _Renamed(column, column.name.lower()) for column in own}
    flags = []
    for join in list(joins):
        theirs = list(query.columns(select, join.this))
        candidates = [lookup for lookup in change.lookups if tables[lookup.model] == query.name_of(join.this)]
        lookup = _lookup_of(_pairs(join, set(map(id, own)), set(map(id, theirs))), candidates)
        join.pop()
        renamed |= {id(each.column): each for each in _taken_over(query, theirs, join, lookup)}
        flags += [] if join.side else [match_flags(change)[lookup]]
    _rename(query, renamed.values(), fact, change)
    for flag in flags:
        select.where(exp.column(names.new(flag, query.dialect)), copy=False)
    query.retarget(fact, target)
    return True


def _put_first(select: exp.Select, fact: exp.Table, joins: list[exp.Join]) -> None:
    """Makes `from dimension join fact` into `from fact join dimension`."""
    for join in joins:
        if join.method or join.kind not in ("", "INNER", "OUTER") or join.side not in ("", "LEFT"):
            raise Declined("it has a right, full or cross join")
    first = select.args["from_"].this
    if first is not fact:
        if joins[0].this is not fact or joins[0].side:
            raise Declined("the fact is not what it selects from")
        select.args["from_"].set("this", fact)
        joins[0].set("this", first)


def _lookup_of(pairs: set[tuple[str, str] | None], candidates: list[Lookup]) -> Lookup:
    for lookup in candidates:
        if set(lookup.on) == pairs:
            return lookup
    raise Declined("it has a join that the mart does not")


def _taken_over(
    query: Query, columns: list[exp.Column], join: exp.Join, lookup: Lookup
) -> Iterator[_Renamed]:
    """The columns of a removed join's table that the rest of the query names."""
    merged = {name.name.lower() for name in join.args.get("using") or []}
    for column in columns:
        name = column.name.lower()
        if column.root() is query.tree:
            is_the_facts = name in merged and not column.table
            yield _Renamed(
                column, name if is_the_facts else _name_in_mart(name, lookup, is_inner=not join.side)
            )


def _rename(query: Query, renamed: Iterable[_Renamed], fact: exp.Table, change: NewFlatMart) -> None:
    available = {*change.columns, *(new for lookup in change.lookups for _, new in lookup.columns)}
    for column, name in renamed:
        if column.root() is not query.tree:  # it went with its join
            continue
        if name not in available:
            raise Declined(f"the mart lacks `{name}`")
        written = column.this if column.name.lower() == name else names.new(name, query.dialect)
        query.replace(column, exp.column(written, qualifier(fact) if fact.alias or column.table else None))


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
