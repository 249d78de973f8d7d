"""`apply` writes a cut's two halves."""

from textwrap import dedent

import pytest

from tests.bi.lookml_kit import orders_view, with_looker, write
from tests.kit import Shop

BEFORE = """\
# Orders, one row each.
view: orders {
  sql_table_name: marts.fct_orders ;;
  drill_fields: [coupon, amount, ordered_week]

  # Money
  dimension: amount {} # in cents

  dimension: coupon { # as typed
    sql: ${TABLE}.coupon ;;
  } # rarely set

  dimension: has_coupon {
    sql: ${coupon} is not null ;;
  }

  measure: count {
    type: count
    drill_fields: [detail*]
  }

  set: detail {
    fields: [
      amount, # the first
      coupon, # the second
      has_coupon
    ]
  }

  dimension_group: ordered {
    type: time
    sql: ${TABLE}.ordered_at ;;
  }
}
"""
AFTER = """\
# Orders, one row each.
view: orders {
  sql_table_name: marts.fct_orders ;;
  drill_fields: [amount]

  # Money
  dimension: amount {} # in cents

  measure: count {
    type: count
    drill_fields: [detail*]
  }

  set: detail {
    fields: [
      amount # the first
    ]
  }
}
"""
CUT = "prune-columns:fct_orders"


@pytest.fixture
def shop(tmp_path):
    """Its LookML is beside the dbt project."""
    (tmp_path / "dbt").mkdir()
    shop = with_looker(Shop(tmp_path / "dbt"), "../looker")
    write(shop, "accounts.view.lkml", "view: accounts { sql_table_name: marts.dim_accounts ;; }")
    return shop


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_fields_go_and_all_else_stays(shop, ending, encoding):
    path = shop.lookml / "orders.view.lkml"
    path.write_bytes(BEFORE.replace("\n", ending).encode(encoding))
    assert shop.run("apply", CUT).status == 0
    assert path.read_bytes() == AFTER.replace("\n", ending).encode(encoding)
    assert "coupon" not in (shop.folder / "models/marts/fct_orders.sql").read_text()


def test_nothing_is_left_dangling_in_other_files(shop):
    orders_view(shop, "dimension: amount {}\ndimension: coupon {}")
    other = write(
        shop,
        "shop.model.lkml",
        """
        include: "*.view"
        view: +orders {
          dimension: coupon { label: "Code" }
          dimension: amount { label: "Sum" }
        }
        view: +accounts {
          dimension: name { drill_fields: [sold.coupon, sold.amount] }
          measure: coupons { type: count_distinct  sql: ${sold.coupon} ;; }
        }
        explore: accounts {
          fields: [ALL_FIELDS*, -accounts.coupons]
          join: sold { from: orders  sql_on: true ;; fields: [coupon] }
        }
        """,
    )
    assert shop.run("apply", CUT).status == 0
    assert other.read_text() == dedent("""\
        include: "*.view"
        view: +orders {
          dimension: amount { label: "Sum" }
        }
        view: +accounts {
          dimension: name { drill_fields: [sold.amount] }
        }
        explore: accounts {
          fields: [ALL_FIELDS*]
          join: sold { from: orders  sql_on: true ;; fields: [] }
        }
        """)


def test_a_retired_model_takes_its_view_explore_and_include(shop):
    orders_view(shop, "")
    shop.model("rpt_tiers", "select tier from {accounts}")
    view = write(shop, "t.view.lkml", "view: rpt_tiers { dimension: tier { primary_key: yes } }")
    model = write(
        shop, "shop.model.lkml", 'include: "t.view"\ninclude: "orders.view"\nexplore: rpt_tiers {}\n'
    )
    assert shop.run("apply", "retire-model:rpt_tiers").status == 0
    assert not view.exists() and model.read_text() == 'include: "orders.view"\n'


def test_a_joined_view_keeps_its_model(shop):
    orders_view(shop, "")
    shop.model("rpt_tiers", "select tier from {accounts}")
    write(shop, "t.lkml", "view: rpt_tiers {} explore: orders { join: rpt_tiers { sql_on: true ;; } }")
    assert "rpt_tiers" not in shop.advice().cuts


def test_a_field_goes_with_a_column_that_only_a_star_passed_on(shop):
    shop.model("int_orders", "select * from {fct_orders}", config={"materialized": "view"})
    shop.ran("select amount from {int_orders}")
    orders_view(shop, "")
    view = write(shop, "i.lkml", "view: int_orders {\n  dimension: amount {}\n  dimension: coupon {}\n}\n")
    assert shop.run("apply", CUT).status == 0
    assert "coupon" not in view.read_text()


def test_neither_half_is_written_if_one_cannot_be(shop):
    path = shop.lookml / "orders.view.lkml"
    path.write_bytes(BEFORE.encode("utf-16"))
    result = shop.run("apply", CUT)
    assert result.status == 2 and "By hand: remove `coupon` (../looker/orders.view.lkml:9)" in result.err
    assert "coupon" in (shop.folder / "models/marts/fct_orders.sql").read_text()


def with_unread_explore(shop, more=""):
    orders_view(shop, "dimension: coupon {}")
    shop.model("rpt_coupons", "select coupon from {orders}")
    write(shop, "c.view.lkml", "view: rpt_coupons { dimension: coupon {} }")
    join = "join: orders { sql_on: ${orders.coupon} = ${rpt_coupons.coupon} ;; }"
    return write(shop, "shop.model.lkml", f'include: "*.view"\nexplore: rpt_coupons {{ {join} }}\n{more}')


def test_an_explore_goes_with_the_model_that_it_starts_from_and_takes_its_joins(shop):
    model = with_unread_explore(shop)
    assert "fct_orders.coupon" not in shop.advice().cuts  # its field stays
    assert shop.run("apply", "retire-model:rpt_coupons").status == 0
    assert "explore" not in model.read_text()


@pytest.mark.parametrize(
    "more",
    [
        "explore: other { extends: [rpt_coupons]  from: orders }",
        "view: d { derived_table: { explore_source: rpt_coupons { column: c { field: orders.coupon } } } }",
    ],
)
def test_an_explore_that_others_are_built_on_keeps_its_model(shop, more):
    with_unread_explore(shop, more)
    assert "rpt_coupons" not in shop.advice().cuts
