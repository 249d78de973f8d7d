import json
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric import rsa

from connectors.platforms.bigquery import sql
from connectors.platforms.bigquery.sign_in import credentials_of
from tests.sync.seeds import ago, bigquery_views, query

ACCOUNTS = "select account_name from analytics.marts.dim_accounts"


def table(name, dataset="marts"):
    return {"project_id": "analytics", "dataset_id": dataset, "table_id": name}


def test_a_script_is_counted_once_and_tags_its_children_past_midnight(bigquery, advisor):
    comment = '/* {"app": "dbt", "node_id": "model.quillbeam.dim_users"} */'
    script = query(
        f"{comment} select 1; select 2;", query_id="s", statement_type="SCRIPT", total_elapsed_time=2000
    )
    children = [query(f"select {n}", days_ago=1, parent_job_id="s") for n in (1, 2)]
    # Yesterday is unsettled and the day before is not, so they are in different chunks.
    bigquery.load([{**script, "start_time": ago(1) - timedelta(seconds=1)}, *children])
    advisor("sync")

    totals = """select count(*), sum(queries), sum(cost) * 2 ** 20,
            bool_and(client_tags like '%dim_users%')
        from runs join senders using (sender)"""
    assert bigquery.stored(totals) == [(3, 2, 2000, True)]


def test_equal_hashes_never_merge_different_tables(bigquery, advisor):
    rows = [query("select a from t", referenced_tables=[table("t", dataset)]) for dataset in ("one", "two")]
    bigquery.load([*rows, *(query(f"select a from `logs.{year}`") for year in (2026, 2027))])
    advisor("sync")

    assert bigquery.stored("select count(*) from runs") == 4
    assert bigquery.stored("select #2 from access_history order by 1") == [
        ("analytics.one.t",),
        ("analytics.two.t",),
    ]


def test_extracts_copies_shares_and_views_protect_their_tables(bigquery, advisor):
    source = {"projectId": "analytics", "datasetId": "marts"}
    bigquery.double.jobs = {
        "e": {"extract": {"sourceTable": {**source, "tableId": "fct_invoices$2026"}}},
        "c": {"copy": {"sourceTables": [{**source, "tableId": "fct_opportunities"}]}},
    }
    view = {"table_catalog": "analytics", "table_schema": "other", "table_name": "ads", "table_type": "VIEW"}
    ddl = """CREATE VIEW `analytics.other.ads` OPTIONS(description="x")
        AS select network from marts.fct_ad_attribution;"""
    bigquery.load(
        [
            *(query(ACCOUNTS, days_ago=n) for n in range(60)),
            query(None, job_type="EXTRACT", referenced_tables=[table("dim_users")]),
            query(None, job_type="EXTRACT", query_id="e"),
            query(None, job_type="COPY", query_id="c"),
            query("select 1", destination_table=table("daily", "other")),
            query("select 2", destination_table=table("anon1", "_cache")),
        ],
        tables=[{**view, "ddl": ddl}],
        schemata_links=[{"schema_name": "intermediate"}],
    )
    advisor("sync")
    advice = json.loads(advisor("recommend", "--format", "json").out)

    cuts = {
        r["model"]: r for r in advice["recommendations"] if r["rule"] in ("retire-model", "prune-columns")
    }
    assert "rpt_retention_cohorts" in cuts
    assert cuts.keys().isdisjoint({"dim_users", "fct_invoices", "fct_opportunities"})
    assert cuts["fct_ad_attribution"]["rule"] == "prune-columns"
    assert "network" not in cuts["fct_ad_attribution"]["columns"]
    assert any("shared dataset intermediate" in each["reason"] for each in advice["held"])
    assert bigquery.stored("select list(destination) from samples where destination is not null") == [
        "analytics.other.daily"
    ]


def test_optional_failures_cost_only_their_own_data(bigquery, advisor):
    jobs = [query(None, job_type="COPY", query_id=name) for name in ("forgotten", "known")]
    bigquery.double.jobs = {
        "known": {
            "copy": {"sourceTables": [{"projectId": "analytics", "datasetId": "marts", "tableId": "t"}]}
        }
    }
    bigquery.load([query(ACCOUNTS), *jobs])
    bigquery.double.fail(("TABLE_STORAGE|SCHEMATA_LINKS", "deny"))
    said = advisor("sync").err

    assert all(loss in said for loss in ("sizes of tables", "shared datasets", "extract and copy jobs"))
    assert bigquery.stored() == 3
    assert bigquery.stored("select #2 from access_history") == "analytics.marts.t"


def test_several_projects_and_regions_with_a_cap_and_a_label(bigquery, advisor):
    bigquery.load([query(ACCOUNTS)])
    bigquery.double.load(bigquery_views([query(ACCOUNTS, database_name="BI")] * 2), "bi/us")
    bigquery.double.load(bigquery_views([query(ACCOUNTS, database_name="BI")] * 4), "bi/eu")
    bigquery.double.load(bigquery_views([]), "analytics/eu")
    bigquery.configure(projects=["analytics", "bi", "bi"], regions=["US", "region-eu"], max_gib_billed=2)

    assert "bigquery/analytics/eu has no queries" in advisor("sync").err
    assert bigquery.stored() == 7
    sent = {(r["labels"]["app"], r["maximumBytesBilled"]) for r in bigquery.double.requests}
    assert sent == {("usage-advisor", str(2 << 30))}


def test_a_project_name_cannot_carry_sql(bigquery, advisor):
    bigquery.configure(projects=["a`; drop table t"])
    assert "is not the id of a BigQuery project" in advisor("sync", status=2).err
    assert not bigquery.double.requests


@pytest.mark.parametrize(
    ("method", "fault", "remedy"),
    [
        ("service-account", "no jobs", "serviceAccount:advisor@example.com --role=roles/bigquery.jobUser"),
        ("service-account-json", "cap", "Raise `max_gib_billed`"),
        ("oauth", "deny", "serviceAccount:advisor@example.com --role=roles/bigquery.metadataViewer"),
    ],
)
def test_a_service_account_signs_in_and_is_told_the_remedy(
    method, fault, remedy, bigquery, advisor, monkeypatch
):
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        keys.Encoding.PEM, keys.PrivateFormat.PKCS8, keys.NoEncryption()
    )
    key = {"type": "service_account", "client_email": "advisor@example.com", "private_key": pem.decode()}
    key |= {"project_id": "analytics", "token_uri": f"{bigquery.target['api_endpoint']}/token"}
    (bigquery.folder / "key.json").write_text(json.dumps(key))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "key.json")
    bigquery.profile(method=method, token=None, keyfile="key.json", keyfile_json=key)
    bigquery.double.fail((".", fault))
    assert remedy in advisor("sync", status=3).err


def test_a_federated_identity_gets_its_token_from_the_profiles_endpoint(bigquery):
    endpoint = {
        "type": "entra",
        "request_url": f"{bigquery.target['api_endpoint']}/token",
        "request_data": "a=b",
    }
    pool = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/entra"
    profile = {
        "method": "external-oauth-wif",
        "workload_pool_provider_path": pool,
        "token_endpoint": endpoint,
    }
    assert credentials_of(profile).retrieve_subject_token(None) == "right-horse"


def test_an_estimate_that_counts_other_projects_does_not_stop_a_sync(bigquery, advisor):
    bigquery.load([query(ACCOUNTS)])
    bigquery.double.estimate = 500 << 30
    bigquery.configure(max_gib_billed=100)
    assert "Raise `max_gib_billed`" in advisor("sync", "--days", 11, status=3).err
    bigquery.configure()
    advisor("sync", "--days", 11)
    assert bigquery.stored() == 1


def test_a_log_that_is_truly_over_the_cap_is_refused(bigquery, advisor, monkeypatch):
    bigquery.load([query(ACCOUNTS)])
    bigquery.double.estimate = 500 << 30
    monkeypatch.setattr(sql, "VOLUME", sql.VOLUME.replace("1000 *", "1e13 *"))
    assert "Raise `max_gib_billed`" in advisor("sync", "--days", 11, status=3).err


def test_the_region_is_where_the_models_are_and_a_wrong_one_is_found(bigquery, advisor):
    bigquery.load([])
    bigquery.double.load(bigquery_views([query(ACCOUNTS)]), "analytics/europe-west2")
    bigquery.double.datasets = {"Marts": "europe-west2", "unrelated": "asia-east1"}
    advisor("sync", "--days", 11)
    assert bigquery.stored("select source from runs") == "bigquery/analytics/europe-west2"

    bigquery.profile(location="US")
    assert 'Add "europe-west2" to `regions`' in advisor("doctor", status=1).out
