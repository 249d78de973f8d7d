"""What a tool's API adds: owners, dormant content, and its own history."""

from datetime import date, timedelta

import pytest

from connectors.bi import looker, tools
from connectors.bi.record import BiModel, Dashboard, FieldId, Person, Place, Run, Tile
from connectors.bi.tool import BiSettings, Site, Tool
from connectors.project import Project
from tests.bi.lookml_kit import kept, orders_view, with_looker
from tests.kit import LAST_DAY

URL = "https://looker.example"
COUPON = (FieldId("orders", "coupon"),)
TODAY = date.today()


def synced(shop, runs=(), **dashboard):
    """As `advisor sync` would leave it. The API's own client is tested in tools/."""
    orders_view(with_looker(shop), "dimension: coupon {}")
    shop.configure((shop.folder / "advisor.toml").read_text() + f'url = "{URL}"')
    tile = Tile(title="Codes", place=Place("api"), fields=COUPON)
    model = BiModel(
        dashboards=(
            Dashboard(id="7", title="Promos", place=Place("api"), tiles=(tile,), owners=("1",), **dashboard),
        ),
        people=(Person(id="1", name="Ana Lima"),),
        runs=runs,
        has_all_content=True,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(looker, "TOOL", Tool(fetch=lambda site: model))
        tools.sync(
            Site(BiSettings(tool="looker", url=URL), shop.folder, Project()),
            shop.folder / ".advisor/usage-bi",
        )


def test_a_cut_names_the_dormant_dashboard_and_its_owner(shop):
    synced(shop, last_viewed=TODAY - timedelta(200))
    notes = " ".join(shop.advice().of("prune-columns:fct_orders")["notes"])
    assert "the Looker dashboard `Promos`, by Ana Lima" in notes
    assert "Ana Lima" in shop.run("usage", "fct_orders", "--format", "json").out
    assert "Ana" not in shop.run("recommend", "--format", "json", "--pseudonyms").out


def test_a_model_with_no_owner_takes_that_of_its_dashboards(shop):
    synced(shop)
    assert shop.advice("--select", "owner:Ana Lima").of("prune-columns:fct_orders")["owners"] == ["Ana Lima"]
    shop.entries["fct_orders"]["meta"] = {"owner": "finance"}
    assert shop.advice().of("prune-columns:fct_orders")["owners"] == ["finance"]


@pytest.mark.parametrize(
    "facts",
    [
        {"last_viewed": TODAY - timedelta(20)},
        {"last_viewed": None},
        {"last_viewed": TODAY - timedelta(200), "is_scheduled": True},
        {
            "last_viewed": TODAY - timedelta(200),
            "runs": (Run(dataset=None, fields=COUPON, last_day=LAST_DAY),),
        },
    ],
)
def test_live_content_and_cached_queries_keep(shop, facts):
    synced(shop, **facts)
    assert kept(shop) == {"coupon"}


def test_an_api_that_was_never_synced_leaves_cuts_provisional(shop):
    orders_view(with_looker(shop), "")
    shop.configure((shop.folder / "advisor.toml").read_text() + f'url = "{URL}"')
    advice = shop.advice()
    assert advice.cuts and not advice.sure_cuts
