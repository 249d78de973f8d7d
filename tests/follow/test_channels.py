"""A Slack channel for each owner, with the real client against a loopback stub."""

import json

import pytest

REFUSAL = (200, '{"ok": false, "error": "not_in_channel"}')


@pytest.fixture(autouse=True)
def owned(team, slack, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-SECRET")
    monkeypatch.setenv("SLACK_API_URL", slack.url)
    team.entries["rpt_old"]["meta"] = {"owner": "Finance"}
    team.entries["dim_users"]["meta"] = {"owner": "@acme/growth"}
    for name in ("rpt_old", "dim_users"):
        team.built(name, seconds=900)
    team.configure('[slack.owners]\nfinance = "#money"\ngrowth = "#growth"\nnobody = "#void"\n')


def posts(slack):
    """By channel, since the last call."""
    bodies = [body for method, body in slack.received if method == "chat.postMessage"]
    slack.received.clear()
    found = {json.loads(body)["channel"]: body for body in bodies}
    assert len(found) == len(bodies)
    return found


def test_each_gets_only_their_own_items_once_a_week(team, slack):
    assert "#void: Nothing was posted" in team.command("weekly", ago=1).err
    assert {method for method, _ in slack.received} == {"chat.postMessage"}  # the report has everyone's
    sent = posts(slack)
    assert sent.keys() == {"#money", "#growth"}
    assert "rpt_old" in sent["#money"] and "dim_users" not in sent["#money"]
    assert "dim_users" in sent["#growth"] and "rpt_old" not in sent["#growth"]
    assert team.command("weekly").status == 0 and not posts(slack)


def test_a_failure_neither_repeats_nor_loses_anothers_post(team, slack):
    slack.refusals = [REFUSAL]
    failed = team.command("weekly", ago=1)
    assert failed.status == 3 and "#money: Slack refused (not_in_channel)" in failed.err
    assert posts(slack).keys() == {"#growth"}
    assert team.command("weekly").status == 0
    assert posts(slack).keys() == {"#money"}


def test_a_channel_that_missed_a_week_hears_its_news_later(team, slack):
    team.week(14)
    team.remove("rpt_old")
    slack.refusals = [REFUSAL]
    assert team.command("weekly", ago=7).status == 3
    slack.received.clear()
    team.week(0)
    sent = posts(slack)
    assert "Retire `rpt_old`" in sent["#money"] and "rpt_old" not in sent["#growth"]


def test_owners_share_a_channel_and_the_main_one_gets_no_second_post(team, slack):
    team.configure('[slack]\nchannel = "#all"\nowners = {finance = "#us", growth = "US", "*" = "all"}\n')
    team.week(0)
    sent = posts(slack)
    assert sent.keys() == {"#all", "#us"} and "rpt_old" in sent["#us"] and "dim_users" in sent["#us"]


def test_a_webhook_cannot_reach_an_owners_channel(team, slack, monkeypatch):
    monkeypatch.delenv("SLACK_BOT_TOKEN")
    monkeypatch.setenv("SLACK_WEBHOOK_URL", slack.webhook)
    assert "needs SLACK_BOT_TOKEN" in team.command("weekly").err
    assert len(slack.received) == 1


def test_pseudonyms_hide_an_owner_who_still_gets_their_items(team, slack):
    team.command("weekly", "--pseudonyms")
    sent = posts(slack)
    assert "rpt_old" in sent["#money"] and "dim_users" not in sent["#money"]
    assert "owner 1" in sent["#money"] and "Finance" not in sent["#money"]
    assert "@acme/growth" in sent["#growth"]
    assert "rpt_old" in team.command("recommend", "--pseudonyms", "--select", "owner:finance").out
