"""Joins that give wrong numbers."""

from collections import defaultdict
from collections.abc import Iterator

from usage_advisor.analysis.demand import Demand, Query
from usage_advisor.analysis.grain import Pairs, validity_columns
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.warehouse import Warehouse
from usage_advisor.rules import prose
from usage_advisor.rules.finding import Finding, rule


@rule
def history_join(warehouse: Warehouse, liveness: Liveness) -> Iterator[Finding]:
    """Add a validity condition to joins with a snapshot or SCD2 table.

    Fires when a query joins a table of versions without using any of its validity columns, and not
    on the key of a version. Each row of the other table is then counted once for each version.

    Ignore it if the query is meant to list every version.
    """
    queries: dict[Model, dict[Query, Model]] = defaultdict(dict)
    for (left, right), joins in warehouse.row_joins.items():
        for side, (history, other) in enumerate(((left, right), (right, left))):
            validity = set(validity_columns(history))
            for on, demand in joins.items() if validity else ():
                columns = {pair[side] for pair in on}
                if "dbt_scd_id" not in columns and not warehouse.grain.is_unique(history, columns):
                    unchecked = (
                        q
                        for q in demand.queries
                        if not any((history.table, c) in q.reads.columns for c in validity)
                    )
                    queries[history].update(dict.fromkeys(unchecked, other))
    for history, others in sorted(queries.items()):
        if demand := Demand(others):
            validity_names = validity_columns(history)
            yield Finding(
                model=history.name,
                title=f"Add a validity condition where {prose.who(demand)} join `{history.name}`",
                why=f"It was joined {prose.how_often(demand)} with no condition on "
                f"{prose.names(validity_names)}, so rows count once for each version.",
                score=15 + demand.breadth / 2,
                confidence="high" if demand.days > 1 else "medium",
                demand=demand,
                columns=validity_names,
                related=sorted({other.name for other in others.values()}),
            )


@rule
def inconsistent_join(warehouse: Warehouse, liveness: Liveness) -> Iterator[Finding]:
    """Agree on how two models are joined.

    Fires when some people, on two or more days, join two models on other columns than the usual
    join does, or on columns that are a key of neither. A second role for the same key (an order's
    buyer and its seller), and the usual join with an extra condition, are not odd.

    Ignore it if the odd join is a deliberate match on, say, an e-mail address.
    """
    grain = warehouse.grain
    merged: dict[tuple[Model, Model], dict[Pairs, Demand]] = defaultdict(dict)
    for (left, right), joins in sorted(
        warehouse.row_joins.items(), key=lambda pair: -max(d.asks for d in pair[1].values())
    ):
        if (right, left) in merged:
            merged[right, left] |= {
                tuple(sorted((b, a) for a, b in on)): demand for on, demand in joins.items()
            }
        else:
            merged[left, right] |= joins
    for (left, right), joins in sorted(merged.items()):
        if left is right or validity_columns(left) or validity_columns(right):
            continue
        keyed = [
            on
            for on in joins
            if grain.is_unique(left, (a for a, _ in on)) or grain.is_unique(right, (b for _, b in on))
        ]
        usual = max(keyed or joins, key=lambda on: (joins[on].breadth, joins[on].asks))
        has_keys = bool(grain.key(left) and grain.key(right))
        odd = [
            on
            for on, demand in joins.items()
            if demand.days >= 2
            and (
                (has_keys and on not in keyed)
                or (_differs(on, usual, keyed) and not demand.people >= joins[usual].people)
            )
        ]
        if odd:
            demand = Demand(query for on in odd for query in joins[on].queries)
            is_usual_known = usual not in odd
            yield Finding(
                model=left.name,
                detail=right.name,
                title=f"Join `{left.name}` to `{right.name}` on "
                f"{_equated(usual) if is_usual_known else 'a key'}",
                why=f"{prose.who(demand)} joined them on {_equated(odd[0])} {prose.how_often(demand)}"
                + (
                    f", where {prose.crowd(joins[usual])} used {_equated(usual)}."
                    if is_usual_known
                    else ", which is a key of neither."
                ),
                score=10 + demand.breadth / 2,
                confidence="medium",
                demand=demand,
                columns=sorted({column for on in odd for column, _ in on}),
                related=[right.name],
                notes=[f"Also on {_equated(on)}, by {prose.who(joins[on])}." for on in odd[1:5]],
            )


def _differs(on: Pairs, usual: Pairs, keyed: list[Pairs]) -> bool:
    is_other_role = on in keyed and any({p[side] for p in on} == {p[side] for p in usual} for side in (0, 1))
    return not set(on) >= set(usual) and not is_other_role


def _equated(on: Pairs) -> str:
    return prose.listed(f"`{a}`" if a == b else f"`{a} = {b}`" for a, b in on)
