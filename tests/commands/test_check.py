"""`advisor check`, as a pull request's CI runs it: another target, and no fresh catalog."""

import json

import pytest

from tests.kit import advisor, with_users


@pytest.fixture
def shop(shop):
    with_users(shop).listed("dim_users", "user_id email spare")
    shop.write_project("production")
    return shop


def edit(shop, name, sql):
    shop.entries[name] |= {"raw_code": sql, "compiled_code": shop.sql(sql)}


def check(shop, *arguments):
    manifest = shop.write_project() / "manifest.json"
    manifest.write_text(json.dumps(shop.manifest).replace('"db"', '"ci"').replace("db.", "ci."))
    return advisor("check", "--base", "production", "--log", shop.write_log(), *arguments)


def removed(shop):
    result = check(shop, "--format", "json")
    ids = [removal["id"] for removal in result.json["removals"]]
    assert result.status == bool(ids)
    return ids


def test_no_change_and_an_unread_column_pass(shop):
    assert removed(shop) == []
    edit(shop, "dim_users", "select user_id, email from {stg_users}")
    assert removed(shop) == []


def test_a_renamed_column_names_its_readers(shop):
    shop.ran('select email from {dim_users}\n-- {"client":"Metabase","dashboardId":3}', by="metabase")
    edit(shop, "dim_users", "select user_id, email as address, spare from {stg_users}")
    result = check(shop, "--format", "markdown")
    assert result.status == 1
    assert "`dim_users.email` was renamed to `address`" in result.out
    assert "metabase dashboard 3, last on 2026-06-30" in result.out
    assert "removed-column:dim_users.email" in check(shop).out


def test_a_removal_upstream_is_followed_through_a_star(shop):
    shop.model("dim_all", "select * from {stg_users}")
    shop.listed("dim_all", "user_id account_id email plan spare is_test")
    shop.ran("select plan from {dim_all}", by="flo", days=1)
    shop.write_project("production")
    edit(shop, "stg_users", "select id as user_id, email, spare from {users}")
    assert removed(shop) == ["removed-column:dim_all.plan"]


@pytest.mark.parametrize(
    ("how", "fails"),
    [
        ({"by": "flo", "days": [100]}, False),
        ({"by": "flo", "days": [100, 190, 280]}, True),
        ({"by": "census", "days": [100]}, True),
        ({"by": "monte_carlo", "sql": "select count(spare), max(spare) from {dim_users}"}, False),
        ({"by": "monte_carlo"}, True),  # it fetches rows, whatever its name
    ],
)
def test_only_a_recent_or_scheduled_reader_counts(shop, how, fails):
    shop.ran(**{"sql": "select spare from {dim_users}", **how})
    edit(shop, "dim_users", "select user_id, email from {stg_users}")
    assert bool(removed(shop)) == fails


@pytest.mark.parametrize("change", [{"alias": "users"}, {"config": {"materialized": "ephemeral"}}, None])
def test_a_model_whose_table_goes_until_it_is_dismissed(shop, change):
    if change:
        shop.entries["dim_users"] |= change
    else:
        del shop.manifest["nodes"]["model.shop.dim_users"]
    assert removed(shop) == ["removed-model:dim_users"]
    advisor("dismiss", "removed-model:dim_users", "--reason", "Its readers have been told")
    assert removed(shop) == []


def test_a_model_that_is_renamed_but_keeps_its_table_passes(shop):
    del shop.manifest["nodes"]["model.shop.dim_users"]
    shop.model("dim_people", "select user_id, email from {stg_users}", alias="dim_users")
    assert removed(shop) == []


def test_new_columns_that_nobody_asked_for_are_noted(shop):
    shop.ran("select plan from {stg_users}", by="flo", days=1)
    edit(shop, "dim_users", "select user_id, email, spare, plan, is_test from {stg_users}")
    result = check(shop, "--format", "json")
    assert (result.status, result.json["unasked"]) == (0, [{"model": "dim_users", "columns": ["is_test"]}])


def test_a_manifest_that_was_only_parsed_cannot_pass(shop):
    shop.entries["dim_users"] |= {"raw_code": "select 1", "compiled_code": None}
    result = check(shop)
    assert (result.status, "dbt compile" in result.err) == (2, True)


def test_a_view_made_long_ago_still_reads(shop):
    shop.ran("create view db.team.mine as select spare from {dim_users}", by="flo", days=[115])
    edit(shop, "dim_users", "select user_id, email from {stg_users}")
    (removal,) = check(shop, "--format", "json").json["removals"]
    assert removal["column"] == "spare"
    assert "the view `db.team.mine`" in removal["why"]
