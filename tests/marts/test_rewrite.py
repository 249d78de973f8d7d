"""Each rewritten query is run beside its original, on the mart that `apply` wrote."""

import json

import pytest
import yaml

from tests.kit import advisor
from tests.marts.conftest import stocked
from tests.marts.test_design import JOIN, ORDERS, ref
from tests.marts.warehouse import measure
from usage_advisor import api

LEFT = "stg_orders o left join stg_customers c on c.id = o.customer_id"
DEMAND = f"select o.order_id, o.amount, o.status, o.payer_id, c.* from {JOIN}"
PAYER = "stg_customers p on p.id = o.payer_id"

JOINS_LEFT = {
    # An inner join drops the rows whose key is null or unmatched.
    f"select count(*) from {JOIN}": 0,
    f"select c.id, o.customer_id from {LEFT}": 0,
    f"select order_id from {JOIN} where c.id > 1": 0,
    f"select order_id from {JOIN} and (tier = 'gold' or id = 2) where (select true) and amount > 10": 0,
    # A left join's other conditions blank its columns, and drop no row.
    f"select order_id, c.name, c.id from {LEFT} and c.tier = 'gold' and o.amount > 10": 0,
    f"select order_id, coalesce(tier, '-') from {LEFT} where c.id is null or tier is null": 0,
    "select amount, tier from stg_orders left join (select * from stg_customers "
    "where id > 1) c on id = customer_id": 0,
    "select order_id, name from stg_orders left join stg_customers "
    "on (id = customer_id and amount > 20) or id = customer_id": 0,
    # Two aliases of one table are two rows.
    f"select c.name, p.name from {JOIN} join {PAYER}": 1,
    f"select c.name, b.amount from {JOIN} join stg_orders b on b.customer_id = c.id": 1,
    # A dimension's rows are not the mart's.
    "select c.name, count(order_id) from stg_customers c "
    "left join stg_orders on customer_id = id group by 1": 1,
    f"select c.name, amount from {JOIN.replace('join', 'right join')}": 1,
    f"select c.name, amount from {JOIN.replace('join', 'full join')}": 1,
    "select s.stage, c.name from stg_scans s left join stg_orders o using (order_id) "
    "left join stg_customers c on c.id = o.customer_id": 1,
    # A right join is a left one turned round. Beside a full join, the other lookups still move.
    "select c.*, amount from stg_customers c right join stg_orders on customer_id = id and tier = 'gold'": 0,
    f"select stage, name from {LEFT} full join stg_scans s on s.order_id = o.order_id": 1,
    f"select stage, name from {JOIN} full join stg_scans s on s.order_id = o.order_id": 2,
    "select stage, name from stg_scans s full join stg_orders o on s.order_id = o.order_id "
    "join stg_customers on id = customer_id": 1,
    f"select c.id, name as who, sum(amount) filter (where tier > '') as n from {JOIN} group by 1, who": 0,
    # Names shift.
    f"select c.*, amount * 2, (c.name) from {JOIN}": 0,
    f"select struct_pack(c.name) as person, c.NAME, AMOUNT from {JOIN}": 0,
    f"select x.name from (select (c.name) from {JOIN}) x": 0,
    f"select upper(c.name) as customer_name, count(*) from {JOIN} group by customer_name": 0,
    "select name, amount from stg_orders join stg_scans using (order_id), stg_regions "
    "where stage = 'sent'": 2,
    f"select order_id from {JOIN} where amount >= (select avg(amount) from stg_orders o "
    "where o.customer_id = c.id)": 0,
    f"select amount from {JOIN} where exists (select * from stg_regions "
    "where region_id = c.region_id and tier > '')": 0,
}
REASONS = {
    "select * from stg_orders": "`fct_orders` lacks `ordered_at`",
    "select count(*) from stg_customers": "it reads nothing that these marts replace",
    "select o "
    "from stg_orders o": "it reads a table by position, as whole rows, as a sample, or by uncertain names",
    f"select c.name from {JOIN} union all select '' order by c.name": "it sorts a union by `name`",
    f"select ?, name from {LEFT} and tier = ? where name > ''": "its `?` parameters would come in another",
    f"select name, sum(amount) from {JOIN} group by c.id": "it selects `name` without grouping by it",
    "create table copy as select amount from stg_orders": "it is not a single SELECT",
    "select amount from stg_orders where (": "it is not understood",
}


@pytest.fixture(scope="module")
def applied(tmp_path_factory):
    warehouse = stocked(tmp_path_factory.mktemp("applied"))
    warehouse.ran(DEMAND)
    before = warehouse.rewrite()
    warehouse.apply(ORDERS)
    warehouse.ran(*JOINS_LEFT, *REASONS, by=["di"], days=1)
    lines = warehouse.rewrite(ORDERS)
    assert lines[DEMAND] == before[DEMAND]
    return warehouse, lines


@pytest.mark.parametrize("sql", JOINS_LEFT)
def test_a_query_keeps_its_answer_and_its_names(applied, sql):
    warehouse, lines = applied
    assert lines[sql]["uses"] == [ORDERS]
    assert warehouse.answer(lines[sql]["sql"]) == warehouse.answer(sql)
    assert measure(lines[sql]["sql"])[0] == JOINS_LEFT[sql]


@pytest.mark.parametrize("sql", REASONS)
def test_one_that_cannot_move_says_why(applied, sql):
    line = applied[1][sql]
    assert (line["sql"], line["uses"]) == (None, [])
    assert line["reason"].startswith(REASONS[sql])


def test_each_run_of_a_shape_keeps_its_own_values(warehouse):
    queries = [f"select amount from {JOIN} where tier = '{tier}'" for tier in ("gold", "free")]
    warehouse.ran(*queries)
    assert [line["sql"] for line in warehouse.rewrite().values()] == [
        f"select o.amount from main.fct_orders as o where o.tier = '{tier}'" for tier in ("gold", "free")
    ]
    first = next(api.rewrite(ORDERS, log=warehouse.folder / "log.jsonl", dbt=warehouse.folder))
    assert (first.query_id, first.uses, first.reason) == ("q0", [ORDERS], None)


@pytest.mark.parametrize(
    ("staging", "schema", "marts", "expected"),
    [
        (None, "prod", "marts", "prod_marts."),
        ("staging", "prod_staging", None, "prod."),
        ("staging", "staging", "marts", "marts."),
        ("staging", "staging", None, ""),
    ],
)
def test_a_projects_first_mart_is_sought_where_dbt_will_build_it(shop, staging, schema, marts, expected):
    shop.source("orders", "id amount")
    shop.model("stg_orders", "select * from {orders}", "id", {"schema": staging}, schema=schema)
    shop.ran("select amount from {stg_orders}")
    shop.write_project()
    (shop.folder / "dbt_project.yml").write_text(
        yaml.dump({"models": {"shop": {"marts": {"+schema": marts}}}})
    )
    result = advisor("rewrite", "--dbt", shop.folder, "--log", shop.write_log())
    assert (
        json.loads(result.out.splitlines()[-1])["sql"].replace("db.", "").endswith(f" {expected}fct_orders")
    )


def test_conditions_keep_their_order(warehouse):
    warehouse.ran(sql := f"select 1 from {JOIN} and tier = ? where amount > ? and status = ?")
    assert warehouse.rewrite()[sql]["sql"].endswith("o.tier = ? and o.amount > ? and o.status = ?")


def test_a_wrong_id_and_a_missing_log_are_explained(warehouse):
    warehouse.ran(DEMAND)
    result = warehouse.run("rewrite", "promote-join:stg_order")
    assert (result.status, result.out) == (2, "")
    assert f"Did you mean `{ORDERS}`?" in " ".join(result.err.split())
    assert "pass --log" in advisor("rewrite", "--dbt", warehouse.folder).err


def test_the_stores_advice_moves_its_own_queries_or_those_of_a_file(warehouse):
    warehouse.ran(DEMAND, "select name from stg_regions")
    expected = warehouse.rewrite(ORDERS)[DEMAND]["sql"]
    folder = warehouse.folder
    options = "--dbt", folder, "--store", folder / "store.duckdb"
    assert advisor("import", folder / "log.jsonl", *options).status == 0
    line = advisor("rewrite", ORDERS, *options).json
    assert line == {"query_id": None, "sql": expected, "uses": [ORDERS], "original": DEMAND}
    (folder / "mine.csv").write_text("query_text\nselect amount from db.main.stg_orders\n")
    line = advisor("rewrite", ORDERS, *options, "--log", folder / "mine.csv").json
    assert line["sql"] == "select amount from db.main.fct_orders"
    assert advisor("digest", "--out", folder / "digest", *options).status == 0
    assert (
        advisor("rewrite", "--dbt", folder, "--digest", folder / "digest", "--log", folder / "mine.csv").json
        == line
    )


def check(warehouse, id, movable, fixed):
    warehouse.ran(*movable, *fixed, by=["di"], days=1)
    lines = warehouse.rewrite(id)
    for sql in movable:
        assert lines[sql]["sql"], lines[sql]
        assert warehouse.answer(lines[sql]["sql"]) == warehouse.answer(sql)
    assert [lines[sql]["sql"] for sql in fixed] == [None] * len(fixed)


def test_a_rollup_answers_only_what_it_can_reproduce(warehouse):
    warehouse.model("fct_orders", f"select * from {ref('stg_orders')}", "order_id")
    measures = "count(*) as n, sum(amount) as total, count(amount) as amounts, max(amount) as top"
    groups = "date_trunc('day', ordered_at) as day, status"
    daily = f"select {groups}, {measures} from {ref('fct_orders')} group by 1, 2"
    warehouse.model("agg_orders", daily)
    movable = [
        "select date_trunc('month', o.ordered_at) as m, count(*) as n, avg(amount) "
        "from fct_orders o group by 1",
        "select status, count(*) from fct_orders group by all",
        "select ordered_at::date, max(amount) as top from fct_orders group by 1 order by top",
        "select status, sum(amount) as amount from fct_orders "
        "where ordered_at >= '2026-02-01' group by status",
        "select count(*) as n from fct_orders where status = 'none' and ordered_at < current_date - 7",
    ]
    fixed = [
        "select count(distinct amount) from fct_orders",
        "select status from fct_orders",
        "select max(amount, 2) from fct_orders",
        "select count(*) from fct_orders using sample 3",
        "select min(amount) from fct_orders",
        "select count(*) from fct_orders where ordered_at <= '2026-02-01'",
        "select count(*) from fct_orders where ordered_at >= '2026-02-01 12:00'",
        "select count(*) from fct_orders where ordered_at >= now() - interval 7 day",
        "select payer_id, count(*) from fct_orders group by 1",
        "select date_trunc('month', ordered_at) as day, count(*) from fct_orders group by day",
    ]
    check(warehouse, "add-rollup:fct_orders", movable, fixed)


def test_a_calculation_gives_way_to_its_column(warehouse):
    size = "case when amount > 30 then 'big' else 'small' end"
    warehouse.model(
        "fct_orders", f"select order_id, customer_id, amount from {ref('stg_orders')}", "order_id"
    )
    movable = [
        f"select {size} as size, count(*) as n from fct_orders group by 1",
        f"select {size} as size from fct_orders",
    ]
    fixed = [
        f"select {size} from stg_customers left join fct_orders on id = customer_id",
        f"select {size} from fct_orders group by amount",
        f"select {size.replace('big', 'BIG')} from fct_orders",
    ]
    warehouse.ran(*movable)
    before = warehouse.rewrite(id := "promote-calculation:fct_orders.size")
    warehouse.apply(id)
    assert warehouse.rewrite(id) == before
    check(warehouse, id, movable, fixed)
