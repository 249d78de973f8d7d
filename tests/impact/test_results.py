"""Changes that break nothing, and may or may not change what readers get."""

import pytest

ITEMS = "user_id, email, spare"
LOOKUP = "select u.user_id, u.email, a.tier from {stg_users} u JOIN {stg_accounts} a using (account_id)"


@pytest.mark.parametrize(
    ("sql", "notes"),
    [
        (f"with u as (select * from {{stg_users}}) /* tidy */ SELECT {ITEMS} from u where 1 = 1", []),
        (f"select {ITEMS} from {{stg_users}} where not is_test", ["changed-filter:dim_users"]),
        (f"select {ITEMS} from {{stg_users}} where user_id > (select max(user_id) from {{dim_users}})", []),
        (f"select distinct {ITEMS} from {{stg_users}}", []),
        (
            "select max(user_id) as user_id, email from {stg_users} group by 2",
            ["changed-grain:dim_users", "changed-column:dim_users.user_id"],
        ),
        ("select user_id, lower(email) as email from {stg_users}", ["changed-column:dim_users.email"]),
        ("select user_id, email, spare + 1 as spare from {stg_users}", []),
        (LOOKUP.replace("JOIN", "left join"), []),
        (LOOKUP.replace("JOIN", "join"), ["changed-grain:dim_users"]),
        (
            LOOKUP.replace("JOIN", "left join").replace("using (account_id)", "on a.tier = u.plan"),
            ["changed-grain:dim_users"],
        ),
    ],
)
def test_an_edit_of_a_used_model(pr, sql, notes):
    pr.shop.source("accounts", "id tier")
    pr.shop.model("stg_accounts", "select id as account_id, tier from {accounts}", key="account_id")
    pr.deploy().edit("dim_users", sql)
    assert pr.notes() == notes


def test_an_edit_upstream_is_named_once_with_the_readers_downstream(pr):
    pr.deploy().edit("stg_users", "select id as user_id, email, spare from {users} where not is_test")
    (change,) = pr.result().may_change
    assert (change.id, change.evidence.people) == ("changed-filter:stg_users", 5)


def test_a_rename_that_the_child_undoes_changes_nothing(pr):
    pr.deploy().edit("stg_users", "select id as user_id, email as address, spare from {users}")
    pr.edit("dim_users", "select user_id, address as email, spare from {stg_users}")
    assert pr.notes() == []


def test_a_one_off_from_before_the_window_is_named(pr):
    pr.shop.ran("select spare from {dim_users}", by="cfo", days=[100])
    pr.deploy().edit("dim_users", "select user_id, email from {stg_users}")
    assert pr.notes() == ["removed-column:dim_users.spare"]
    assert pr.result().may_change[0].dependents == ["cfo"]


def test_an_export_of_all_columns_is_named_when_they_shift(pr):
    pr.shop.ran("copy into @outbox from (select * from {dim_users})", by="etl")
    pr.deploy().edit("dim_users", "select email, user_id, spare from {stg_users}")
    assert pr.notes() == ["shifted-columns:dim_users"]


@pytest.mark.parametrize(
    ("config", "items", "is_named"),
    [
        ({"materialized": "incremental"}, "user_id, email", True),
        ({"materialized": "incremental", "on_schema_change": "sync_all_columns"}, "user_id, email", False),
        ({"materialized": "incremental"}, "user_id, email, spare + 1 as spare", False),
        ({"materialized": "dynamic_table"}, "user_id, email, spare + 1 as spare", True),
    ],
)
def test_a_change_that_a_plain_build_would_not_carry_out_is_named(pr, config, items, is_named):
    pr.shop.entries["dim_users"]["config"] |= config
    pr.deploy().edit("dim_users", f"select {items} from {{stg_users}}")
    assert pr.notes() == ["needs-refresh:dim_users"] * is_named
