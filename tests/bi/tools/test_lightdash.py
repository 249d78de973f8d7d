import textwrap

import pytest
import yaml

from connectors.bi.record import Origin
from tests.bi.tools.kit import edited, fields, read, site_of, used, write
from tests.kit import with_users

PATH = "models/users.yml"
SCHEMA = """
    models:
      - name: dim_users
        config:
          meta:
            primary_key: user_id
            joins:
              - join: stg_users
                alias: raw
                sql_on: ${dim_users.user_id} = ${raw.user_id}
                fields: [plan, is_test]
            metrics:
              # For the board.
              most_spare:
                type: max
                sql: ${TABLE}.spare
        columns:
          - name: user_id
            meta:
              metrics:
                users:
                  type: count_distinct
                  show_underlying_values: [email, spare]
                  filters:
                    - raw.plan: pro
          - name: email # unique
          - name: spare
            meta:
              dimension:
                type: date
          - name: has_spare
            meta:
              dimension:
                sql: ${spare_month} > ${ld.parameters.since}
      - name: stg_users
        columns:
          - name: user_id
          - name: plan
          - name: is_test
"""
CHART = """
    name: Sign-ups
    slug: sign-ups
    metricQuery:
      exploreName: dim_users
      dimensions: [raw_plan, shout]
      metrics: [dim_users_users]
      sorts: [{fieldId: share}]
      filters:
        dimensions: {and: [{target: {fieldId: dim_users_spare_month_name}, values: [dim_users_email]}]}
      tableCalculations: [{name: share, sql: "${dim_users.most_spare} / 2"}]
      customDimensions: [{id: shout, name: Shout, table: dim_users, sql: "upper(${TABLE}.email)"}]
"""


def with_meta(shop):
    with_users(shop)
    write(shop.folder, {PATH: SCHEMA})
    for model in yaml.safe_load(textwrap.dedent(SCHEMA))["models"]:
        entry = shop.entries[model["name"]]
        entry["config"] |= model.get("config", {})
        entry |= {
            "patch_path": f"shop://{PATH}",
            "columns": {each["name"]: each for each in model["columns"]},
        }
    shop.listed("dim_users", "user_id email spare")
    return shop


@pytest.fixture
def site(shop):
    return site_of(with_meta(shop), "lightdash")


def test_fields_and_joins_come_from_meta(site):
    model = read(site)
    found = fields(model)
    assert not model.unreadable
    assert found["dim_users.has_spare"].sql == ("${dim_users|spare} > NULL",)
    assert found["dim_users.users"].sql == ("${dim_users|user_id}",)
    assert found["dim_users.users"].filters == (("raw", "plan"),)
    assert str(found["dim_users.most_spare"].place) == f"{PATH}:13"
    assert found["stg_users.user_id"].origin is Origin.GENERATED
    assert model.datasets[0].joins[0].sql == ("${dim_users|user_id} = ${raw|user_id}",)


def test_charts_and_dashboards_as_code(site):
    tiles = "tiles: [{properties: {chartSlug: sign-ups}}, {properties: {chartSlug: lost}}]"
    filters = "filters: {dimensions: [{target: {fieldId: raw_is_test}}]}"
    board = f"name: Growth\nslug: growth\n{tiles}\n{filters}"
    write(site.folder, {"lightdash/charts/a.yml": CHART, "lightdash/dashboards/b.yml": board})
    model = read(site)
    (dashboard,) = model.dashboards
    own = {f"dim_users.{name}" for name in ("users", "spare", "most_spare", "shout of sign-ups")}
    assert used(dashboard) == {"raw.plan", "raw.is_test", *own}
    assert [(str(fault.place), fault.text) for fault in model.unreadable] == [
        ("lightdash/dashboards/b.yml:3", "")
    ]


def test_a_cut_takes_metrics_made_up_columns_and_their_mentions(site):
    names = ("dim_users.spare", "dim_users.has_spare", "dim_users.most_spare", "stg_users.is_test")
    text = edited(site, "remove", *names)[PATH]
    assert "has_spare" not in text
    assert "most_spare" not in text
    for kept in (
        "fields: [plan]\n",
        "show_underlying_values: [email]\n",
        "email # unique",
        "- name: spare\n",
    ):
        assert kept in text


def test_hiding(site):
    columns = yaml.safe_load(edited(site, "hide", "dim_users.email", "dim_users.spare")[PATH])["models"][0][
        "columns"
    ]
    assert columns[1] == {"name": "email", "config": {"meta": {"dimension": {"hidden": True}}}}
    assert columns[2]["meta"]["dimension"] == {"type": "date", "hidden": True}


def test_without_its_yaml_a_field_cannot_be_edited(site):
    (site.folder / PATH).unlink()
    assert not fields(read(site))["dim_users.most_spare"].is_editable


def test_a_model_in_a_file_of_its_own(site):
    text = "type: model\nname: plans\nsql_from: db.staging.stg_users\ndimensions:\n"
    text += "  - name: plan\n    sql: ${TABLE}.plan\n  - name: extra\n    sql: spare\n"
    write(site.folder, {"lightdash/models/plans.yml": text})
    assert read(site).views[-1].queries == ("SELECT * FROM db.staging.stg_users",)
    assert edited(site, "remove", "plans.extra") == {
        "lightdash/models/plans.yml": text.partition("  - name: extra")[0]
    }
