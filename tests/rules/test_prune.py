"""The prune rules beyond the cuts themselves, which tests/safety covers."""

from datetime import timedelta

import pytest

from connectors.catalog import Table
from tests.kit import LAST_DAY, Advice, advisor, with_users
from usage_advisor.history.store import writing
from usage_advisor.places import STORE


@pytest.fixture
def shop(shop):
    with_users(shop).ran("select spare from {dim_users}")
    shop.model(
        "rpt_plans",
        "select plan, count(*) as n, sum(1) as a, sum(2) as b, sum(3) as c, "
        "sum(4) as d from {stg_users} group by 1",
    )
    return shop


ALL = "select plan, n, a, b, c, d from {rpt_plans}"


@pytest.mark.parametrize(
    ("how", "why"),
    [
        ({"sql": ALL, "days": 2, "by": ["flo", "gus"]}, "only 4 times"),
        ({"sql": ALL, "by": "flo"}, "Only flo"),
        ({"sql": ALL, "days": [110], "by": "flo"}, "the last one ran on 2026-03-12"),
        ({"sql": "select * from {rpt_plans}", "by": "hightouch"}, "keeps 5 of the 6 columns"),
    ],
)
def test_barely_used(shop, how, why):
    shop.ran(**how)
    found = shop.advice().of("barely-used:rpt_plans")
    assert why in found["why"]
    assert found["title"].startswith(("Ask flo", "Ask hightouch"))


@pytest.mark.parametrize("by", [["flo", "gus"], "tableau", "hightouch"])
def test_steady_use_is_not_bare(shop, by):
    shop.ran(ALL, by=by)
    assert not shop.advice().rule("barely-used")


def test_build_less_often_and_a_cut_share_one_saving(shop):
    shop.built("rpt_plans", times=24, seconds=60)
    shop.ran("select plan, n, a from {rpt_plans}", days=range(0, 120, 7))
    advice = shop.advice()
    # 720 builds a month at 0.2 dollars. Some goes with the columns, and 23/24 of the rest with the schedule.
    cut = advice.of("prune-columns:rpt_plans")["impact"]["monthly_savings"]
    slowed = advice.of("build-less-often:rpt_plans")["impact"]["monthly_savings"]
    assert 0 < cut < 144
    assert slowed == pytest.approx((144 - cut) * 23 / 24, abs=0.01)
    assert advice["summary"]["monthly_savings"] == pytest.approx(cut + slowed)


def test_a_slower_schedule_names_whom_to_ask_and_a_way_to_stay_fresh(shop):
    shop.built("rpt_plans", seconds=600)
    shop.ran(ALL, by="flo", days=[3, 40])
    ask, view = shop.advice().of("build-less-often:rpt_plans")["notes"]
    assert (ask, view[:22]) == (
        "First check that data built weekly will do for flo.",
        "If not, make it a view",
    )


@pytest.mark.parametrize(
    ("sql", "how"),
    [
        ("select plan from {stg_users} where spare = current_date", "as a view"),
        ("select plan, current_timestamp as built_at from {stg_users} where is_test", "daily"),
    ],
)
def test_a_table_of_todays_rows_becomes_a_view_and_is_not_slowed(shop, sql, how):
    shop.model("rpt_today", sql)
    shop.built("rpt_today", times=6, seconds=60)
    shop.ran("select * from {rpt_today}", by="flo", days=9)
    assert shop.advice().of("build-less-often:rpt_today")["title"] == f"Build `rpt_today` {how}"


def test_only_those_who_read_it_are_asked(shop):
    shop.ran(ALL, by="flo", days=1)
    shop.ran(ALL, by="gus", days=1, execution_status="FAIL")
    assert shop.advice().of("barely-used:rpt_plans")["title"].startswith("Ask flo whether")


def test_a_table_that_feeds_a_busy_one_keeps_its_schedule(shop):
    shop.built("rpt_plans", times=24, seconds=60)
    shop.model("rpt_busy", "select * from {rpt_plans}")
    shop.ran("select * from {rpt_busy}")
    assert not shop.advice().rule("build-less-often")


def orphans(shop):
    catalog = shop.write_columns({"db.marts.old_users": "id", "db.team.notes": "id"})
    return shop.advice("--catalog", catalog).rule("drop-orphan")


def test_drop_orphan(shop):
    (found,) = orphans(shop)
    assert (found["model"], found["can_apply"]) == ("db.marts.old_users", False)
    assert found["statement"].splitlines()[-1].startswith("DROP TABLE IF EXISTS")


@pytest.mark.parametrize(("days_after_the_log", "is_advised"), [(1, True), (2, False)])
def test_a_table_of_unknown_age_may_be_newer_than_the_log(shop, days_after_the_log, is_advised):
    shop.write_project()
    advisor("import", shop.write_log())
    table = Table("db.marts.old_users", {}, listed_on=LAST_DAY + timedelta(days_after_the_log))
    with writing(shop.folder / STORE) as store:
        store.save_catalog({table.name: table})
    assert bool(Advice(advisor("recommend", "--format", "json").json).rule("drop-orphan")) == is_advised


@pytest.mark.parametrize(
    "sql",
    [
        "select count(*) from db.marts.old_users",
        "insert into db.marts.old_users values (1)",
        "select id from old_users where where",
        "create view db.team.v as select id from db.marts.old_users",
    ],
)
def test_a_table_that_is_read_written_or_mentioned_is_no_orphan(shop, sql):
    shop.ran(sql, by="flo", days=[20])
    assert not orphans(shop)


@pytest.mark.parametrize(("test", "is_cut"), [("unique", False), ("not_null", True)])
def test_a_key_whose_test_is_disabled_is_kept(shop, test, is_cut):
    shop.source("things", "a b")
    shop.model("fct_things", "select a, b from {things}")
    shop.ran("select b from {fct_things}", days=9)
    entry = {"resource_type": "test", "attached_node": "model.shop.fct_things", "column_name": "a"}
    shop.manifest["disabled"] = {"test.shop.t": [{**entry, "test_metadata": {"name": test}}]}
    assert ("fct_things.a" in shop.advice().cuts) == is_cut
