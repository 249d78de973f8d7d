"""Readers that leave no query, and the doubts about what a sync could not see."""

import json

import pytest

from tests.sync.seeds import audit_entry, bigquery_views, query, select
from tests.sync.test_sync import ACCOUNTS, export

DAILY = [query(ACCOUNTS, days_ago=n) for n in range(120)]
UNREAD = "rpt_retention_cohorts"


def unseen(advice):
    return {id for id in advice.doubts if id.startswith(("unseen", "read-elsewhere", "jobs-elsewhere"))}


def test_what_could_not_be_seen_is_a_doubt_until_granted_or_dismissed(site, advisor):
    site.load(DAILY)
    site.double.fail(("grants_to_shares|SCHEMATA_LINKS", "deny"))
    advisor("sync")
    advice = site.advice(advisor)
    assert unseen(advice) == {"unseen:no-shares"}
    assert "Ask an administrator to run" in json.dumps(advice.doubts["unseen:no-shares"])
    assert UNREAD in advice.cuts - advice.sure_cuts

    site.double.fail(("query_attribution|access_history|TABLE_STORAGE", "deny"))  # these hide no reader
    advisor("sync")
    assert UNREAD in site.advice(advisor).sure_cuts

    site.double.fail((r"\.(functions|ROUTINES)", "deny"))
    advisor("sync")
    [doubt] = unseen(site.advice(advisor))
    advisor("dismiss", doubt, "--reason", "We have none.")
    assert UNREAD in site.advice(advisor).sure_cuts


@pytest.mark.parametrize("flag", ["is_iceberg", "is_hybrid"])
def test_a_table_whose_reads_are_not_all_logged_is_held(flag, snowflake, advisor):
    views = snowflake.load(DAILY)
    flagged = f"select * replace (if(table_name ilike '{UNREAD}', 'YES', 'NO') as {flag}) from tables"
    snowflake.double.load({"tables": select(flagged, tables=views["tables"])})
    advisor("sync")
    assert flag.removeprefix("is_") in snowflake.advice(advisor).held[UNREAD].lower()


def direct_reads():
    return [
        *(audit_entry(f"marts.{UNREAD}", days_ago=n, fields=["cohort_month"]) for n in range(1, 6)),
        audit_entry("marts.dim_users$2026", "TABLEDATA_LIST_REQUEST", fields=["email"], fieldsTruncated=True),
        audit_entry("marts.fct_ad_attribution", "READ_ROWS"),
        audit_entry("marts.fct_ad_attribution", "JOB", job_project="analytics"),
        audit_entry("_results.anon1"),
    ]


@pytest.mark.parametrize("way", ["sync", "import"])
def test_a_read_without_a_query_keeps_its_columns_and_is_demand(way, bigquery, advisor):
    bigquery.load(DAILY)
    entries = direct_reads()
    (bigquery.folder / "audit.json").write_text(json.dumps(entries, indent=2))
    if way == "sync":
        bigquery.double.audit_log = entries
    advisor("sync")
    if way == "import":
        advisor("import", "audit.json")
        advisor("sync", "--again")
    assert bigquery.stored() == len(DAILY) + 6

    advice = bigquery.advice(advisor)
    pruned = {cut for cut in advice.sure_cuts if cut.startswith(UNREAD)}
    assert pruned and pruned.isdisjoint({UNREAD, f"{UNREAD}.cohort_month"})
    assert not any(cut.startswith("dim_users") for cut in advice.cuts)
    assert "fct_ad_attribution" in advice.cuts
    [usage] = json.loads(advisor("usage", UNREAD, "--format", "json").out)["models"]
    assert usage["evidence"]["asks"] == 5

    advisor("import", "audit.json")
    assert bigquery.stored() == len(DAILY) + 6


def test_a_sink_and_log_analytics_lay_the_entries_out_otherwise(project, advisor):
    entry = audit_entry("marts.dim_users", fields=["email", "address.city", "address.zip"])
    payload, time = entry["protoPayload"], {"timestamp": entry["timestamp"]}
    sunk = {**payload, "metadata": None, "metadataJson": json.dumps(payload["metadata"])}
    snake = {"resource_name": payload["resourceName"], "metadata": payload["metadata"]}
    forms = [entry, {**time, "protopayload_auditlog": sunk}, {**time, "proto_payload": {"audit_log": snake}}]
    for form in forms:
        (project / "audit.jsonl").write_text(json.dumps(form))
        advisor("import", "audit.jsonl", "--dialect", "bigquery", "--store", "one.duckdb")
        explained = advisor("explain", "--log", "audit.jsonl", "--dialect", "bigquery").out
        assert json.loads(explained)["tables"] == ["analytics.marts.dim_users"]
        assert "email" in explained


@pytest.mark.parametrize("role", [None, "viewer"])
def test_an_audit_log_that_is_closed_or_looks_empty_is_a_doubt(role, bigquery, advisor):
    bigquery.load(DAILY)
    bigquery.double.audit_log, bigquery.double.audit_role = direct_reads(), role
    assert "--role=roles/logging.privateLogViewer" in advisor("doctor").out
    advisor("sync")
    advice = bigquery.advice(advisor)
    assert unseen(advice) == {"unseen:no-audit-log-analytics"}
    assert not advice.sure_cuts

    bigquery.double.audit_role = "privateLogViewer"
    advisor("sync")  # it needs no --again
    assert not unseen(bigquery.advice(advisor))
    assert bigquery.stored() == len(DAILY) + 6


@pytest.mark.parametrize("way", ["sync", "file"])
def test_jobs_in_another_project_are_a_doubt_until_it_is_added(way, bigquery, advisor):
    views = bigquery.load(DAILY)
    bigquery.double.audit_log = [
        *(audit_entry("marts.dim_users", "JOB", job_project="bi") for _ in range(5)),
        audit_entry(f"marts.{UNREAD}", "JOB", job_project="science"),
        audit_entry("elsewhere.t", "JOB", job_project="unrelated"),
        audit_entry("marts.fct_ad_attribution", "JOB", job_project="analytics"),
    ]
    (bigquery.folder / "audit.json").write_text(json.dumps(bigquery.double.audit_log))
    if way == "sync":
        advisor("sync")
    else:
        advisor("import", export(bigquery, views), "audit.json")
    advice = bigquery.advice(advisor)
    assert {id.partition(":")[2] for id in unseen(advice)} == {"bi", "science"}
    assert "`science`" in advice.held[UNREAD]
    assert "fct_ad_attribution" in advice.cuts - advice.sure_cuts

    for name in ("bi", "science"):
        bigquery.double.load(bigquery_views([query(ACCOUNTS, database_name=name)]), f"{name}/us")
    bigquery.configure(projects=["analytics", "bi", "science"])
    advisor("sync")
    assert "fct_ad_attribution" in bigquery.advice(advisor).sure_cuts
