"""Questions that people bring to the report, followed in Chromium through links, search and Back."""

# ruff: noqa: F811 (a fixture shared with tests/follow)

import re
import shlex
from contextlib import chdir

import pytest
from playwright.sync_api import expect

from tests.follow.conftest import team  # noqa: F401
from tests.kit import Shop, advisor, page_text
from tests.reports.company import with_company
from usage_advisor import api


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    shop = with_company(Shop(tmp_path_factory.mktemp("company")))
    shop.write_project()
    with chdir(shop.folder):
        api.report(log=shop.write_log("query log.csv"))
    return shop.folder


@pytest.fixture(scope="module")
def html(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def section(page, title):
    return page.locator("#view section", has=page.get_by_role("heading", name=title, exact=True))


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).first.click()


def title(page):
    return expect(page.locator("#view h1"))


def test_who_reads_a_column_and_what_else_do_they_read(visit, html):
    page = visit(html)
    page.keyboard.press("/")
    page.keyboard.type("FCT_ORDERS.amount")
    page.keyboard.press("Enter")
    title(page).to_have_text("amount")
    readers = section(page, "Who reads it")
    expect(section(page, "Who else would notice a change")).to_contain_text(
        re.compile("ida.*before the window")
    )
    readers.get_by_role("button", name="Show 8 more").click()
    expect(readers.locator("tbody tr")).to_have_count(38)
    expect(readers.locator("tr", has_text="hal")).to_contain_text("10 Jun 2026")

    last = readers.get_by_role("link", name="user34")
    last.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    last.click()
    expect(section(page, "What they read")).to_contain_text(re.compile("fct_orders.*order_id, amount"))
    page.go_back()
    expect(last).to_be_focused()
    assert page.evaluate("scrollY") == place > 0
    page.go_back()
    expect(page.locator("#search")).to_have_value("FCT_ORDERS.amount")
    page.go_back()
    expect(page.locator("#overview")).to_be_visible()


def test_an_exact_name_comes_first_and_columns_last(visit, html):
    expect(visit(html, "#search?q=revenu").locator(".found a").first).to_have_text("rpt_revenue")
    page = visit(html, "#search?q=fct_orders")
    expect(page.locator(".found a").first).to_have_text("fct_orders")
    page.get_by_role("link", name="join (1)").click()
    page.locator(".found a").click()
    expect(page.locator("#view .figures")).to_contain_text(re.compile("4 by hand.*3 in BI tools"))
    expect(page.locator("#view tbody tr")).to_contain_text(["ana", "looker user 7"])


def test_what_a_dashboard_depends_on(visit, html):
    page = visit(html, "#column:stg_orders/amount")
    nodes = page.locator(".lineage a")
    expect(nodes).to_contain_text(
        ["raw.orders", "stg_orders", "fct_orders", "rpt_revenue", "Dashboard 14", "Board"]
    )
    nodes.last.click()
    expect(page.locator(".lineage b")).to_have_text(
        ["raw.orders", "stg_orders", "fct_orders", "rpt_revenue", "Board pack"]
    )
    follow(page, "Priya")
    expect(section(page, "Their dashboards")).to_contain_text("Board pack")


def test_a_cut_shows_its_proof_and_who_else_would_notice(visit, html):
    page = visit(html, "#owner:growth")
    section(page, "Their work list").get_by_role("link", name="Drop 1 unused column").click()
    others = section(page, "Who else would notice").locator("tbody tr")
    expect(others).to_contain_text(["monitoring, on 120 days", "flo", "gus"])
    expect(page.locator("#view")).not_to_contain_text(re.compile(r"\d asks"))  # those are the model's
    follow(section(page, "What goes, and the proof"), "spare")
    expect(section(page, "Who reads it")).to_contain_text("Nobody")
    expect(section(page, "Advice that touches it")).to_contain_text("Drop 1 unused column")


def test_a_copied_command_works_as_it_stands(visit, html, folder, monkeypatch):
    page = visit(html, "#prune-columns:dim_users", permissions=["clipboard-read", "clipboard-write"])
    expect(page.locator(".snippet", has_text="advisor dismiss")).to_have_count(0)
    page.get_by_label("Or dismiss it").fill("-Flo's $HOME needs it")
    button = page.locator(".snippet", has_text="advisor dismiss").get_by_role("button")
    button.click()
    expect(button).to_have_text("Copied")
    monkeypatch.chdir(folder)
    advisor(*shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:])
    dismissed = (folder / "advisor-dismissed.toml").read_text()
    assert "prune-columns:dim_users" in dismissed and "-Flo's $HOME needs it" in dismissed


def test_the_demand_page_tells_hands_from_tools(visit, html):
    page = visit(html, "#demand")
    for heading, asks in [("Joins written by hand", "4"), ("Joins made in BI tools", "3")]:
        expect(page.locator("figure", has_text=heading).locator("li b")).to_have_text([asks])


def test_a_provisional_cut_has_its_command_and_a_diff_for_each_file(visit, team):
    team.ran("select goal from db.sheets.unknown", by="hal")
    team.command("report")
    page = visit((team.folder / "report.html").read_text(encoding="utf-8"), "#retire-model:rpt_old")
    expect(page.locator(".command").last).to_contain_text("advisor apply --force retire-model:rpt_old")
    expect(section(page, "The change").locator("figcaption")).to_contain_text(["rpt_old.sql"])


def test_a_table_outside_dbt_has_a_page_and_no_value_is_in_the_file(visit, html, folder):
    page = visit(html, "#reader:hal")
    follow(page, "db.sheets.targets")
    expect(section(page, "Who reads it")).to_contain_text("hal")
    assert "db.sheets.targets" in page_text(folder / "report.html")
    assert "CANARY" not in page_text(folder / "report.html")


@pytest.mark.parametrize(
    "gone", ["#model:dim_gone", "#retire-model:dim_gone", "#column:dim_users/gone", "#%E0%gone"]
)
def test_a_link_to_what_is_gone_says_so(visit, html, gone):
    expect(visit(html, gone).get_by_role("alert")).to_contain_text("gone")
