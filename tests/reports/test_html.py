"""The page as a page, on invented documents: its first screen, its lists, and every kind of view."""

import re
import shlex
from datetime import date

import pytest
from playwright.sync_api import expect

from reports.document import Report, Trust
from reports.document.follow import Deprecation
from reports.document.ledger import Tallies
from reports.html import render
from tests.reports import documents

HOSTILE = """ "'></script></title></svg></pre><img src=x onerror=alert(1)>`<u>{{7*7}} $(id) #%?/"""

# Opens the first link to each kind of page that can be reached, and says what it found there.
CRAWL = """async () => {
  const kindOf = (href) => href.split(/[:?]/)[0];
  const [queue, found] = [["#search?q=e"], {}];
  for (const href of queue) {
    location.hash = href;
    await new Promise((shown) => addEventListener("hashchange", shown, { once: true }));
    found[kindOf(href)] = {
      width: document.documentElement.scrollWidth,
      isMissing: Boolean(document.querySelector("[role=alert]")),
      intruders: document.querySelectorAll("img, u, a:not([href^='#'])").length,
    };
    for (const link of document.links) {
      if (!queue.some((each) => kindOf(each) === kindOf(link.hash))) queue.push(link.hash);
    }
  }
  return found;
}"""
KINDS = """overview demand trust search recommendations news doubts doubt rule promote-model prune-columns
    retire-model models model column joins join tables table readers reader dashboards dashboard owners
    owner"""


def everything(suffix=""):
    report = documents.with_mart(documents.report(suffix=suffix), suffix)
    return documents.with_doubts(report, suffix=suffix)


@pytest.fixture(scope="module")
def html():
    return render(documents.report())


def test_the_first_screen_has_the_standing_the_news_and_the_work(visit, html):
    page = visit(html, viewport={"width": 1280, "height": 720})
    for phrase in [
        "Marts answer 62% of asks.",
        "over the 90 days to 28 Dec 2026, up 4 points on the 90 days to 21 Dec 2026",
        "down 1 point on the seven days before",
        "From 20 to 90 asks",
        "5 people now read it",
        "By itself, takes coverage to 81%",
        "Saves $41 a month",
    ]:
        expect(page.locator("#overview").get_by_text(phrase).first).to_be_in_viewport(ratio=1)
    page.get_by_text("The figures for each week").first.press("Enter")
    expect(page.locator("#overview .values tbody tr").first).to_contain_text("22 Dec 202659%235")
    page.get_by_role("link", name="To save").click()
    expect(page.get_by_role("status")).to_contain_text("save $205 a month")
    expect(page.locator(".work .gains").first).to_have_text("Saves $41 a month")


def test_the_work_list_filters_and_the_address_keeps_it(visit):
    report = documents.report(models=60, recommendations=50)
    cut = report.advice.recommendations[4]
    ready = Deprecation(
        id=cut.id, model=cut.model, remove_on=date(2026, 12, 1), state="ready", detail="Unread."
    )
    report.deprecations = [ready]
    page = visit(render(report), "#recommendations")
    ranks = page.locator(".work .rank")
    page.get_by_label("Kind").select_option("prune")
    page.get_by_label("Owner").select_option("team_6")
    expect(ranks).to_have_text(["5"])
    page.locator(".work h3 a").click()
    expect(page.locator("#view")).to_contain_text("ready to remove Unread.")
    page.go_back()
    page.reload()
    expect(ranks).to_have_text(["5"])
    page.get_by_label("Kind").select_option("")
    page.get_by_label("Owner").select_option("")
    page.get_by_label("Filter").fill("ZENDESK__agents_12")
    expect(ranks).to_have_text(["11"])
    page.get_by_label("Filter").fill("")
    page.get_by_label("State").select_option("withdrawn")
    expect(page.locator(".work li")).to_contain_text(["5 people now read it"])


def test_a_group_is_one_item_and_trivia_waits_to_be_asked_for(visit):
    page = visit(render(documents.with_group(documents.report(models=9))), "#recommendations")
    expect(page.locator(".work li")).to_have_count(5)
    page.get_by_role("button", name="Show 1 more item").click()
    expect(page.locator(".work li")).to_have_count(6)
    page.get_by_role("link", name="Drop unused columns from 3 marts").click()
    expect(page.locator(".parts > li")).to_have_count(3)
    expect(page.locator("#view")).to_contain_text("advisor apply 'prune-columns:marts/*' --log log.csv")


def test_a_provisional_cut_leads_to_the_step_that_settles_it(visit):
    page = visit(render(everything()), "#recommendations?state=provisional")
    page.locator(".work h3 a").click()
    expect(page.locator("#view")).to_contain_text("advisor apply --force")
    page.get_by_role("link", name="To settle it").click()
    expect(page.locator("#view .lead")).to_contain_text(re.compile("Run advisor sync.*at least 5 cuts"))


def test_a_table_sorts_by_keyboard(visit, html):
    names = sorted(model.name for model in documents.report().models)
    page = visit(html, "#models")
    page.get_by_role("button", name="Model", exact=True).press("Enter")
    expect(page.locator("#view td:first-child")).to_have_text(names)
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator("#view td:first-child")).to_have_text(names[::-1])


def test_wide_lineage_shows_the_busiest_first_and_bears_a_cycle(visit):
    report = documents.report(models=20)
    hub = report.models[0]
    for model in report.models:
        model.parents, model.dependents, report.ledger.models[model.name] = [hub.name], [], Tallies()
    hub.parents = [report.models[1].name]
    page = visit(render(report), f"#model:{hub.name}")
    expect(page.locator(".lineage b")).to_have_text(
        [model.name for model in report.models[1::-1] + report.models[1:7]]
    )
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".lineage a")).to_have_count(21)


@pytest.mark.parametrize("suffix", [HOSTILE, "_long" * 12], ids=["hostile", "long"])
def test_every_kind_of_page_fits_a_phone_and_keeps_names_as_text(visit, suffix):
    report = everything(suffix)
    page = visit(render(report), viewport={"width": 320, "height": 640})
    found = page.evaluate(CRAWL)
    assert found.keys() >= {f"#{kind}" for kind in KINDS.split()}
    assert {
        kind: seen
        for kind, seen in found.items()
        if seen["isMissing"] or seen["intruders"] or seen["width"] > 320
    } == {}
    page.get_by_role("link", name="Advice").first.click()
    page.locator(".work h3 a").first.click()
    expect(page.locator(".tree ul ul")).to_contain_text("owner_id = user_id")
    command = page.locator(".command").first.text_content()
    assert shlex.split(command) == [
        "advisor",
        "apply",
        report.advice.recommendations[0].id,
        *report.arguments,
    ]


def test_the_summary_and_top_advice_read_without_javascript_and_in_print(visit, html):
    plain, printed = visit(html, java_script_enabled=False), visit(html)
    expect(plain.locator("#search")).to_be_hidden()
    expect(printed.locator("#recommendations")).to_be_hidden()
    printed.emulate_media(media="print")
    for page in plain, printed:
        for phrase in [
            "Marts answer 62%",
            "cannot be rebuilt",
            "advisor apply promote-model",
            "syntax error",
        ]:
            expect(page.get_by_text(phrase).first).to_be_visible()


def test_it_follows_the_colour_scheme_but_prints_light(visit, html):
    page, colours = visit(html), []
    for media, scheme in [("screen", "light"), ("screen", "dark"), ("print", "dark")]:
        page.emulate_media(media=media, color_scheme=scheme)
        colours.append(page.locator("svg text").first.evaluate("text => getComputedStyle(text).fill"))
    assert colours[0] == colours[2] != colours[1]


def test_a_selection_links_to_no_step_that_it_leaves_out(visit):
    report = documents.report()
    step, report.advice.hidden = report.advice.recommendations.pop(0), 1
    overview = visit(render(report)).locator("#overview")
    expect(overview).to_contain_text(re.compile("whole project's.*Build dim_contacts_0", re.S))
    expect(overview.locator(f"a[href='#{step.id}']")).to_have_count(0)


def test_an_empty_report_has_every_list(visit):
    report = documents.report(recommendations=0)
    report.advice.held, report.advice.trust = [], Trust(history_days=1)
    report.advice.summary.mart_coverage = None
    page = visit(render(Report(advice=report.advice)))
    expect(page.locator("#overview h1")).to_contain_text("No consumer read")
    assert not any(seen["isMissing"] for seen in page.evaluate(CRAWL).values())


def test_the_same_report_gives_the_same_page(html):
    assert render(documents.report()) == html
