"""A join that a BI tool's dataset makes already is advised only for its cost."""

import pytest

from tests.bi.lookml_kit import write

LAYERS = {"prejoin": ("marts", "fct_", "dim_"), "promote-join": ("staging", "stg_", "stg_")}


@pytest.mark.parametrize("rule", LAYERS)
@pytest.mark.parametrize(
    ("join", "seconds", "is_advised"),
    [
        ("sql_on: ${orders.buyer_id} = ${users.id} ;;", 0, False),
        ("foreign_key: orders.buyer_id", 0, False),
        ("sql_on: ${orders.payer_id} = ${users.id} ;;", 0, True),
        ("sql_on: ${orders.buyer_id} = ${users.id} ;;", 600, True),
    ],
)
def test_a_datasets_join_is_not_advised_again(shop, rule, join, seconds, is_advised):
    schema, fact, dimension = LAYERS[rule]
    orders, users = f"{fact}orders", f"{dimension}users"
    shop.source("orders", "id buyer_id payer_id amount")
    shop.source("users", "id region")
    shop.model(orders, "select * from {orders}", "id")
    shop.model(users, "select * from {users}", "id")
    shop.ran(
        f"select region, amount from {{{orders}}} join {{{users}}} u on u.id = buyer_id", seconds=seconds
    )
    shop.lookml = shop.folder / "lookml"
    lookml = f"""
        view: orders {{
          sql_table_name: {schema}.{orders} ;;
          dimension: buyer_id {{}}
          dimension: payer_id {{}}
        }}
        view: users {{ sql_table_name: {schema}.{users} ;; dimension: id {{ primary_key: yes }} }}
        explore: orders {{ join: users {{ {join} }} }}"""
    write(shop, "shop.model.lkml", lookml)
    shop.configure('[[bi]]\ntool = "looker"\npath = "lookml"')
    assert bool(shop.advice().rule(rule)) == is_advised
