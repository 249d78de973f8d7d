import json
import logging
import re
import socket
from urllib.parse import parse_qs

import pytest
from slack_sdk.models.blocks import Block

from reports.document import SinceLastWeek
from reports.slack import Bot, SlackError, Webhook, compose
from tests.reports import documents


def texts(message):
    return [text for block in message["blocks"] for text in block.get("elements") or [block["text"]]]


def said(message):
    return "\n".join(text["text"] for text in texts(message))


def test_first_post_has_coverage_and_the_top_three_with_evidence():
    report = documents.report()
    report.since_last_week = None
    text = said(compose(report, "https://example.com/r?a=1&b=2"))
    assert text.startswith("*Marts answer 62% of asks.* That coverage is over the 90 days to 28 Dec 2026.")
    assert [item.title in text and item.why in text for item in report.advice.recommendations[:4]] == [
        1,
        1,
        1,
        0,
    ]
    assert "5 more recommendations" in text
    assert "<https://example.com/r?a=1&amp;b=2|Open the report>" in text


def test_later_posts_lead_with_what_changed():
    text = said(compose(documents.report()))
    order = [
        "*Since 21 Dec 2026: 1 new, 1 growing, 1 withdrawn, 1 done, 1 follow-up.*",
        "*New:* Drop 2",
        "*Growing:* Add",
        "From 20 to 90",
        "*Withdrawn:* Retire `rpt_old`\n5 people now read it.",
        "*Done:* Build `dim_plans`",
        "took 75%",
        "up 4 points on the 90 days to 21 Dec",
        "In the seven days to 28 Dec 2026 it was 59%, down 1 point",
        "6 other",
    ]
    assert sorted(order, key=text.index) == order


def test_each_item_links_to_its_page():
    text = said(
        compose(documents.with_group(documents.report(models=9)), "https://example.com/r?a=1&b=2#top")
    )
    link = "<https://example.com/r?a=1&amp;b=2#prune-columns:marts%2F%2A|Drop unused columns from 3 marts>"
    assert f"*Growing:* {link}\nIt had 2 parts, and has 3." in text
    assert "#retire-model:rpt_old|Retire" in text


def test_doubts_are_explained_in_the_first_post_and_only_counted_later():
    report = documents.with_doubts(documents.report())
    later = said(compose(report))
    assert "7 cuts one step from" in later and "`prejoin` failed" in later
    report.since_last_week = None
    for phrase in "Run `advisor sync`", "server_fact", '"scout" = "monitor"':
        assert phrase in said(compose(report)) and phrase not in later


def test_a_quiet_week_is_short():
    report = documents.report()
    report.since_last_week = SinceLastWeek(
        previous_end=report.since_last_week.previous_end, previous_coverage=0.62
    )
    message = compose(report)
    assert len(message["blocks"]) == 4
    assert message["text"] == "Since 21 Dec 2026: no change in the advice."
    assert "the same as in the 90 days to 21 Dec" in said(message)
    assert report.advice.recommendations[0].why not in said(message)


@pytest.mark.parametrize(
    "suffix", ["&" * 4000, "`<" * 2000, " *& " * 1000, "😀" * 4000], ids=lambda s: ascii(s[:2])
)
def test_limits_hold_at_any_size(suffix):
    report = documents.report(models=100, columns=1, recommendations=100, suffix=suffix)
    since, ids = report.since_last_week, [item.id for item in report.advice.recommendations]
    since.new, since.growing = ids[:50], ids[50:]
    since.growth = [since.growth[0].model_copy(update={"id": id}) for id in since.growing]
    since.closed *= 100
    since.adoption *= 100
    documents.with_doubts(report, views=100, suffix=suffix)
    report.advice.trust.warnings = [suffix] * 100
    message = compose(report, "https://example.com/" + "r" * 1400)
    assert "The report has 385 more" in said(message)
    assert len(message["blocks"]) <= 50 and len(message["text"]) < 4000
    for block in Block.parse_all(message["blocks"]):
        block.validate_json()
    for text in texts(message):
        assert 0 < len(text["text"].encode("utf-16-le")) / 2 <= 3000
        assert text["text"].count("`") % 2 == 0
        assert not re.search("&(?!amp;|lt;|gt;)", text["text"])


def test_names_cannot_mention_link_or_format():
    message = compose(documents.report(suffix=" <!channel> <@U1> <https://example.com|x> @here *bold*"))
    assert "&lt;!channel&gt;" in said(message) and "<" not in json.dumps(message)
    assert all(text["verbatim"] for text in texts(message))
    assert not re.search(r"@here|\*bold\*", re.sub("`[^`]*`", "", said(message)))


def test_webhook_waits_as_long_as_slack_asks(slack, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    slack.refusals = [(429, "rate_limited")] * 2
    message = compose(documents.report())
    Webhook(slack.webhook).post(message)
    assert [int(wait) for wait in waits] == [7, 7]
    assert [json.loads(body) for _, body in slack.received] == [message]


def test_bot_posts_then_attaches_the_report_in_the_thread(slack, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    slack.refusals = [(429, '{"ok": false, "error": "ratelimited"}')]
    Bot("xoxb-SECRET", "#data", slack.url).post(compose(documents.report())).attach("r.html", "<p>é</p>")
    received = dict(slack.received)
    assert json.loads(received["chat.postMessage"])["channel"] == "#data"
    assert received["upload"] == "<p>é</p>"
    completion = parse_qs(received["files.completeUploadExternal"])
    assert (completion["channel_id"], completion["thread_ts"]) == (["C123"], ["1.2"])


@pytest.mark.parametrize(
    ("destination", "refusal", "expected"),
    [
        (lambda s: Webhook(s.webhook), (404, "no_service"), "no_service"),
        (lambda s: Webhook(s.webhook), (502, "<h1>No route to /services/T1/B1/SECRET</h1>"), "HTTP 502"),
        (lambda s: Webhook(s.webhook), (200, "<!doctype html>"), "Check SLACK_WEBHOOK_URL"),
        (lambda s: Webhook(s.webhook + " x"), None, "Check SLACK_WEBHOOK_URL"),
        (lambda s: Webhook("SECRET"), None, "Check SLACK_WEBHOOK_URL"),
        (lambda s: Bot("SECRET", "#a", s.url), (200, '{"ok": false, "error": "not_in_channel"}'), "Invite"),
        (lambda s: Bot("SECRET", "#a", s.url), (500, "<h1>Bearer SECRET</h1>"), "HTTP 500"),
        (lambda s: Bot("SECRET\nx", "#a", s.url), None, "Check SLACK_BOT_TOKEN"),
    ],
)
def test_a_failure_is_explained_without_the_secret(slack, caplog, destination, refusal, expected):
    caplog.set_level(logging.DEBUG)
    slack.refusals = [refusal]
    with pytest.raises(SlackError, match=expected) as failure:
        destination(slack).post(compose(documents.report()))
    assert "SECRET" not in f"{failure.value} {caplog.text} {destination(slack)}"


def test_an_unreachable_slack_is_a_slack_error():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(SlackError, match="could not be reached"):
            Webhook(f"http://127.0.0.1:{not_listening.getsockname()[1]}/SECRET").post({"text": "x"})
