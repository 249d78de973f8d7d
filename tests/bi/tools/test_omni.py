import json

import pytest

from connectors.bi.omni import TOOL
from connectors.bi.record import FieldId, Origin
from connectors.bi.tool import Removal
from connectors.errors import InputError
from tests.bi.tools.kit import edited, fields, read, site_of, used, write
from tests.kit import with_users

USERS = """
    # Reference this view as marts__dim_users
    schema: marts
    table_name: dim_users

    dimensions:
      email: {}

      # Nobody knows what this was for.
      spare:
        label: Spare # as it was

      domain:
        sql: split_part(${email}, '@', 2)
        drill_fields: [ spare, email ]

    measures:
      total_spare:
        sql: ${marts__dim_users.spare}
        aggregate_type: sum
        filters:
          domain:
            is: example.com
"""
FILES = {
    "omni/model.yaml": "included_schemas: [ marts ]\n",
    "omni/marts/dim_users.view.yaml": USERS,
    "omni/relationships.yaml": """
        - join_from_view: marts__dim_users
          join_to_view: staging__stg_users
          join_to_view_as: raw
          on_sql: ${marts__dim_users.user_id} = ${raw.user_id}
    """,
    "omni/users.topic.yaml": """
        base_view: marts__dim_users
        fields: [ all_views.*, -marts__dim_users.spare ]
        joins:
          raw: {}
        access_filters:
          - field: raw.account_id
            user_attribute: account
        default_filters:
          raw.plan:
            is: pro
        views:
          marts__dim_users:
            dimensions:
              spare:
                label: Extra
    """,
}


@pytest.fixture
def site(shop):
    write(with_users(shop).folder, FILES)
    return site_of(shop, "omni", path="omni")


def test_views_topics_and_the_unlisted_fields_that_they_name(site):
    model = read(site)
    found, (topic,) = fields(model), model.datasets
    assert not model.unreadable
    assert found["marts__dim_users.domain"].sql == ("split_part(${marts__dim_users|email}, '@', 2)",)
    assert found["marts__dim_users.domain"].place.line == 12
    assert found["marts__dim_users.domain"].needs == ()  # a drill holds nothing
    assert found["marts__dim_users.total_spare"].filters == (FieldId("marts__dim_users", "domain"),)
    assert found["staging__stg_users.account_id"].origin is Origin.GENERATED
    assert [(join.view, join.alias) for join in topic.joins] == [("staging__stg_users", "raw")]
    assert (topic.access_filters, topic.needs) == ((("raw", "account_id"),), (("raw", "plan"),))


def test_a_field_goes_from_every_layer_and_list(site):
    edits = edited(site, "remove", "marts__dim_users.spare", "marts__dim_users.total_spare")
    assert edits["omni/marts/dim_users.view.yaml"].endswith(
        "  email: {}\n\n  # Nobody knows what this was for.\n\n  domain:\n"
        "    sql: split_part(${email}, '@', 2)\n    drill_fields: [ email ]\n"
    )
    assert "spare" not in edits["omni/users.topic.yaml"]
    assert "fields: [ all_views.* ]" in edits["omni/users.topic.yaml"]


def test_another_model_keeps_its_namesake(site):
    write(site.folder, {name.replace("omni/", "omni/other/"): text for name, text in FILES.items()})
    model = read(site)
    view = next(view for view in model.views if view.place.path == "omni/marts/dim_users.view.yaml")
    removal = Removal([(view, field) for field in view.fields if "spare" in field.name], [], [])
    edits = TOOL.remove(site, removal, lambda path: (site.folder / path).read_text())
    assert sorted(edits) == ["omni/marts/dim_users.view.yaml", "omni/users.topic.yaml"]


def test_hiding_twice_changes_nothing_more(site):
    edits = edited(site, "hide", "marts__dim_users.email", "marts__dim_users.spare")
    text = edits["omni/marts/dim_users.view.yaml"]
    assert "  email: { hidden: true }\n" in text
    assert "    label: Spare # as it was\n    hidden: true\n" in text
    write(site.folder, edits)
    assert edited(site, "hide", "marts__dim_users.email", "marts__dim_users.spare") == {}


def test_extends_query_views_and_workbooks(site):
    query = {
        "fields": ["child.domain"],
        "filters": {"marts__dim_users.joined_at[month]": {"values": ["a.b"]}},
    }
    document = {
        "name": "Growth",
        "queryPresentations": {"data": {"1": {"name": "By domain", "query": query}}},
    }
    write(
        site.folder,
        {
            "omni/child.view": "extends: [ marts__dim_users, child ]\ndimensions:\n  domain:\n    label: D\n",
            "omni/mails.query.view": "sql: select email from ${marts__dim_users} where "
            "{{# child.email.filter }} email {{/ child.email.filter }}",
            "omni/__documents/ab-growth/document.json": json.dumps(document),
        },
    )
    model = read(site)
    views = {view.name: view for view in reversed(model.views)}
    assert views["child"].tables == ("marts.dim_users",)
    assert fields(model)["child.domain"].sql == ("split_part(${child|email}, '@', 2)",)
    assert views["mails"].queries == ("select email from ${marts__dim_users} where ( email ) IS NOT NULL",)
    assert views["mails"].needs == (("child", "email"),)
    assert used(model.dashboards[0]) == {"child.domain", "marts__dim_users.joined_at"}


@pytest.mark.parametrize("text", ["schema: marts\ndimensions: [ a", "schema: marts\ndimensions: [ a ]"])
def test_a_faulty_file_is_reported_and_the_rest_is_read(site, text):
    write(site.folder, {"omni/marts/orders.view.yaml": text})
    model = read(site)
    (fault,) = model.unreadable
    assert (fault.place.path, fault.place.line >= 2) == ("omni/marts/orders.view.yaml", True)
    assert "orders" in fault.text
    assert "marts__dim_users.email" in fields(model)


def test_a_faulty_file_stops_only_a_cut_that_it_may_mention(site):
    write(site.folder, {"omni/other.topic.yaml": "fields: [ marts__dim_users.total_spare"})
    assert edited(site, "remove", "marts__dim_users.domain")
    with pytest.raises(InputError, match=r"other\.topic\.yaml"):
        edited(site, "remove", "marts__dim_users.total_spare")
