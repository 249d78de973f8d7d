"""`advisor usage`, on a warehouse whose readers are known."""

from contextlib import chdir
from datetime import timedelta

import pytest

from reports.document.ledger import CompleteUsage
from reports.text import print_usage
from tests.kit import LAST_DAY, Shop
from tests.reports.company import with_company
from usage_advisor import InputError, api
from usage_advisor.advice.picking import pick


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    shop = with_company(Shop(tmp_path_factory.mktemp("company")))
    with chdir(shop.folder):
        yield api.analyze(shop.write_log(), shop.write_project())


def reads(model):
    return {(r.name, r.role): (r.asks, (LAST_DAY - r.last_read).days) for r in model.readings}


def test_a_column_has_every_reader_with_their_own_last_read(analysis):
    (model,) = analysis.usage("fct_orders.amount").models
    found = reads(model)
    assert found["user34", "reads"] == (1, 1)
    assert found["hal", "reads"] == (2, 20)  # others ran the same query later
    assert found["ida", "earlier"] == (0, 100)
    assert model.evidence.asks == model.columns[0].asks == 35 + 2 + 4 + 3
    assert model.evidence.people == model.columns[0].people == len(model.evidence.readers) == 38


def test_an_unused_column_has_no_reader_but_names_who_would_notice(analysis):
    (model,) = analysis.usage("dim_users.spare").models
    assert (model.evidence.asks, model.evidence.readers) == (0, [])
    assert reads(model) == {
        ("monte_carlo", "monitors"): (90, 0),
        ("flo", "peeks"): (1, 3),
        ("gus", "peeks"): (1, 3),
    }
    (cut,) = [item for item in analysis.advice().recommendations if item.id == "prune-columns:dim_users"]
    notes = " ".join(cut.notes)
    assert "`monte_carlo` names `spare`," in notes and "2 readers peeked" in notes


def test_lineage_runs_from_source_to_dashboard(analysis):
    usage = analysis.usage("stg_orders.amount")
    assert usage.sources == ["raw.orders.amount"]
    assert [(each.name, each.tool, each.through) for each in usage.downstream] == [
        ("14", "metabase", ["rpt_revenue.revenue"]),
        ("Board pack", None, ["rpt_revenue.revenue"]),
    ]
    assert analysis.usage("stg_orders.order_id").downstream == []


def test_a_reader_has_only_their_own_figures(analysis):
    usage = analysis.usage(reader="HAL")
    (model,) = usage.models
    assert (model.name, model.evidence.asks, model.evidence.last_read) == (
        "fct_orders",
        2,
        LAST_DAY - timedelta(20),
    )
    assert [(column.name, column.asks) for column in model.columns] == [("order_id", 2), ("amount", 2)]
    assert [(table.name, table.evidence.asks) for table in usage.outside_dbt] == [("db.sheets.targets", 2)]
    assert {(each.queries, each.days) for each in (model.evidence, *model.columns)} == {(None, None)}
    assert analysis.usage("dim_users", reader="hal").models == []
    assert analysis.usage("fct_orders.user_id", reader="hal").models == []


@pytest.mark.parametrize("name", ["14", "metabase dashboard 14", "board pack"])
def test_a_dashboard_or_an_exposure_is_a_reader(analysis, name):
    assert [model.name for model in analysis.usage(reader=name).models] == ["rpt_revenue"]


@pytest.mark.parametrize(
    ("name", "reader", "is_touched"),
    [
        ("dim_users", None, True),
        ("dim_users.spare", None, True),
        ("dim_users.email", None, False),
        (None, "monte_carlo", True),
        (None, "hal", False),
    ],
)
def test_it_names_the_advice_that_touches_a_thing(analysis, name, reader, is_touched, capsys):
    usage = analysis.usage(name, reader)
    print_usage(usage, "markdown", focus=usage.focus)
    assert ("prune-columns:dim_users" in capsys.readouterr().out) == is_touched


def test_an_unknown_reader_gets_the_nearest_name(analysis):
    with pytest.raises(InputError, match="Did you mean `monte_carlo`"):
        analysis.usage(reader="montecarlo")


def test_the_complete_document_gives_the_same_answers_from_disk(analysis):
    saved = CompleteUsage.model_validate_json(analysis.complete_usage.model_dump_json())
    for name, reader in [(None, None), ("fct_orders", None), ("dim_users.email", None), (None, "ana")]:
        assert pick(saved, analysis.is_shown, name, reader) == analysis.usage(name, reader)


def test_joins_tell_hands_from_tools(analysis):
    (join,) = analysis.usage("fct_orders").models[0].joins
    assert (join.asks, join.bi_asks) == (7, 3)
    assert {reading.name: reading.asks for reading in join.readings} == {"ana": 4, "looker user 7": 3}


@pytest.mark.parametrize("format", ["table", "markdown", "csv"])
def test_each_format_names_a_columns_readers(analysis, format, capsys):
    print_usage(analysis.usage("fct_orders.amount"), format, focus="column")
    assert "user34" in capsys.readouterr().out


def test_the_command_takes_a_reader(shop):
    out = with_company(shop).run("usage", "--reader", "hal").out
    assert "order_id, amount" in out and "db.sheets.targets" in out and "dim_users" not in out
