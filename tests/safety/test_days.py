"""Every day: what a history must show before it supports a cut, each rule with its near miss."""

from datetime import timedelta

import pytest

from tests.kit import LAST_DAY, Shop, dbt_comment, with_users

SPARE = "dim_users.spare"
LOOKER = """\n-- Looker Query Context '{"user_id":7}'"""


def shop_on(folder, days):
    return with_users(Shop(folder, days=days))


def codes(advice):
    return [(doubt["code"], doubt["effect"]) for doubt in advice["doubts"]]


def test_days_with_only_machinery_are_no_history(tmp_path):
    shop = shop_on(tmp_path, 20)
    shop.built("dim_users", days=120)
    shop.ran("select count(*) from {dim_users}", by="metaplane_user", days=120)
    shop.ran("alter session set timezone = 'UTC'", days=120)
    advice = shop.advice()
    assert (advice.cuts, advice["trust"]["history_days"]) == (set(), 20)
    assert advice.doubts["short-history:log"]["frees"] == 1


def test_weekends_are_no_gaps(tmp_path):
    workdays = [ago for ago in range(150) if (LAST_DAY - timedelta(ago)).weekday() < 5]
    assert shop_on(tmp_path, workdays).advice().sure_cuts == {SPARE}


@pytest.mark.parametrize(("outside", "is_held"), [(range(5, 25), True), (range(5, 20), False)])
def test_a_history_must_take_in_a_months_end(tmp_path, outside, is_held):
    days = [ago for ago in range(90) if ((LAST_DAY - timedelta(ago)).day in outside) == is_held]
    advice = shop_on(tmp_path, days).advice()
    assert ("no-month-end:log" in advice.doubts, SPARE in advice.held) == (is_held, is_held)


@pytest.mark.parametrize(
    ("lag", "doubts"), [(7, []), (8, [("lagging-log", "provisional")]), (36, [("old-log", "holds")])]
)
def test_a_log_that_ends_before_the_manifest(tmp_path, lag, doubts):
    advice = shop_on(tmp_path, range(lag, lag + 120)).advice()
    assert codes(advice) == doubts
    assert len(advice["trust"]["warnings"]) == len(doubts)


@pytest.mark.parametrize(("start", "doubts"), [(30, [("gap", "provisional")]), (130, [])])
def test_a_gap_matters_until_a_whole_quarter_follows_it(tmp_path, start, doubts):
    days = [ago for ago in range(160) if ago not in range(start, start + 6)]
    assert codes(shop_on(tmp_path, days).advice()) == doubts


@pytest.mark.parametrize(
    ("days", "is_absent"), [(range(15), True), (range(100, 120), True), (range(80), False), ([3, 40], False)]
)
def test_a_tool_that_shows_in_only_a_part_of_the_log(tmp_path, days, is_absent):
    shop = shop_on(tmp_path, 120)
    shop.ran("select email from {dim_users} where user_id = 1" + LOOKER, by="looker", days=days)
    assert ("absent-readers:looker" in shop.advice().doubts) == is_absent


def test_a_new_colleague_is_no_missing_group(tmp_path):
    shop = shop_on(tmp_path, 120)
    shop.ran("select email from {dim_users} where user_id = 1", by="flo", days=10)
    assert shop.advice().sure_cuts == {SPARE}


@pytest.mark.parametrize(("compiled_at", "is_held"), [("00:30", True), ("01:30", False)])
def test_a_build_that_is_newer_than_the_manifest_by_hours(tmp_path, compiled_at, is_held):
    shop = shop_on(tmp_path, 120)
    shop.manifest["metadata"]["generated_at"] = f"{LAST_DAY}T{compiled_at}:00Z"
    shop.model("fct_child", "select user_id from {dim_users}")
    shop.ran("select user_id from {fct_child}")
    shop.built("fct_child", days=range(1, 120))
    shop.built("fct_child", "select user_id from {dim_users} where spare > 0", days=1)
    assert (SPARE in shop.advice().held) == is_held


def test_a_dev_copy_of_a_model_is_no_mismatch(tmp_path):
    shop = shop_on(tmp_path, 120)
    shop.model("fct_idle", "select plan from {stg_users}")
    shop.built("fct_idle")
    copy = "create table db.sandbox.fct_idle as select plan from {stg_users}"
    shop.ran(copy + dbt_comment("model.shop.fct_idle"), by="ana", days=[119])
    shop.ran("select plan from db.sandbox.fct_idle", days=range(0, 120, 10))
    assert shop.advice().sure_cuts == {SPARE, "fct_idle"}


@pytest.mark.parametrize(("days", "is_absent"), [(20, True), (80, False)])
def test_a_log_that_has_only_one_persons_queries_for_most_of_its_span(shop, days, is_absent):
    with_users(shop).rows.clear()
    shop.ran("select user_id from {dim_users}", by="flo")
    shop.ran("select email from {dim_users}", days=days)
    assert ("absent-readers:people" in shop.advice().doubts) == is_absent


@pytest.mark.parametrize(
    ("missing", "months", "is_sure"),
    [
        ((1, 2), range(13), False),
        ((15,), range(13), False),
        ((30, 31), range(13), False),
        ((1, 2), [4, 5], True),
    ],
)
def test_a_log_that_lacks_the_same_days_of_every_month(tmp_path, missing, months, is_sure):
    dates = {ago: LAST_DAY - timedelta(ago) for ago in range(120)}
    days = [ago for ago, day in dates.items() if not (day.day in missing and day.month in months)]
    shop = shop_on(tmp_path, days)
    assert codes(shop.advice()) == ([] if is_sure else [("monthly-gap", "provisional")])
