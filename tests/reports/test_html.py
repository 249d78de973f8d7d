from playwright.sync_api import expect

from reports.html import render
from tests.reports import documents


def test_the_top_says_how_things_stand(visit):
    page = visit(render(documents.report()))
    expect(page.locator("#overview h1")).to_have_text("Marts answer 62% of asks.")
