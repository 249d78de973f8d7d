"""Advice agrees with other advice, and with readers whom demand does not count."""

import pytest

from tests.kit import with_users


@pytest.fixture
def shop(shop):
    with_users(shop).model("dim_plans", "select user_id, plan from {stg_users}")
    return shop


def about(shop, model):
    return {r["rule"]: r for r in shop.advice()["recommendations"] if r["model"] == model}


@pytest.mark.parametrize("sql", ["select plan frm {dim_plans} x y (", "select plan from db.live.plans"])
def test_a_model_read_by_unresolved_queries_or_as_a_clone_is_not_called_little_used(shop, sql):
    shop.ran("create table db.live.plans clone {dim_plans}", by="ops", days=[100])
    shop.built("dim_plans", times=3)
    shop.ran("select user_id, plan from {dim_plans}", by="ana", days=2)
    assert about(shop, "dim_plans").keys() == {"build-less-often", "passthrough-mart"}
    shop.ran(sql)
    assert about(shop, "dim_plans") == {}


def test_one_old_copy_is_barely_a_use_but_a_view_is_one(shop):
    shop.ran("create table db.team.mine as select user_id, plan from {dim_plans}", by="ana", days=[110])
    assert "ana" in about(shop, "dim_plans")["barely-used"]["title"]
    shop.ran("create view db.team.v as select plan from {dim_plans}", by="ana", days=[110])
    assert about(shop, "dim_plans") == {}


def test_a_column_last_read_before_the_window_is_asked_about_and_not_cut(shop):
    shop.ran("select spare from {dim_users}", by="flo", days=[100])
    (finding,) = about(shop, "dim_users").values()
    assert (finding["rule"], finding["columns"], "flo" in finding["title"]) == (
        "barely-used",
        ["spare"],
        True,
    )
    shop.ran("select * from {dim_users}", by="flo", days=[3])
    assert about(shop, "dim_users") == {}


def test_readers_are_sent_to_a_mart_that_stays_or_told_that_it_is_to_go(shop):
    shop.model("int_kinds", "select plan from {stg_users} group by 1")
    shop.model("dim_a", "select plan from {int_kinds}")
    shop.ran("select plan from {int_kinds}", by="ana")
    finding = about(shop, "int_kinds")["exposed-intermediate"]
    assert finding["target"] == "dim_a"
    assert "retire-model:dim_a" in finding["notes"][0]
    shop.model("dim_b", "select plan from {int_kinds}")
    shop.ran("select plan from {dim_b}")
    assert about(shop, "int_kinds")["exposed-intermediate"]["target"] == "dim_b"


def test_a_join_that_counts_versions_twice_is_warned_of_and_not_offered(shop):
    config = {"materialized": "snapshot"}
    shop.model(
        "history", "select * from {stg_users}", resource_type="snapshot", config=config, compiled_code=None
    )
    shop.ran("select u.email, h.plan from {dim_users} u join {history} h on h.user_id = u.user_id")
    assert about(shop, "history").keys() == {"history-join"}


def test_two_new_marts_never_share_a_name(shop):
    shop.source("leads", "id email")
    shop.model("stg_leads", "select id, email from {leads}", key="id")
    shop.model("base_leads", "select id, email from {leads}", key="id")
    for name in ("leads", "stg_leads", "base_leads"):
        shop.ran(f"select email from {{{name}}}")
    targets = {r["model"]: r["target"] for r in shop.advice().rule("promote-model")}
    assert targets == {"base_leads": "dim_leads", "stg_leads": "dim_leads_detail"}


def test_a_table_that_a_quarterly_job_adds_rows_to_is_no_orphan(shop):
    catalog = shop.write_columns({"db.marts.filings": "a", "db.marts.forgotten": "a"})
    shop.ran("insert into db.marts.filings values (1)", by="svc_finance", days=[60])
    assert [r["model"] for r in shop.advice("--catalog", catalog).rule("drop-orphan")] == [
        "db.marts.forgotten"
    ]


def test_a_star_is_no_filter(shop):
    shop.model("fct_signups", "select user_id, plan, is_test from {stg_users}")
    shop.ran("select user_id, plan from {fct_signups} where not is_test")
    shop.ran("select * from {fct_signups} where plan = 'a'", by="flo", days=9)
    assert "flo" in about(shop, "fct_signups")["missing-filter"]["why"]
