"""What holds for both warehouses."""

import json
import random
import re
import sys

import pyarrow.parquet as pq
import pytest

from connectors.catalog import ObjectKind
from tests.sync.seeds import ago, query, select
from usage_advisor.history.store import reading

ACCOUNTS = "select account_name from analytics.marts.dim_accounts"
RUNS = """select day, shape, user_name, client_tags, succeeded, sum(queries), round(sum(seconds), 3),
    round(sum(cost), 9), cost_unit, cost_is_estimate
    from runs join senders using (sender) where queries > 0 group by all order by all"""


def export(site, views):
    path = site.folder / "export.parquet"
    pq.write_table(views["query_history" if site.kind == "snowflake" else "jobs"], path)
    return path


def test_a_sync_gives_the_advice_of_the_exported_log(site, demo, advisor):
    unquoted = r"""regexp_replace(query_text, '"analytics"\."(\w+)"\."(\w+)"', 'analytics.\1.\2', 'g')"""
    behind = f"to_days(('{ago(1).date()}'::date - max(start_time::date) over ())::int)"  # its dates are fixed
    moved = f"select * replace ({unquoted} as query_text, start_time + {behind} as start_time) from log"
    recent = f"from ({moved}) where start_time >= '{ago(42)}'"
    views = site.load(select(recent, log=pq.read_table(demo.log)))  # some 6,000 groups, in pages of 2,000
    site.configure(days_per_chunk=30)
    advisor("sync", "--days", 43)
    live = json.loads(advisor("recommend", "--format", "json").out)
    exported = json.loads(advisor("recommend", "--format", "json", "--log", export(site, views)).out)

    assert {"promote-model", "prune-columns"} <= {each["rule"] for each in live["recommendations"]}
    for part in ("window", "summary", "recommendations", "held"):
        assert json.dumps(live[part], indent=0) == json.dumps(exported[part], indent=0)


def test_grouping_loses_nothing_that_an_import_keeps(site, advisor):
    """The doubles' hashes ignore every literal, also those that change what a query reads or means."""
    pick = random.Random(4).choice
    bodies = [
        *(f"select * from analytics.marts.dim_users limit {n}" for n in (0, 10, 100000)),
        *(f"select * from analytics.marts.dim_users where {n}=1" for n in (0, 1)),
        *(f"select a, b from t group by {n}" for n in (1, 2)),
        *(f"select * from identifier('marts.{name}')" for name in ("dim_users", "dim_accounts")),
        *(f"select * from `logs.events_*` where _TABLE_SUFFIX = '{day}'" for day in ("2026", "2027")),
        *(f"select a from `events.{n}` where b = {n}" for n in (1, 2)),
        *(
            f"select a from t where b = 'it\\'s {n} -- 100%' and c in ({n}, 7) limit {n % 2}"
            for n in range(9)
        ),
    ]
    comments = ["", *(f'\n-- {{"client":"Metabase","userId":{n},"dashboardId":{n % 3}}}' for n in range(14))]
    rows = [
        query(
            pick(bodies) + pick(comments),
            start_time=ago(pick([0, 1, 5, 6]), pick([0, 23])),
            database_name=pick(["ANALYTICS", "OTHER"]),
            execution_status=pick(["SUCCESS"] * 5 + ["FAIL"]),
            reservation_id=pick([None, "r1"]),
            warehouse_size=pick(["X-Small", "Large", None]),
            execution_time=pick([100, 9000]),
        )
        for _ in range(3000)
    ]
    path = export(site, site.load(rows))
    advisor("import", path)
    imported = site.stored(RUNS)
    advisor("sync")

    assert site.stored(RUNS) == imported
    assert site.stored("select count(*) from runs where queries > 0") < len(rows)


def test_a_text_is_fetched_once_in_a_sync(site, advisor):
    site.load([query(f"{ACCOUNTS} where account_id = {n}", days_ago=n) for n in range(5, 35)])
    site.configure(days_per_chunk=10)
    advisor("sync", "--days", 35)

    assert site.stored() == 30
    (asked,) = (statement for statement in site.double.statements if "as sample_id, query" in statement)
    assert len(re.findall(r"q\d{9}", asked)) == 3


def test_a_second_sync_asks_only_for_unsettled_days_and_finds_late_rows(site, advisor):
    rows = [query(ACCOUNTS, days_ago=n) for n in (0, 1, 20, 170)]
    site.load(rows)
    advisor("sync")
    site.load([*rows, query(ACCOUNTS, days_ago=1), query(ACCOUNTS, days_ago=20)])
    advisor("sync")
    assert site.stored() == 5
    assert sum("group by text_key" in statement for statement in site.double.statements) == 1

    advisor("sync", "--again")
    assert site.stored() == 6


def test_an_interrupted_sync_keeps_its_chunks_and_resumes(site, advisor):
    site.load([query(ACCOUNTS, days_ago=n) for n in range(40)])
    site.configure(days_per_chunk=20)
    site.double.fail((f"^(?=.*group by text_key).*{ago(39).date()}", "timeout"))
    assert "resumes" in advisor("sync", "--days", 40, status=3).err
    assert 20 < site.stored() < 40
    assert "did not finish" in advisor("recommend", "--format", "json").out

    site.double.fail()
    site.configure()
    advisor("sync", "--days", 40)
    assert site.stored() == 40
    assert "did not finish" not in advisor("recommend", "--format", "json").out


def test_a_dropped_connection_is_explained(site, advisor):
    site.load([])
    site.configure(timeout_seconds=1)
    site.double.fail((r"\.(views|TABLES)\s", "drop"))
    assert "resumes" in advisor("sync", status=3).err


def test_an_empty_log_is_said_and_erases_no_import(site, advisor):
    advisor("import", export(site, site.load([query(ACCOUNTS)])))
    site.load([])
    assert "has no queries" in advisor("sync").err
    assert site.stored() == 1


def test_our_own_queries_are_left_out(site, advisor):
    ours = query(ACCOUNTS, query_tag="usage-advisor", labels=[{"key": "app", "value": "usage-advisor"}])
    site.load([ours, query(ACCOUNTS)])
    advisor("sync")
    assert site.stored() == 1


def test_a_missing_grant_is_printed_and_leaves_the_store_whole(site, advisor):
    site.load([query(ACCOUNTS, days_ago=0)])
    advisor("sync")
    site.double.fail((r"\.(query_history|JOBS)\s", "deny"))
    remedy = {
        "snowflake": "GRANT DATABASE ROLE SNOWFLAKE.GOVERNANCE_VIEWER TO ROLE AUDITOR;",
        "bigquery": "analytics --member=user:<your address> --role=roles/bigquery.resourceViewer",
    }[site.kind]

    assert remedy in advisor("sync", status=3).err
    assert remedy in advisor("doctor", status=1).out
    assert site.stored() == 1


def test_wrong_credentials(site, advisor):
    site.profile(**{"password" if site.kind == "snowflake" else "token": "wrong-horse"})
    assert "credentials in the dbt profile" in advisor("sync", status=3).err
    assert "credentials in the dbt profile" in advisor("doctor", status=1).out


@pytest.mark.parametrize(
    ("kind", "module"), [("snowflake", "snowflake.connector"), ("bigquery", "google.cloud.bigquery")]
)
def test_a_missing_client_says_what_to_install(kind, module, project, advisor, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    (project / "profiles.yml").write_text(
        f"quillbeam: {{outputs: {{default: {{type: {kind}, account: a}}}}}}"
    )
    assert f"pip install 'usage-advisor[{kind}]'" in advisor("sync", status=2).err


def test_another_warehouse_is_pointed_to_import(project, advisor):
    assert "advisor import" in advisor("sync", status=2).err
    assert not (project / ".advisor").exists()


def test_routines_are_read_however_old_they_are(site, advisor):
    def named(prefix, name, **fields):
        return {
            f"{prefix}_catalog": "ANALYTICS",
            f"{prefix}_schema": "OTHER",
            f"{prefix}_name": name,
            **fields,
        }

    body = "select max(network) from analytics.marts.fct_ad_attribution"
    place = {"database_name": "ANALYTICS", "schema_name": "OTHER"}
    listed = {
        "bigquery": {
            "routines": [named("routine", "F", ddl=f"create function analytics.other.f() as (({body}))")]
        },
        "snowflake": {
            "functions": [named("function", "F", function_definition=body)],
            "procedures": [named("procedure", "P", procedure_definition=f"begin {body}; end")],
            "tasks": [
                {"task_database": "ANALYTICS", "task_schema": "OTHER", "task_name": "T", "definition": body}
            ],
            "shown_alerts": [{**place, "name": "A", "condition": body, "action": "call notify()"}],
            "masking_policies": [named("policy", "M", policy_body=f"({body})")],
        },
    }[site.kind]
    site.load([query(ACCOUNTS)], **listed)
    advisor("sync", "--days", 20)
    with reading(site.folder / ".advisor/usage.duckdb") as store:
        found = [table for table in store.catalog()[0].values() if table.kind is ObjectKind.ROUTINE]
    assert [body in routine.definition for routine in found] == [True] * len(listed)

    site.double.fail((r"\.(functions|ROUTINES)", "deny"))
    assert "The SQL of functions" in advisor("sync", "--days", 1).err
