"""Changes that add: columns, calculations and models; and the two that act on a whole model."""

import pytest
import yaml
from jinja2 import Template

from connectors.catalog import CatalogColumn, Table
from tests.patches.shop import Shop
from tests.patches.test_drop_columns import FLAGS, sql, without
from usage_advisor.changes import (
    AddCalculation,
    AddColumns,
    DropColumns,
    Lookup,
    Materialize,
    NewFlatMart,
    NewMart,
    NewRollup,
    RemoveModels,
)
from usage_advisor.patches.errors import Declined

ADD_NOTE = AddColumns("mart", "stg_orders", ("note",), (("id", "order_id"),))
NOTES = {1: "a", 2: "b", 3: "b", 4: None}
CARRIED = [
    "select\n  order_id as id,\n  amount⟦,⟧ -- money⟦\n  note⟧\nfrom ORDERS",
    "select order_id as id⟦, note⟧ from ORDERS",
    "select\n    order_id as id\n  , amount⟦\n  , note⟧\nfrom ORDERS",
    "with o as (select * from ORDERS),\nf as (\n  select\n    o.order_id as id,\n    u.name⟦,\n    o.note⟧\n"
    "  from o left join USERS u using (user_id)\n)\nselect * from f",
    "with o as (select order_id, amount⟦, note⟧ from ORDERS)\nselect order_id as id⟦, note⟧ from o\n"
    "{% if is_incremental() %}where amount > 5{% endif %}",
]
JOINED = [
    "select order_id as id, count(*) as n from ORDERS group by 1",
    "select distinct order_id as id from ORDERS -- no more",
    "select order_id as id from ORDERS union all select 77",
    "{{ config(x=1) }}\nwith o as (select order_id from ORDERS)\n\nselect a.order_id as id from o a, o b\n",
    "with o as (select order_id from ORDERS) select order_id + 0 as id from o order by 1 limit 2\n",
    "select order_id as id from (select order_id from ORDERS) join (select 'x' as note) on note = 'x'",
]


@pytest.mark.parametrize("text", CARRIED + JOINED)
def test_added_columns_leave_the_rows_as_they_are(tmp_path, text):
    shop = Shop(tmp_path, mart=without(text, "⟦", "⟧"))
    before = [shop.rows(**flags) for flags in FLAGS[:2]]
    shop.apply(ADD_NOTE)
    assert [shop.rows(without=["note"], **flags) for flags in FLAGS[:2]] == before
    assert all(row[-1] == NOTES.get(row[0]) for row in shop.rows()[1])
    assert shop.read() == without(text, "«", "»") if text in CARRIED else "left join" in shop.read()


def test_never_joins_on_what_is_not_known_to_be_a_key(tmp_path):
    shop = Shop(tmp_path, mart=sql(JOINED[0]))
    shop.amend("stg_orders", keys=())
    with pytest.raises(Declined, match="repeat rows"):
        shop.apply(ADD_NOTE)


@pytest.mark.parametrize(
    ("text", "is_wrapped"),
    [
        ("with f as (select order_id, amount from ORDERS)\nselect * from f\n", False),
        ("select order_id, o.user_id as amount from ORDERS o", False),
        ("select order_id, amount + 1 as amount from ORDERS", True),
        ("select status, sum(amount) as amount from ORDERS group by 1", True),
    ],
)
def test_calculations_read_the_models_outputs_and_stay_text(tmp_path, text, is_wrapped):
    shop = Shop(tmp_path, mart=sql(text), yaml="models:\n  - name: mart\n")
    _, before = shop.rows()
    shop.apply(AddCalculation("mart", "size", "CASE WHEN amount > 6 THEN '{{ BIG }}' ELSE '{% s' END"))
    assert shop.rows()[1] == [(*row, "{{ BIG }}" if (row[1] or 0) > 6 else "{% s") for row in before]
    assert ("base as (" in shop.read()) == is_wrapped
    [column] = yaml.safe_load(shop.read("schema.yml"))["models"][0]["columns"]
    assert "'{{ BIG }}'" in Template(column["description"]).render()


@pytest.mark.parametrize("empty", ["", "    columns:\n", "    columns: []\n"])
def test_documents_a_models_first_column(tmp_path, empty):
    shop = Shop(tmp_path, mart="select 1 as a", yaml=f"models:\n  - name: mart\n{empty}  - name: other\n")
    shop.apply(AddCalculation("mart", "b", "a * 2"))
    added = "    columns:\n      - name: b\n        description: Calculated as `a * 2`.\n"
    assert shop.read("schema.yml") == f"models:\n  - name: mart\n{added}  - name: other\n"


def test_changes_to_one_model_apply_in_turn(tmp_path):
    shop = Shop(tmp_path, mart=sql("select order_id as id, status, amount from ORDERS"))
    for change in (ADD_NOTE, AddCalculation("mart", "loud", "upper(note)"), DropColumns("mart", ("status",))):
        shop.apply(change)
    assert not shop.apply(ADD_NOTE).files
    shop.apply(Materialize("mart"))
    assert shop.rows()[0] == ["id", "amount", "note", "loud"]
    assert shop.rows()[1][0] == (1, 5, "a", "A")


TEAM_YAML = """version: 2

models:
  - name: stg_users
    columns:
      - name: email
        description: "Deprecated. To be removed on 2027-01-31. {{ doc('email') }}"
        policy_tags: [taxonomy/1]
        config:
          meta: {pii: true, advisor: {remove_on: '2027-01-31'}}
        data_tests: [not_null]

  - name: mart  # keep me
"""


def test_a_new_mart_takes_after_its_siblings(tmp_path):
    shop = Shop(tmp_path, mart="select 1 as a", yaml=TEAM_YAML)
    shop.amend("stg_users", columns={"name": {"description": "{# x"}})
    shop.apply(NewMart("dim_users", "stg_users", ("user_id",), ("user_id", "email", "name")))
    assert shop.read("dim_users.sql") == sql("select\n    user_id,\n    email,\n    name\nfrom USERS\n")
    assert shop.read("schema.yml").startswith(TEAM_YAML)
    entry = yaml.safe_load(shop.read("schema.yml"))["models"][-1]
    key, email, name = entry["columns"]
    assert key == {"name": "user_id", "data_tests": ["unique"]}
    assert email == {
        "name": "email",
        "description": "{{ doc('email') }}",
        "policy_tags": ["taxonomy/1"],
        "config": {"meta": {"pii": True}},
    }
    assert entry["description"] == "One row per user in `stg_users`."
    assert Template(name["description"]).render() == "{# x"


@pytest.mark.parametrize(
    ("dialect", "stored", "written"),
    [
        (
            "snowflake",
            ["ID", "Full Name", "lower", "ORDER", "START"],
            'id "Full Name" "lower" "ORDER" "START"',
        ),
        ("bigquery", ["Id", "order", "a b"], "Id `order` `a b`"),
        ("postgres", ["id", "Id2", "user x", 'a"b'], 'id "Id2" "user x" "a""b"'),
    ],
)
def test_quotes_as_the_warehouse_needs(tmp_path, dialect, stored, written):
    shop = Shop(tmp_path, mart="select 1 as a")
    columns = {name.lower(): CatalogColumn(name) for name in stored}
    shop.project.tables["memory.main.stg_users"] = Table("memory.main.stg_users", columns)
    shop.patcher(dialect).write([NewMart("dim_users", "stg_users", (), tuple(columns))])
    assert " ".join(line.strip(" ,") for line in shop.read("dim_users.sql").splitlines()[1:-1]) == written


def test_a_flat_mart_keeps_every_row_of_its_fact(tmp_path):
    shop = Shop(tmp_path, mart="{{ config(materialized='table') }} select 1 as a")
    lookup = Lookup("stg_users", (("user_id", "user_id"),), (("name", "user_name"),))
    shop.apply(NewFlatMart("flat", "stg_orders", ("order_id",), ("order_id",), (lookup,)))
    assert [row[:2] for row in shop.rows("flat")[1]] == [(1, "Ann"), (2, "Ann"), (3, "Bo"), (4, None)]
    assert shop.read("flat.sql").startswith("{{ config(materialized='table') }}")


def test_a_rollup_has_a_key_test_that_holds(tmp_path):
    shop = Shop(tmp_path, mart="select 1 as a")
    dimensions = (("month", "DATE_TRUNC('MONTH', ordered_on)"), ("note", "note"))
    shop.apply(NewRollup("agg", "stg_orders", dimensions, (("total", "SUM(amount)"), ("n", "COUNT(*)"))))
    shop.build("agg")
    key = yaml.safe_load(shop.read("agg.yml"))["models"][0]["tests"][0]["unique"]["column_name"]
    assert shop.db.sql(f"select count(distinct {key}), sum(total), sum(n) from agg").fetchall() == [
        (4, 19, 4)
    ]


@pytest.mark.parametrize("name", ["mart", "stg_users", "elsewhere", "../../x", "{{ x }}"])
def test_never_overwrites_a_model(tmp_path, name):
    shop = Shop(tmp_path, mart="select 1 as a")
    shop.write("models/other/Elsewhere.sql", "select 1")
    before = shop.files()
    with pytest.raises(Declined, match="name"):
        shop.apply(NewMart(name, "stg_users", (), ("name",)))
    assert shop.files() == before


@pytest.mark.parametrize(
    "text",
    [
        "⟦{{ config(materialized='table') }}\n\n⟧select 1",
        '{{ config(tags="a", materialized = "«view»⟦table⟧") }} select 1',
        "{{ config(\n    ⟦materialized='table',\n    ⟧tags='a'\n) }}\nselect 1",
    ],
)
def test_materializes(tmp_path, text):
    shop = Shop(tmp_path, mart=without(text, "⟦", "⟧"))
    shop.apply(Materialize("mart"))
    assert shop.read() == without(text, "«", "»")


def test_materializes_in_yaml_if_it_is_set_there(tmp_path):
    text = "models:\n  - name: mart\n    config: {materialized: view}  # cheap\n"
    shop = Shop(tmp_path, mart="select 1", yaml=text)
    shop.apply(Materialize("mart"))
    assert (shop.read(), shop.read("schema.yml")) == ("select 1", text.replace("view", "table"))


def test_declines_when_jinja_picks_the_materialization(tmp_path):
    shop = Shop(tmp_path, mart="{{ config(materialized='view' if var('a') else 'table') }} select 1")
    with pytest.raises(Declined, match="Jinja decides"):
        shop.apply(Materialize("mart"))


def test_removes_models_with_their_yaml_and_tests(tmp_path):
    text = (
        "models:\n«  - name: mart\n    columns:\n      - name: a\n\n»  # Stays.\n  - name: other\n"
        "«\nunit_tests:\n  - name: works\n    model: mart\n»"
    )
    shop = Shop(tmp_path, mart="select 1 as a", other="select 1", yaml=without(text, "⟦", "⟧"))
    shop.write("tests/positive.sql", "select * from {{ ref('mart') }} where a < 0")
    patch = shop.apply(RemoveModels(("mart",)))
    assert [file.path for file in patch.files if file.after is None] == [
        "models/marts/mart.sql",
        "tests/positive.sql",
    ]
    assert shop.read("schema.yml") == without(text, "«", "»")


def test_keeps_a_model_that_is_still_referred_to(tmp_path):
    shop = Shop(tmp_path, mart="select 1 as a")
    shop.write("models/new.sql", 'select *\nfrom {{ ref("shop", "mart") }}')
    with pytest.raises(Declined, match=r"models/new\.sql:2 still refers"):
        shop.apply(RemoveModels(("mart",)))


def test_a_long_case_has_a_line_for_each_branch(tmp_path):
    shop = Shop(tmp_path, mart=sql("select\n    order_id,\n    amount\nfrom ORDERS"))
    formula = "case when amount > 6 then 'large' when amount > 2 then 'medium' else 'small' end"
    shop.apply(AddCalculation("mart", "size", formula))
    assert shop.read().split("\n")[3:8] == [
        "    case",
        "        when amount > 6 then 'large'",
        "        when amount > 2 then 'medium'",
        "        else 'small'",
        "    end as size",
    ]


def test_an_inline_list_of_columns_gains_and_loses_one(tmp_path):
    listed = "models:\n  - name: mart\n    columns: [{name: id}, {name: amount}]\n"
    shop = Shop(tmp_path, mart=sql("select order_id as id, amount from ORDERS"), yaml=listed)
    shop.amend("stg_orders", columns={"note": {"description": "Free text"}})
    shop.apply(DropColumns("mart", ("amount",)), ADD_NOTE)
    assert shop.read("schema.yml") == listed.replace("amount", "note, description: Free text")


def test_a_model_that_ends_in_a_star_is_continued_in_its_own_way(tmp_path):
    imports = "with orders as (\n    select * from ORDERS\n),\n\n"
    totals = "totals as (\n    select user_id, sum(amount) as spent from orders group by 1\n)"
    shop = Shop(tmp_path, mart=sql(f"{imports}{totals}\n\nselect * from totals\n"))
    shop.apply(AddColumns("mart", "stg_users", ("region",), (("user_id", "user_id"),)))
    assert shop.read() == sql(
        f"{imports}{totals},\n\nusers as (\n    select * from USERS\n),\n\n"
        "final as (\n    select\n        totals.*,\n        users.region\n    from totals\n"
        "    left join users\n        on totals.user_id = users.user_id\n)\n\nselect * from final\n"
    )


def test_a_calculation_follows_a_macro_that_lists_columns(tmp_path):
    before = "select\n    {{ dbt_utils.star(ref('stg_orders')) }}\nfrom ORDERS\n"
    shop = Shop(tmp_path, mart=sql(before))
    shop.apply(AddCalculation("mart", "twice", "amount * 2"))
    assert shop.read() == sql(before.replace("}}\n", "}},\n    amount * 2 as twice\n"))


def test_two_changes_never_make_a_cycle(tmp_path):
    shop = Shop(tmp_path, mart="select 1 as id, 2 as a", other="select 1 as id, 3 as b")
    for name in shop.marts:
        shop.amend(name, keys=(("id",),))
    on = (("id", "id"),)
    with pytest.raises(Declined, match="`mart` is built from it"):
        shop.apply(AddColumns("mart", "other", ("b",), on), AddColumns("other", "mart", ("a",), on))


def test_a_private_model_is_read_only_within_its_group(tmp_path):
    shop = Shop(tmp_path, mart=sql("select user_id from ORDERS"))
    shop.amend("stg_users", group="crm", config={"access": "private"})
    change = AddColumns("mart", "stg_users", ("region",), (("user_id", "user_id"),))
    with pytest.raises(Declined, match="private to the group `crm`"):
        shop.apply(change)
    shop.amend("mart", group="crm")
    assert shop.apply(change).files
