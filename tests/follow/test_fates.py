"""What becomes of an item, over several runs of `weekly`."""

import pytest

from tests.follow.conftest import day
from tests.kit import TEAM, advisor

RETIRE, PRUNE, PROMOTE = "retire-model:rpt_old", "prune-columns:dim_users", "promote-model:stg_visits"


def fates(news):
    return [(closed.id, closed.fate) for closed in news.closed]


def test_a_quiet_week_has_no_news(team):
    assert team.news(7) is None
    news = team.news(0)
    assert not (news.new or news.growing or news.closed or news.savings)


def test_a_cut_is_done_although_another_column_of_the_model_is_held(team):
    team.built("dim_users", days=range(7, 170))
    team.week(7)
    team.model("dim_users", "select user_id, email, plan as fresh from {stg_users}")
    team.built("dim_users", days=range(7))
    report = team.week(0)
    assert [held.columns for held in report.advice.held if held.model == "dim_users"] == [["fresh"]]
    assert fates(report.since_last_week) == [(PRUNE, "done")]
    assert [item.id for item in report.since_last_week.resolved] == [PRUNE]


def test_a_cut_is_withdrawn_with_the_names_of_its_new_readers(team):
    team.ran("select plan from {rpt_old}", days=3)
    team.week(7)
    news = team.news(0)
    assert fates(news) == [(RETIRE, "withdrawn")] and not news.resolved
    assert "read by ana, bo, cy, di and ed" in news.closed[0].detail


def test_a_cut_is_withdrawn_with_what_now_holds_it(team):
    team.week(7)
    team.entries["rpt_old"]["access"] = "public"
    (closed,) = team.news(0).closed
    assert closed.fate == "withdrawn" and closed.detail.startswith("It is held") and "public" in closed.detail


def test_each_column_has_its_own_fate(team):
    team.model("dim_users", "select user_id, email, spare, plan, is_test from {stg_users}")
    team.ran("select plan from {dim_users}", by="zoe", days=2)
    team.week(7)
    team.model("dim_users", "select user_id, email, plan, is_test from {stg_users}")
    report = team.week(0)
    assert {closed.title: closed.fate for closed in report.since_last_week.closed} == {
        "Drop `spare` from `dim_users`": "done",
        "Drop `plan` from `dim_users`": "withdrawn",
    }
    assert [item.columns for item in report.advice.recommendations if item.id == PRUNE] == [["is_test"]]


def test_a_dismissal_is_told_once_and_may_still_be_done(team):
    team.week(14)
    advisor("dismiss", RETIRE, "--reason", "The auditors want it")
    news = team.news(7)
    assert fates(news) == [(RETIRE, "dismissed")] and "auditors" in news.closed[0].detail
    team.remove("rpt_old")
    assert fates(team.news(0)) == [(RETIRE, "done")]


def test_a_chain_that_is_removed_is_one_piece_of_news(team):
    for name in ("rpt_a", "rpt_b"):
        team.model(name, "select plan from {rpt_old}")
    (group,) = team.week(7).advice.groups
    for name in ("rpt_a", "rpt_b", "rpt_old"):
        team.remove(name)
    news = team.news(0)
    assert fates(news) == [(group.id, "done")] and len(news.resolved) == 3


def test_a_model_that_joins_anothers_cut_is_not_withdrawn(team):
    team.week(7)
    team.model("rpt_older", "select plan from {rpt_old}")
    assert not team.news(0).closed


def test_a_cut_grows_with_before_and_after(team):
    team.week(7)
    team.model("dim_users", "select user_id, email, spare, plan from {stg_users}")
    (growth,) = team.news(0).growth
    assert (growth.id, growth.unit, growth.before, growth.after) == (PRUNE, "columns", 1, 2)


def test_the_saving_is_measured_beside_the_promise_for_some_weeks(team):
    team.built("rpt_old", days=range(52, 170), seconds=900)  # a credit a day, at $3
    team.week(56)
    team.remove("rpt_old")
    (first,) = team.news(49).savings
    assert (first.promised, first.measured) == (90, None) and "cannot be measured yet" in first.detail
    for ago in (42, 21):
        news = team.news(ago)
        assert [(s.promised, s.measured, s.done_on) for s in news.savings] == [(90, 90, day(49))]
        assert not news.closed
    assert not team.news(0).savings


def test_a_model_that_production_still_builds_has_saved_nothing(team):
    team.built("rpt_old", seconds=900)
    team.week(14)
    team.remove("rpt_old")
    team.week(7)
    (saving,) = team.news(0).savings
    assert saving.measured == 0 and "no saving" in saving.detail


def test_a_pruned_model_saves_what_its_builds_no_longer_cost(team):
    team.built("dim_users", days=range(10, 170), seconds=900)
    team.week(14)
    team.model("dim_users", "select user_id, email from {stg_users}")
    team.built("dim_users", days=range(10), seconds=600)
    team.week(7)
    assert [saving.measured for saving in team.news(0).savings] == [30]


def with_visits(team, by=TEAM, days=range(10, 170)):
    team.source("visits", "id page")
    team.model("stg_visits", "select id as visit_id, page from {visits}", key="visit_id")
    team.ran("select visit_id, page from {stg_visits}", by=by, days=days)


def test_a_promotion_grows_with_its_asks(team):
    with_visits(team, days=range(0, 170, 5))
    team.ran("select page from {stg_visits}", by=[f"new{n}" for n in range(9)], days=6)
    team.week(7)
    (growth,) = team.news(0).growth
    assert growth.id == PROMOTE and growth.before == 30 and growth.after == 48


def test_after_a_promotion_under_another_name_it_says_who_has_moved(team):
    with_visits(team)
    team.ran("select visit_id, page from {stg_visits}", by=("di", "ed"), days=range(7, 10))
    team.ran("select visit_id, page from {stg_visits}", by="ed", days=7)
    team.week(21)
    team.model("fct_page_hits", "select visit_id, page from {stg_visits}", key="visit_id")
    team.ran("select visit_id, page from {fct_page_hits}", by=("ana", "bo", "di", "stranger"), days=10)
    news = team.news(14)
    assert (PROMOTE, "done") in fates(news) and news.adoption[0].detail.startswith("Nobody has moved yet")
    team.week(7)
    (adoption,) = team.news(0).adoption
    assert (adoption.target, adoption.moved, adoption.not_moved) == (
        "fct_page_hits",
        ["ana", "bo", "di"],
        ["ed"],
    )
    assert (adoption.asks_on_model, adoption.asks_on_target) == (7, 28)


def test_a_promotion_that_nobody_wants_any_more_is_not_done(team):
    with_visits(team, days=range(92, 170))
    team.week(21)
    assert (PROMOTE, "withdrawn") in fates(team.news(0))


def test_a_week_that_kept_only_its_advice_is_compared_with(team):
    with_visits(team)
    path = team.folder / f".advisor/usage-weekly/{day(14)}.json"
    advice = team.week(14).advice
    path.write_text(advice.model_dump_json())
    (target,) = {item.target for item in advice.recommendations if item.id == PROMOTE}
    team.remove("rpt_old")
    team.model(target, "select visit_id, page from {stg_visits}", key="visit_id")
    assert {(RETIRE, "done"), (PROMOTE, "done")} <= set(fates(team.news(0)))


def test_a_load_that_has_stopped_is_done_and_measured(team):
    team.source("clicks", "id")
    team.ran("insert into {clicks} select 1", by="fivetran", days=range(42, 170), seconds=900)
    team.week(21)
    assert ("stop-loading:raw.clicks", "done") in fates(team.news(7))
    assert [saving.measured > 0 for saving in team.news(0).savings] == [True]


def test_a_schedule_that_was_halved_is_done(team):
    team.ran("copy into {users} from @landing", by="fivetran")
    team.built("dim_users", seconds=300)
    team.built("dim_users", days=range(14, 170), seconds=300)
    assert "build-less-often:dim_users" in [each.id for each in team.week(14).advice.recommendations]
    assert ("build-less-often:dim_users", "done") in fates(team.news(0))


def test_a_table_that_was_made_incremental_is_done_whatever_it_saved(team):
    team.source("events", "event_id received_at")
    team.model("fct_events", "select event_id, received_at from {events}")
    team.built("fct_events", seconds=600)
    team.ran("select event_id, received_at from {fct_events}", by="flo")
    team.week(7)
    team.entries["fct_events"]["config"]["materialized"] = "incremental"
    assert ("make-incremental:fct_events", "done") in fates(team.news(0))


@pytest.mark.parametrize(("is_rebuilt", "fate"), [(True, "done"), (False, "withdrawn")])
def test_a_stale_table_is_done_once_it_is_built_and_not_when_its_source_stops_too(team, is_rebuilt, fate):
    team.model("rpt_emails", "select email from {stg_users}")
    for name in ("rpt_old", "rpt_emails"):
        team.built(name)
    team.ran("copy into {users} from @landing", by="fivetran", days=range(14, 170))
    team.built("dim_users", days=[*range(3 if is_rebuilt else 0), *range(40, 170)])
    team.week(14)
    assert ("stale-model:dim_users", fate) in fates(team.news(0))
