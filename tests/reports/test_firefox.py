"""The page in Firefox, which Playwright drives only in a build of its own."""

import pytest

from reports.html import render
from tests.reports.conftest import program
from tests.reports.test_html import CRAWL, HOSTILE, KINDS, everything

driver = pytest.importorskip("marionette_driver", reason="To drive Firefox: pip install marionette_driver")

# Marionette turns off updates and telemetry. With no DNS, nothing else can call out.
OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
}


@pytest.fixture
def firefox(tmp_path):
    path = program("firefox-esr", "firefox")
    browser = driver.marionette.Marionette(
        bin=path, port=0, headless=True, prefs=OFFLINE, workspace=str(tmp_path), gecko_log=str(tmp_path)
    )
    browser.start_session()
    browser.timeout.implicit = 10
    yield browser
    browser.cleanup()


def test_search_links_back_and_every_kind_of_page(firefox, tmp_path):
    def shows(title):
        driver.Wait(firefox, timeout=10).until(lambda _: firefox.title.startswith(title))

    report = everything(HOSTILE)
    model, path = report.models[1], tmp_path / "page.html"
    path.write_text(render(report), encoding="utf-8")
    firefox.navigate(path.as_uri())
    firefox.find_element("css selector", "html[data-section] #search").send_keys(
        "dim_accounts", driver.Keys.ENTER
    )
    shows("dim_accounts")
    reader = firefox.find_element("css selector", "#view td a[href^='#reader:']")
    firefox.execute_script("arguments[0].scrollIntoView()", [reader])
    place = firefox.execute_script("return window.scrollY")
    reader.click()
    shows("analyst_")
    assert model.name in firefox.find_element("id", "view").text
    firefox.go_back()
    shows("dim_accounts")
    assert place > 0
    assert firefox.execute_script("return window.scrollY") == pytest.approx(place, abs=1)  # it rounds

    found = firefox.execute_async_script(f"({CRAWL})().then(arguments[0])", sandbox=None)
    assert found.keys() >= {f"#{kind}" for kind in KINDS.split()}
    assert not any(seen["isMissing"] or seen["intruders"] for seen in found.values())
