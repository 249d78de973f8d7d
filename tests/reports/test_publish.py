"""`report`, `slack` and `weekly`, run as a user would on the demo."""

# ruff: noqa: F811 (fixtures shared with tests/sync)

import json
import re
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.kit import page_text
from tests.sync.conftest import advisor, bigquery, demo, project  # noqa: F401
from tests.sync.seeds import query
from usage_advisor import api

WEEKS = Path(".advisor/usage-weekly")


@pytest.fixture(scope="module")
def imported(demo, tmp_path_factory):
    """A store with the demo's log, and its last day."""
    store = tmp_path_factory.mktemp("store") / "usage.duckdb"
    api.import_logs(demo.log, dbt=demo.project, store=store)
    return store.parent, api.analyze(dbt=demo.project, store=store).advice().window.end


@pytest.fixture
def end(imported, project, slack, monkeypatch):
    """Work in the demo, with its store and a webhook."""
    shutil.copytree(imported[0], project / ".advisor")
    monkeypatch.setenv("SLACK_WEBHOOK_URL", slack.webhook + "\n")
    return imported[1]


@pytest.fixture
def bot(slack, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-SECRET")
    monkeypatch.setenv("SLACK_API_URL", slack.url)


def test_the_demos_report_tells_its_story(advisor, end, visit):
    advisor("report", "--out", "page.html")
    page = visit(Path("page.html").read_text(encoding="utf-8"))
    page.locator(".top a").first.click()
    view = page.locator("#view")
    expect(view.locator("h1")).to_contain_text("Build dim_")
    expect(view).to_contain_text("ref('stg_salesforce__contacts')")
    expect(view).to_contain_text("= ?")
    view.get_by_role("link", name="stg_salesforce__contacts").first.click()
    expect(view.get_by_role("link", name="job_title").first).to_be_visible()


def test_pseudonyms_leave_no_persons_name(advisor, end, project):
    models = json.loads(advisor("usage", "--format", "json").out)["models"]
    people = {r["name"] for m in models for r in m["evidence"]["readers"] if r["kind"] == "person"}
    advisor("report", "--pseudonyms")
    page = re.sub(r"H4sI[\w+/=]+", "", page_text(Path("report.html")))  # base64 may spell anything
    assert len(people) > 5 and "person 1" in page
    assert not re.findall(rf"\b(?:{'|'.join(people)})\b", page, re.I)


def test_slack_posts_what_its_dry_run_prints(advisor, end, slack):
    link = "--report-url", "https://example.com/{date}.html"
    payload = advisor("slack", "--dry-run", *link).out
    assert not slack.received and f"https://example.com/{end}.html" in payload
    advisor("slack", *link)
    assert [json.loads(body) for _, body in slack.received] == [json.loads(payload)]


def test_bad_settings_are_explained(advisor, end, monkeypatch):
    assert "https://" in advisor("slack", "--report-url", "report.html", status=2).err
    assert "Cannot write" in advisor("report", "--out", "nowhere/report.html", status=2).err
    monkeypatch.delenv("SLACK_WEBHOOK_URL")
    assert "SLACK_WEBHOOK_URL" in advisor("slack", status=2).err


def test_weekly_posts_once_a_week_and_then_only_the_news(advisor, end, slack):
    for days_back in (7, 6, 0, 0):
        out = advisor("weekly", "--as-of", end - timedelta(days_back)).out
    first, second = (body for _, body in slack.received)
    assert "Since " not in first and "Since " in second and len(second) < len(first)
    assert Path(out.strip()).samefile(WEEKS / f"{end}.html")
    assert "Since " in (WEEKS / f"{end}.html").read_text(encoding="utf-8")

    advisor("weekly", "--select", "stg_salesforce__*")  # another team's first post
    assert len(slack.received) == 3 and "Done" not in slack.received[2][1]


def test_a_failed_post_keeps_the_report_and_is_made_up_for(advisor, end, slack):
    slack.refusals = [(500, "No route to /services/T1/B1/SECRET")]
    failed = advisor("weekly", "--out-dir", "site/usage", status=3)
    assert "SECRET" not in failed.err and Path(f"site/usage/{end}.html").exists()
    advisor("weekly")
    assert len(slack.received) == 1


def test_two_runs_at_once_post_once(end, slack):
    command = [sys.executable, "-c", "from usage_advisor.cli import main; main()", "weekly"]
    runs = [subprocess.Popen(command) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert len(slack.received) == 1


def test_a_bot_attaches_the_report(advisor, end, slack, bot):
    Path("advisor.toml").write_text('[slack]\nchannel = "#data"\n')
    advisor("weekly")
    assert dict(slack.received)["upload"] == (WEEKS / f"{end}.html").read_text(encoding="utf-8")


def test_a_failed_upload_does_not_post_again(advisor, end, slack, bot):
    slack.refusals = [None, (200, '{"ok": false, "error": "missing_scope"}')]
    assert "files:write" in advisor("weekly", "--channel", "#data", status=3).err
    advisor("weekly", "--channel", "#data")
    assert [method for method, _ in slack.received] == ["chat.postMessage"]


def test_a_damaged_week_is_named_and_nothing_is_posted(advisor, end, slack):
    WEEKS.mkdir()
    (WEEKS / f"{end - timedelta(7)}.json").write_text("{")
    assert f"{end - timedelta(7)}.json" in advisor("weekly", status=2).err
    assert not slack.received


def test_weekly_syncs_first_and_needs_no_slack(advisor, bigquery):
    bigquery.load([query("select account_name from analytics.marts.dim_accounts")])
    result = advisor("weekly")
    assert "Nothing was posted" in result.err
    week = json.loads(Path(result.out.strip()).with_suffix(".json").read_text(encoding="utf-8"))
    assert week["summary"]["queries"] == 1


def test_weekly_takes_a_log_instead(advisor, bigquery):
    Path("log.csv").write_text("query_text,start_time,user_name\nselect 1,2026-12-28 09:00,ada\n")
    advisor("weekly", "--log", "log.csv")
    assert (WEEKS / "2026-12-28.html").exists()
    assert not Path(".advisor/usage.duckdb").exists()
    assert (WEEKS / ".gitignore").read_text() == "*\n"
