"""What is advised for the joins that people write."""

import pytest

from tests.marts.conftest import stocked

JOIN = "stg_orders o join stg_customers c on c.id = o.customer_id"
BY_TIER = f"select c.tier, sum(o.amount) as total from {JOIN} group by 1"
BY_REGION = f"select c.name, r.name as region, status from {JOIN} left join stg_regions r using (region_id)"
BY_PAYER = "select p.name, amount from stg_orders o left join stg_customers p on p.id = o.payer_id"
ORDERS = "promote-join:stg_orders"


def ref(name):
    return f"{{{{ ref('{name}') }}}}"


def check_moves(warehouse, *ids, reads):
    """After they are applied, every query gives its own answer from one table."""
    warehouse.apply(*ids)
    for lines in warehouse.rewrite(*ids), warehouse.rewrite():
        for sql, line in lines.items():
            assert line["sql"] and f"main.{reads}" in line["sql"], line
            assert "stg_" not in line["sql"] and " join " not in line["sql"]
            assert warehouse.answer(line["sql"]) == warehouse.answer(sql)
    assert not {*ids} & {*warehouse.advice().ids}


def test_one_mart_has_the_chains_and_roles_in_demand_and_no_others(warehouse):
    warehouse.ran(BY_TIER, BY_REGION, BY_PAYER)
    warehouse.ran(
        "select ordered_at from stg_orders o join stg_regions r on r.region_id = o.amount", by=["di"], days=1
    )
    advice = warehouse.advice()
    found = advice.of(ORDERS)
    assert (found["target"], found["related"]) == ("fct_orders", ["stg_customers", "stg_regions"])
    assert [(join["role"], join["parent"], join["columns"]) for join in found["mart"]["joins"]] == [
        ("customer", None, ["customer_name", "customer_tier", "customer_region_id", "has_customer"]),
        ("region", "customer", ["region_name"]),
        ("payer", None, ["payer_name"]),
    ]
    assert found["mart"]["columns"] == ["order_id", "customer_id", "payer_id", "amount", "status"]
    assert [(step["id"], step["joins_removed"]) for step in advice["plan"]] == [(ORDERS, 120)]
    assert advice["summary"]["joins"] == 121
    assert found["alternatives"] == [
        f"promote-model:stg_{name}" for name in ("customers", "orders", "regions")
    ]
    assert advice.of("promote-model:stg_orders")["alternatives"] == [ORDERS]


def test_the_mart_keeps_every_row_once_and_takes_the_queries(warehouse):
    warehouse.ran(BY_TIER, BY_REGION, BY_PAYER, "select ordered_at from stg_orders")
    check_moves(warehouse, ORDERS, reads="fct_orders")
    assert warehouse.answer("select order_id from fct_orders") == warehouse.answer(
        "select order_id from stg_orders"
    )


@pytest.mark.parametrize(
    "source",
    [
        "stg_orders, stg_customers where id = customer_id",
        "stg_customers c inner join stg_orders o on (o.customer_id = c.id)",
        "stg_orders, stg_customers where (id = customer_id and amount > 9) or (customer_id = id and id = 2)",
        "stg_orders join stg_customers on customer_id::varchar = id::varchar",
        "stg_orders join stg_customers on try_cast(customer_id as smallint) = id",
        "stg_customers right join stg_orders on id = customer_id",
        "(select customer_id as buyer, amount from stg_orders) o join everyone on buyer = id",
        "stg_orders join (select id as customer_id, tier from everyone where id < 4) c using (customer_id)",
    ],
)
def test_a_join_is_found_wherever_it_is_written(warehouse, source):
    ctes = "with everyone as (select * from stg_customers) " * ("everyone" in source)
    warehouse.ran(f"{ctes}select tier, amount from {source}")
    check_moves(warehouse, ORDERS, reads="fct_orders")


@pytest.mark.parametrize(
    "source",
    [
        "stg_orders o join stg_customers c on c.region_id = o.customer_id",
        "stg_orders o join stg_customers c on c.id = o.customer_id or c.id = o.payer_id",
        "stg_orders o join stg_customers c on c.id::boolean = o.customer_id::boolean",
        "stg_orders o join stg_customers c on c.id is not distinct from o.customer_id",
        "stg_customers c left join stg_orders o on c.id = o.customer_id",
        "stg_orders o full join stg_customers c on c.id = o.customer_id",
    ],
)
def test_no_mart_makes_a_join_that_could_repeat_or_add_rows(warehouse, source):
    warehouse.ran(f"select tier, amount from {source}")
    assert not warehouse.advice().rule("promote-join")


def test_names_say_whose_a_column_is_and_need_no_quotes(warehouse):
    warehouse.ran(
        "select stage, status, amount, tier from stg_scans join stg_orders using (order_id) "
        "left join stg_customers on id = payer_id"
    )
    joins = warehouse.advice().of("promote-join:stg_scans")["mart"]["joins"]
    assert {join["role"]: join["columns"] for join in joins} == {
        "orders": ["payer_id", "amount", "order_status", "has_order"],
        "payer": ["payer_tier"],
    }


def test_one_stray_inner_join_is_no_reason_to_change_a_built_mart(warehouse):
    warehouse.ran(BY_PAYER)
    warehouse.apply(ORDERS)
    warehouse.ran(stray := BY_PAYER.replace("left ", ""), by=["di"], days=1)
    assert ORDERS not in warehouse.advice().ids
    assert warehouse.answer(warehouse.rewrite(ORDERS)[stray]["sql"]) == warehouse.answer(stray)


def test_a_missing_key_test_is_named(tmp_path):
    warehouse = stocked(tmp_path, untested=["customers"])
    warehouse.ran(BY_TIER)
    advice = warehouse.advice()
    assert not advice.rule("promote-join")
    assert (
        "on `id`, which no test says is unique in `stg_customers`"
        in advice.of("promote-model:stg_orders")["notes"][0]
    )


@pytest.mark.parametrize(
    ("tested", "is_key"),
    [
        ("order_id || '-' || stage", True),
        ("(coalesce(cast(order_id as text), '(null)') || '|' || \"stage\"::varchar(9))", True),
        ("md5(concat(order_id, '-', stage))", True),
        ("order_id || '-' || stage || seen", False),
        ("nullif(order_id, stage)", False),
    ],
)
def test_a_key_may_be_tested_as_one_text(tmp_path, tested, is_key):
    warehouse = stocked(tmp_path, untested=["scans"])
    warehouse.shop.test("unique", "stg_scans", column_name=tested)
    warehouse.ran("select seen from stg_orders o join stg_scans using (order_id) where stage = status")
    assert (ORDERS in warehouse.advice().ids) == is_key


def test_a_key_that_follows_from_a_models_sql_needs_no_test(warehouse):
    warehouse.model("stg_counts", f"select order_id, count(*) as scans from {ref('stg_scans')} group by 1")
    warehouse.ran("select amount, scans from stg_orders left join stg_counts using (order_id)")
    check_moves(warehouse, ORDERS, reads="fct_orders")


def test_what_depends_on_who_asks_is_not_stored(warehouse):
    warehouse.model(
        "stg_customers", "select * from {{ source('raw', 'customers') }} where name <> current_user", "id"
    )
    warehouse.ran(BY_TIER)
    advice = warehouse.advice()
    assert not advice.rule("promote-join")
    assert not advice.of("promote-model:stg_customers")["can_apply"]


def with_marts(warehouse):
    warehouse.model(
        "fct_orders", f"select order_id, customer_id, amount as paid from {ref('stg_orders')}", "order_id"
    )
    warehouse.model(
        "dim_customers", f"select id as customer_id, tier from {ref('stg_customers')}", "customer_id"
    )


def test_the_mart_at_the_grain_is_extended(warehouse):
    with_marts(warehouse)
    warehouse.ran(BY_TIER, f"select status, tier from {JOIN}")
    found = warehouse.advice().of(ORDERS)
    assert (found["target"], found["related"]) == ("fct_orders", ["dim_customers"])
    assert found["columns"] == ["status", "customer_tier", "has_customer"]
    assert "extend-mart:stg_orders" in found["alternatives"]
    check_moves(warehouse, ORDERS, reads="fct_orders")


def test_a_mart_that_gains_joins_may_still_lose_the_columns_that_nobody_wants(warehouse):
    with_marts(warehouse)
    warehouse.ran(f"select status, tier from {JOIN}", "select order_id from fct_orders", days=120)
    advice = warehouse.advice()
    assert advice.of(ORDERS)["target"] == "fct_orders"
    assert advice.of("prune-columns:fct_orders")["columns"] == ["paid"]


def test_where_facts_and_dimensions_stay_apart_it_is_built_on_top_of_them(warehouse):
    with_marts(warehouse)
    warehouse.shop.configure('convention = "kimball"')
    warehouse.ran(BY_TIER)
    found = warehouse.advice().of(ORDERS)
    assert (found["mart"]["bases"], found["related"]) == (["fct_orders"], ["dim_customers"])
    check_moves(warehouse, ORDERS, reads=found["target"])


def test_a_mart_that_the_team_wrote_is_known_from_its_sql(warehouse):
    sql = f"""
        with orders as (select * from {ref("stg_orders")}),
        customers as (select id, tier as plan from {ref("stg_customers")}),
        scans as (select order_id, count(*) as scans from {ref("stg_scans")} group by 1),
        final as (
            select orders.*, customers.id as buyer_id, plan, scans.scans from orders
            left join customers on customers.id = orders.customer_id left join scans using (order_id)
        )
        select * from final"""
    warehouse.model("fct_orders", sql, "order_id")
    warehouse.ran(BY_TIER)
    assert not warehouse.advice().rule("promote-join")
    rewritten = warehouse.rewrite()[BY_TIER]["sql"]
    assert "o.buyer_id is not null" in rewritten
    assert warehouse.answer(rewritten) == warehouse.answer(BY_TIER)


@pytest.mark.parametrize(
    ("where", "coverage"), [("status is not null", 1), ("status = 'paid'", 1), ("amount > 0", 0), ("true", 0)]
)
def test_an_ask_counts_only_if_the_marts_filter_follows_from_its_own(warehouse, where, coverage):
    warehouse.model("fct_orders", f"select * from {ref('stg_orders')} where status is not null", "order_id")
    warehouse.ran(sql := f"select sum(amount) from stg_orders where {where}")
    assert warehouse.advice().of("use-mart:stg_orders")["impact"]["mart_coverage_after"] == coverage
    line = warehouse.rewrite("use-mart:stg_orders")[sql]
    assert line.get("reason") == (
        None if coverage else "`fct_orders` does not have all the rows that it reads"
    )


@pytest.mark.parametrize(("by", "where"), [("census", "true"), ("di", "status is null")])
def test_a_filtered_mart_is_no_home_for_other_rows(warehouse, by, where):
    warehouse.model(
        "open_orders", f"select order_id from {ref('stg_orders')} where status is not null", "order_id"
    )
    warehouse.ran("select * from open_orders", by=[by])
    warehouse.ran(f"select amount from stg_orders where {where}")
    assert "promote-model:stg_orders" in warehouse.advice().ids


def test_prejoin_uses_the_same_design(warehouse):
    with_marts(warehouse)
    warehouse.ran(
        sql := "select tier, sum(paid) from fct_orders join dim_customers using (customer_id) group by 1"
    )
    warehouse.apply("prejoin:fct_orders")
    rewritten = warehouse.rewrite("prejoin:fct_orders")[sql]["sql"]
    assert rewritten == "select tier, sum(paid) from main.mart_orders_wide where has_customer group by 1"
    assert warehouse.answer(rewritten) == warehouse.answer(sql)
    assert not warehouse.advice().rule("prejoin")


WINDOW = "row_number() over (partition by order_id order by seen desc)"
LATEST = [
    f"select order_id, stage from stg_scans qualify {WINDOW} = 1",
    f"select stage, count(*) as n from (select *, {WINDOW} as rn from stg_scans) s where rn = 1 group by 1",
    f"select * from (select *, {WINDOW} as rn from stg_scans) where rn = 1",
    "with s as (select distinct on (order_id) * from stg_scans "
    "order by order_id, seen desc) select seen from s",
]


def test_a_repeated_deduplication_becomes_a_mart(warehouse):
    warehouse.ran(*LATEST)
    check_moves(warehouse, "promote-latest:stg_scans", reads="dim_scans_latest")
    assert not any("over" in line["sql"] for line in warehouse.rewrite().values())


def test_the_latest_rows_can_be_looked_up(warehouse):
    ranked = f"(select *, {WINDOW} as rn from stg_scans) s"
    warehouse.ran(
        f"select amount, stage from stg_orders o left join {ranked} on s.order_id = o.order_id and rn = 1"
    )
    check_moves(warehouse, ORDERS, reads="fct_orders")


def test_filtering_before_a_deduplication_is_another_question(warehouse):
    warehouse.ran(LATEST[0])
    other = [LATEST[0].replace("qualify", "where stage <> 'sent' qualify"), LATEST[0].replace(" desc", "")]
    warehouse.ran(*other, by=["di"], days=1)
    lines = warehouse.rewrite("promote-latest:stg_scans")
    assert [bool(line["sql"]) for line in lines.values()] == [True, False, False]


@pytest.fixture
def channels(warehouse):
    for name, mark in ("web", "w"), ("shop", "s"), ("phone", "p"):
        rows = f"(values (1, 5, 'a'), (2, {len(name)}, null)) t ({mark}_id, {mark}_total, {mark}_note)"
        warehouse.table(f"{name}_sales", rows, f"{mark}_id")
    return warehouse


def test_like_tables_get_one_union(channels):
    web, shop, phone = (
        f"select '{n}' as via, {n[0]}_total from stg_{n}_sales" for n in ("web", "shop", "phone")
    )
    channels.ran(f"{web} union all {shop}", both := f"select sum(w_total) from ({web} union all {phone})")
    [found] = channels.advice().rule("promote-union")
    assert (found["target"], found["columns"]) == ("fct_all_sales", ["source_table", "id", "total"])
    check_moves(channels, found["id"], reads="fct_all_sales")
    assert "union" not in channels.rewrite()[both]["sql"]
    by_alias = (
        "select w_total as a, w_id as b from stg_web_sales where a > 3 "
        "union all select s_total as b, s_id as a from stg_shop_sales where a > 3"
    )
    channels.ran(by_alias)
    assert channels.answer(channels.rewrite()[by_alias]["sql"]) == channels.answer(by_alias)


def test_a_union_has_only_the_columns_that_its_branches_read(channels):
    stack = "select w_total from stg_web_sales union all select s_total from stg_shop_sales"
    channels.ran(f"select u.w_total, w_note from ({stack}) u join stg_web_sales w on w_id = u.w_total")
    [found] = channels.advice().rule("promote-union")
    assert found["columns"] == ["source_table", "id", "total"]


@pytest.mark.parametrize(
    "sql",
    [
        "select w_total from stg_web_sales union select s_total from stg_shop_sales",
        "select w_total from stg_web_sales union all select amount from stg_orders",
    ],
)
def test_a_distinct_union_and_unlike_tables_get_none(channels, sql):
    channels.ran(sql)
    assert not channels.advice().rule("promote-union")
