import shlex

import pytest
from playwright.sync_api import expect

from reports.document import Report, Trust
from reports.html import lazy_details, render
from tests.reports import documents

HOSTILE = """ "'></script></title></svg></pre><img src=x onerror=alert(1)>`<u>{{7*7}} $(id) #%"""


@pytest.fixture(scope="module")
def html():
    return render(documents.report())


def listed(page):
    return page.locator(".model:visible > summary > .name").all_text_contents()


def test_the_top_says_how_things_stand_and_what_to_do(visit, html):
    page = visit(html)
    expect(page.locator("h1")).to_have_text("Marts answer 62% of asks.")
    for phrase in ["Up 4 points", "target is 85%", "$123 a month", "Build dim_plans", "took 75% of 40 asks"]:
        expect(page.locator("#overview")).to_contain_text(phrase)
    expect(page.locator(".plan b")).to_have_text(["62%", "81%", "86%"])
    expect(page.locator(".top li").nth(2)).to_be_in_viewport(ratio=1)
    expect(page.locator("svg[role=img]")).to_have_count(3)
    for phrase in ["data on 88 days", "1 Nov to 2 Nov", ">99% understood", "dbt_prod", "syntax error"]:
        expect(page.locator("#trust")).to_contain_text(phrase)


def test_a_card_has_the_evidence_and_copies_the_change(visit, html):
    item = documents.report().advice.recommendations[0]
    page = visit(html, permissions=["clipboard-read", "clipboard-write"])
    page.locator(".top a").first.click()
    card = page.locator(".card").first
    expect(card.get_by_text("Looker, Pipeline 0")).to_be_visible()
    for kind, text in [
        ("diff", item.diff),
        ("command", f"advisor apply {item.id}"),
        ("sql", item.sample_query),
    ]:
        button = card.locator(f".{kind} button").first
        button.click()
        expect(button).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == text


def test_a_provisional_cut_leads_to_its_doubt_and_the_step_that_settles_it(visit):
    page = visit(render(documents.with_doubts(documents.report())))
    card = page.locator(".card").nth(1)
    expect(card.locator(".verdict")).to_contain_text("provisional")
    expect(card.get_by_text("advisor apply")).to_be_hidden()
    card.get_by_role("link", name="unknown-object:db.bi.view_4").click()
    expect(page.get_by_text("Consumers read db.bi.view_4")).to_be_in_viewport()
    expect(page.locator(".step").first).to_contain_text("at least 5 cuts")
    expect(page.locator(".warning")).to_contain_text("prejoin failed")
    expect(page.locator("#demand")).to_contain_text("db.legacy.server_fact")
    expect(page.locator("#trust pre")).to_have_text('kinds = { "scout" = "monitor" }')


def test_search_and_sort(visit, html):
    models = documents.report().models
    names, page = [model.name for model in models], visit(html)
    for query, found in [
        ("DIM_", ["dim_accounts", "dim_users"]),
        (models[3].columns[0].name, names[3:4]),
        ("staging zen", names[5:6]),
        ("", names),
    ]:
        page.fill("#search", query)
        assert listed(page) == found
    for label, order in [
        ("Model", sorted(names)),
        ("Model", sorted(names)[::-1]),
        ("Asks", names),
        ("Asks", names[::-1]),
    ]:
        page.locator("#sort").get_by_text(label).click()
        assert listed(page) == order


def test_drill_down_by_keyboard_gives_a_link_to_share(visit, html):
    page = visit(html)
    page.fill("#search", "fct_tickets")
    page.locator(".model:visible > summary").press("Enter")
    opened = page.locator(".model[open]")
    for phrase in ["No query named", "analyst_0", "account_id", "Built from"]:
        expect(opened).to_contain_text(phrase)
    assert page.url.endswith("#model:fct_tickets")
    opened.get_by_role("link", name="dim_users").first.press("Enter")  # which the search had hidden
    expect(page.locator("[id='model:dim_users']")).to_be_in_viewport()
    expect(visit(html, "#model:fct_tickets").locator("[id='model:fct_tickets']")).to_be_in_viewport()


def test_it_reads_without_javascript(visit, html):
    page = visit(html, java_script_enabled=False)
    page.locator(".model > summary").first.click()
    expect(page.get_by_text("No query named").first).to_be_visible()
    expect(page.get_by_text("It backs the exposure")).to_be_visible()
    expect(page.locator("#search")).to_be_hidden()


def test_it_fits_a_phone_and_follows_the_colour_scheme(visit):
    page = visit(
        render(documents.with_doubts(documents.report(suffix="_long" * 12), suffix="_long" * 12)),
        viewport={"width": 360, "height": 700},
    )
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    colours = []
    for media, scheme in [("screen", "light"), ("screen", "dark"), ("print", "dark")]:
        page.emulate_media(media=media, color_scheme=scheme)
        colours.append(page.locator("svg text").first.evaluate("text => getComputedStyle(text).fill"))
    assert colours[0] == colours[2] != colours[1]


def test_bus_matrix_shows_joins_to_staging_as_gaps(visit, html):
    cells = documents.report().bus_matrix
    matrix = visit(html).get_by_role("group", name="The bus matrix")
    assert set(map(int, matrix.locator("td.gap").all_text_contents())) == {c.asks for c in cells if c.is_gap}
    expect(matrix.locator("td[style]")).to_have_count(len(cells))


@pytest.mark.parametrize("budget", [lazy_details.PLAIN_BUDGET, 0], ids=["plain", "packed"])
def test_names_stay_text(visit, monkeypatch, budget):
    monkeypatch.setattr(lazy_details, "PLAIN_BUDGET", budget)
    report = documents.with_doubts(documents.report(suffix=HOSTILE), suffix=HOSTILE)
    page = visit(render(report))
    page.locator(".matrix a").first.click()
    expect(page.locator(".model[open] .uses")).to_contain_text(HOSTILE)
    expect(page.locator("img, u")).to_have_count(0)
    command = page.locator(".command pre").first.text_content()
    assert shlex.split(command) == ["advisor", "apply", report.advice.recommendations[0].id]


def test_two_thousand_models_stay_small_and_whole(visit):
    report = documents.report(models=2000, columns=40, recommendations=1000)
    html, last = render(report), report.models[-1]
    assert len(html.encode()) < 10_000_000
    page = visit(html, f"#model:{last.name}")
    expect(page.locator(".model[open] .uses")).to_contain_text(last.columns[-1].reason.replace("`", ""))
    page.fill("#search", f"{report.models[-2].name} {report.models[-2].columns[0].name}")
    assert listed(page) == [report.models[-2].name]


def test_an_empty_report_and_a_single_week_render(visit):
    report = documents.report(recommendations=0)
    report.advice.held, report.advice.trust, report.weeks = [], Trust(history_days=1), report.weeks[:1]
    report.weeks[0].asks, report.weeks[0].mart_coverage = {}, None
    expect(visit(render(report)).locator("#overview")).to_contain_text("Nothing to do")
    report.advice.summary.mart_coverage = None
    expect(visit(render(Report(advice=report.advice))).locator("h1")).to_contain_text("No consumer read")


def test_the_same_report_gives_the_same_page(html):
    assert render(documents.report()) == html
