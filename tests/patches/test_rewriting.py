"""Each rewritten query is run, on the mart that `apply` wrote, beside its original."""

import pytest
from sqlglot import exp

from tests.patches.shop import Shop
from tests.patches.test_drop_columns import sql
from usage_advisor.changes import AddCalculation, Lookup, NewFlatMart, NewMart, NewRollup
from usage_advisor.patches.rewriting.moves import Move, rewrite
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.reads import Statement

KEPT = ("order_id", "user_id", "amount")
BY_USER = Lookup("stg_users", (("user_id", "user_id"),), (("region", "region"), ("name", "user_name")))
MEASURES = (("n", "COUNT(*)"), ("total", "SUM(amount)"), ("amounts", "COUNT(amount)"), ("top", "MAX(amount)"))
SIZE = "case when amount > 6 then 'big' else 'small' end"
JOIN = "stg_orders o join stg_users u on u.user_id = o.user_id"

# For each change: the queries that move, and those that must not.
CASES = {
    "new mart": (
        NewMart("new", "stg_orders", (), KEPT),
        [
            "select stg_orders.amount from main.stg_orders where order_id > 1",
            "with o as (select * from stg_orders) select name, amount from o join stg_users using (user_id)",
            "select a.amount, count(*) from stg_orders a, stg_orders b group by 1",
        ],
        [
            "select * from stg_orders",
            "select amount from stg_orders where note = 'a'",
            "select 1 from stg_users",
        ],
    ),
    "flat mart": (
        NewFlatMart("new", "stg_orders", (), KEPT, (BY_USER,)),
        [
            f"select u.region, sum(o.amount) as amount from {JOIN} where o.order_id > 1 or true group by 1",
            "select name, order_id from stg_orders left join stg_users using (user_id) order by name",
            "select u.user_id, name from stg_users u join stg_orders on (stg_orders.user_id = u.user_id)",
        ],
        [
            "select name, amount from stg_users left join stg_orders using (user_id)",
            "select u.user_id from stg_orders o left join stg_users u on u.user_id = o.user_id",
            f"select name from {JOIN} and u.region = 'EU'",
            f"select email from {JOIN}",
            f"select * from {JOIN}",
            "select name from stg_orders o join stg_users u on u.user_id = o.order_id",
        ],
    ),
    "rollup": (
        NewRollup(
            "new", "stg_orders", (("day", "DATE_TRUNC('DAY', ordered_on)"), ("status", "status")), MEASURES
        ),
        [
            "select date_trunc('month', o.ordered_on) as m, count(*) as n, avg(amount) as a "
            "from stg_orders o group by 1",
            "select date_trunc('day', ordered_on) as day, max(amount) as top from stg_orders group by day",
            "select status, sum(amount) as amount from stg_orders "
            "where ordered_on >= '2026-02-01' group by status",
            "select count(*) as n from stg_orders where status = 'none'",
        ],
        [
            "select count(distinct amount) from stg_orders",
            "select status from stg_orders",
            "select min(amount) from stg_orders",
            "select count(*) from stg_orders where ordered_on > '2026-01-01'",
            "select note, count(*) from stg_orders group by 1",
            "select date_trunc('month', ordered_on) as day, count(*) from stg_orders group by day",
        ],
    ),
    "calculation": (
        AddCalculation("mart", "size", SIZE),
        [
            f"select {SIZE} as size, count(*) as n from mart group by 1",
            "select CASE WHEN (m.Amount > 6) THEN 'big' ELSE 'small' END as kind from mart m",
        ],
        [
            f"select {SIZE} from stg_users left join mart using (user_id)",
            f"select {SIZE} from mart group by amount",
            f"select {SIZE.replace('big', 'BIG')} from mart",
        ],
    ),
}


def moved(shop, query, move):
    catalog = Catalog({name: dict.fromkeys(table.columns, "") for name, table in shop.project.tables.items()})
    return rewrite(Statement(query, "memory", "main"), move, catalog, "duckdb")


def result(shop, query):
    relation = shop.db.sql(query)
    return relation.columns, sorted(relation.fetchall(), key=repr)


def tables(shop):
    return {name: node.table for name, node in shop.project.nodes.items()}


@pytest.mark.parametrize("case", CASES)
def test_a_query_moves_only_if_it_returns_the_same(tmp_path, case):
    change, movable, fixed = CASES[case]
    shop = Shop(tmp_path, mart=sql("select user_id, amount from ORDERS"))
    shop.apply(change)
    model, target = ("mart", "mart") if case == "calculation" else ("stg_orders", "new")
    shop.build(target)
    move = Move(
        model, exp.to_table(f"memory.main.{target}"), tables(shop), change, {name: name for name in KEPT}
    )
    for query in movable:
        rewritten = moved(shop, query, move)
        assert rewritten and ("CASE" not in rewritten if model == "mart" else "main.new" in rewritten), query
        assert result(shop, rewritten) == result(shop, query), rewritten
    assert [moved(shop, query, move) for query in fixed] == [None] * len(fixed)


def test_an_existing_mart_may_have_other_names_and_more_columns(tmp_path):
    shop = Shop(tmp_path, mart=sql("select user_id, amount as paid, 'x' as name from ORDERS"))
    columns = {"user_id": "user_id", "amount": "paid"}
    move = Move("stg_orders", exp.to_table("memory.main.mart"), tables(shop), None, columns, ("name",))
    query = "select amount from stg_orders where amount > 5 order by amount"
    assert result(shop, moved(shop, query, move)) == result(shop, query)
    assert moved(shop, "select name from stg_orders join stg_users using (user_id)", move) is None
