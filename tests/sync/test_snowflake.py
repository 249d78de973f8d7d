import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric import rsa

from connectors.errors import InputError
from connectors.platforms import grouping
from connectors.platforms.snowflake.session import Session
from connectors.platforms.snowflake.sign_in import arguments_from_dbt
from tests.sync.doubles import EMULATOR
from tests.sync.seeds import ago, query

ACCOUNTS = "select account_name from analytics.marts.dim_accounts"
APP = {"oauth_client_id": "app", "oauth_client_secret": "app-horse"}
PARTS = ("database", "schema", "object_name")
ACCESSED = "select distinct #2, #3 from access_history order by all"


def accessed(table, *columns, domain="Table"):
    entry = {"objectDomain": domain, "objectName": table, "columns": [{"columnName": c} for c in columns]}
    return json.dumps([entry])


def test_connector_4_syncs_through_connections_toml(snowflake, tmp_path):
    snowflake.load([query(f"{ACCOUNTS} -- {n}", user=f"U{n}", credits=0.5) for n in range(2500)])
    (snowflake.folder / "profiles.yml").unlink()
    settings = {key: value for key, value in snowflake.target.items() if key != "type"}
    connections = tmp_path / "connections.toml"
    connections.write_text("[default]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
    connections.chmod(0o600)
    env = {**os.environ, "SNOWFLAKE_HOME": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[2])}
    snowflake.double.fail(("grants_to_shares", "deny"))

    done = subprocess.run([EMULATOR / "advisor", "sync"], env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert "GRANT DATABASE ROLE SNOWFLAKE.SECURITY_VIEWER TO ROLE AUDITOR;" in done.stderr
    assert snowflake.stored("select sum(queries), sum(cost) from runs") == [(2500, 1250)]
    assert snowflake.double.control()["logins"][0]["CLIENT_APP_VERSION"].startswith("4.")


def test_another_account_has_days_of_its_own(snowflake, advisor):
    snowflake.load([])
    advisor("sync", "--days", 11)
    snowflake.load([query(ACCOUNTS)])
    snowflake.double.control(locator="CD456")
    advisor("sync", "--days", 11)
    assert snowflake.stored("select source, queries from runs") == [("snowflake/cd456.aws_us_west_2", 1)]


def test_another_name_of_the_account_counts_nothing_twice(snowflake, advisor):
    snowflake.load([query(ACCOUNTS)])
    advisor("sync", "--days", 11)
    snowflake.profile(account="Acme_Prod")
    advisor("sync", "--days", 11)
    assert snowflake.double.control()["logins"][-1]["ACCOUNT_NAME"].lower() == "acme-prod"
    assert snowflake.stored() == 1


def test_a_named_connection_must_exist(snowflake, advisor):
    snowflake.configure(connection="nightly")
    assert "has no connection `nightly`" in advisor("sync", status=2).err


def test_it_only_reads_under_its_own_tag(snowflake, advisor):
    snowflake.load([query(ACCOUNTS)])
    snowflake.configure(role="reader")
    snowflake.double.fail(("query_attribution", "deny"))
    assert "TO ROLE READER" in advisor("sync").err

    seen = snowflake.double.control()
    assert seen["logins"][0]["SESSION_PARAMETERS"]["QUERY_TAG"] == "usage-advisor"
    assert {statement.split()[0] for statement in seen["statements"]} == {"with", "select", "show"}
    assert not any(b"horse" in path.read_bytes() for path in Path(".advisor").iterdir())


@pytest.mark.parametrize("form", ["private_key_path", "private_key"])
def test_a_key_pair_from_the_profile(form, snowflake, advisor, tmp_path, monkeypatch):
    key, lock = rsa.generate_private_key(65537, 2048), keys.BestAvailableEncryption(b"locked-horse")
    pem, der = (
        key.private_bytes(e, keys.PrivateFormat.PKCS8, lock) for e in (keys.Encoding.PEM, keys.Encoding.DER)
    )
    (tmp_path / "key.p8").write_bytes(pem)
    value = {"private_key_path": "~/key.p8", "private_key": base64.b64encode(der).decode()}[form]
    snowflake.profile(password=None, private_key_passphrase="{{ env_var('PHRASE') }}", **{form: value})
    snowflake.load([])

    assert "environment variable PHRASE" in advisor("sync", status=2).err
    monkeypatch.setenv("PHRASE", "wrong-horse")
    assert "private key cannot be read" in advisor("sync", status=2).err
    monkeypatch.setenv("PHRASE", "locked-horse")
    advisor("doctor")
    assert snowflake.double.control()["logins"][0]["AUTHENTICATOR"] == "SNOWFLAKE_JWT"


@pytest.mark.parametrize(
    ("profile", "sent"),
    [
        ({"method": "warehouse"}, {"PASSWORD": "right-horse"}),
        ({"method": "warehouse_mfa"}, {"AUTHENTICATOR": "USERNAME_PASSWORD_MFA"}),
        (
            {"method": "programmatic_access_token", "token": "pat-horse"},
            {"AUTHENTICATOR": "PROGRAMMATIC_ACCESS_TOKEN", "TOKEN": "pat-horse"},
        ),
        (
            {"method": "snowflake_oauth_jwt", "jwt_token": "jwt-horse"},
            {"AUTHENTICATOR": "OAUTH", "TOKEN": "jwt-horse"},
        ),
        ({"authenticator": "jwt", "token": "jwt-horse"}, {"AUTHENTICATOR": "OAUTH", "TOKEN": "jwt-horse"}),
        ({"method": "snowflake_oauth", "refresh_token": "refresh-horse", **APP}, {"TOKEN": "access-horse"}),
        ({"authenticator": "oauth", "token": "refresh-horse", **APP}, {"TOKEN": "access-horse"}),
    ],
)
def test_dbts_ways_to_sign_in(profile, sent, snowflake):
    snowflake.load([])
    Session(arguments_from_dbt(snowflake.target | profile), 10).close()
    assert sent.items() <= snowflake.double.control()["logins"][0].items()


def test_the_client_is_told_not_to_look_for_a_cloud(monkeypatch):
    monkeypatch.setitem(sys.modules, "snowflake.connector", None)  # so nothing is sent
    monkeypatch.delenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION")
    with pytest.raises(InputError, match="not installed"):
        Session({}, 10)
    assert os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] == "true"


def test_ways_to_sign_in_that_need_a_browser_or_a_cloud():
    def arguments(**profile):
        return arguments_from_dbt({"account": "acme", **profile})

    assert arguments(method="sso")["authenticator"] == "externalbrowser"
    federated = {"workload_identity_provider": "AWS"}
    assert arguments(method="workload_identity", **federated) == {
        "account": "acme",
        "authenticator": "workload_identity",
        **federated,
    }


def test_an_expired_refresh_token_and_an_unknown_method_are_explained(snowflake, advisor):
    snowflake.profile(authenticator="oauth", token="old-horse", **APP)
    assert "may have expired" in advisor("sync", status=3).err
    snowflake.profile(method="telepathy")
    assert "`telepathy` is not known" in advisor("sync", status=2).err


def test_a_text_that_is_not_utf_8_blocks_nothing(snowflake, advisor):
    view = {"table_catalog": "A", "table_schema": "B", "table_name": "V", "view_definition": "select '<FF>'"}
    snowflake.load([query(f"{ACCOUNTS} where region = '<FF>'", user="A<FF>")], views=[view])
    advisor("sync", "--days", 11)
    assert snowflake.stored("select query_text from samples") == f"{ACCOUNTS} where region = '\ufffd'"


def test_a_timeout_is_no_lost_access_and_a_refusal_is_asked_once(snowflake, advisor):
    def costed():
        return sum("query_attribution" in statement for statement in snowflake.double.statements)

    snowflake.load([query(ACCOUNTS)])
    snowflake.double.fail(("query_attribution", "timeout"))
    said = advisor("sync", "--days", 11, status=3).err
    assert "raise `timeout_seconds`" in said
    assert "Costs are estimates" not in said
    assert sum("group by text_key" in statement for statement in snowflake.double.statements) == costed() == 1

    snowflake.double.fail(("query_attribution", "deny"))
    advisor("sync", "--days", 11)
    assert costed() == 2


def test_costs_and_access_history_and_what_their_failure_costs(snowflake, advisor):
    run = {"warehouse_size": "Small", "execution_time": 1_800_000}
    dynamic = "select * from identifier($name)"
    snowflake.load(
        [
            query(dynamic, credits=0.25, accessed=accessed('ANALYTICS.MARTS."Dim Users"', "EMAIL"), **run),
            query(dynamic, accessed=accessed("ANALYTICS.MARTS.FCT_INVOICES", "TRUNCATED"), **run),
            query(dynamic, accessed=accessed("ANALYTICS.MARTS.DIM_ACCOUNTS")),
            query("select f(1)", accessed=accessed("ANALYTICS.MARTS.F", domain="FUNCTION")),
        ]
    )
    totals = """select sum(queries), sum(cost) filter (not cost_is_estimate),
        sum(cost) filter (cost_is_estimate) from runs"""
    snowflake.double.fail(("query_attribution_history|access_history", "deny"))
    assert "warning  warehouse  ACCOUNT_USAGE.ACCESS_HISTORY" in advisor("doctor").out
    said = advisor("sync").err
    assert "Costs are estimates" in said
    assert "Only the SQL tells" in said
    assert (snowflake.stored(totals), snowflake.stored(ACCESSED)) == ([(4, None, 2)], [])

    snowflake.double.fail()
    assert advisor("sync").err.count("Only the SQL tells") == 1  # the settled days still lack it
    assert "Note:" not in advisor("sync", "--again").err
    assert snowflake.stored(totals) == [(4, 0.25, 1)]
    assert snowflake.stored(ACCESSED) == [
        ("analytics.marts.dim users", "email"),
        ("analytics.marts.dim_accounts", None),
        ("analytics.marts.fct_invoices", None),
    ]


def test_a_cut_text_arrives_whole_and_texts_come_in_portions(snowflake, advisor, monkeypatch):
    monkeypatch.setattr(grouping, "IDS_PER_QUERY", 2)
    cut = (f"{ACCOUNTS} where account_name in (" + "'é', " * 20_000)[:100_000]
    snowflake.load([query(cut), query(None), *(query(f"select c{n} from t") for n in range(3))])
    advisor("sync")
    assert snowflake.stored("select list_sort(list(length(query_text))) from samples") == [
        0,
        16,
        16,
        16,
        100_000,
    ]


def test_readers_that_leave_no_query_hold_their_tables(snowflake, advisor):
    def dependency(table, domain, reader):
        ends = {"referenced": ("MARTS", table), "referencing": ("OTHER", reader)}
        parts = {
            f"{end}_{part}": v
            for end, names in ends.items()
            for part, v in zip(PARTS, ("ANALYTICS", *names), strict=True)
        }
        return {**parts, "referencing_object_domain": domain}

    def outside(name, **more):
        return {"table_catalog": "ANALYTICS", "table_schema": "OTHER", "table_name": name, **more}

    shared = {
        "privilege": "SELECT",
        "object_database": "ANALYTICS",
        "object_schema": "MARTS",
        "share_name": "PARTNERS",
    }
    in_other = {"database_name": "ANALYTICS", "schema_name": "OTHER"}
    snowflake.load(
        [query(ACCOUNTS, days_ago=n) for n in range(60)],
        grants_to_shares=[
            {**shared, "object_name": "DIM_USERS"},
            {**shared, "object_name": "RPT_RETENTION_COHORTS", "deleted_on": ago(3)},
            {"granted_on": "DATABASE_ROLE", "object_name": "BUYERS", "share_name": "MARKET"},
        ],
        grants_to_roles=[
            {"table_catalog": "ANALYTICS", "table_schema": "MARTS", "name": "FCT_INVOICES"}
            | {"privilege": "SELECT", "granted_to": "DATABASE_ROLE", "grantee_name": "BUYERS"}
        ],
        streams=[
            {"stream_catalog": "ANALYTICS", "stream_schema": "OTHER", "stream_name": "CHANGES", **stream}
            for stream in (
                {"table_name": "ANALYTICS.MARTS.FCT_OPPORTUNITIES"},
                {"table_name": "ANALYTICS.MARTS.RPT_RETENTION_COHORTS", "deleted": "2026-01-01"},
            )
        ],
        shown_streams=[{**in_other, "name": "OWN", "table_name": "ANALYTICS.MARTS.DIM_ACCOUNTS"}],
        object_dependencies=[
            dependency("FCT_SUBSCRIPTIONS", "FUNCTION", "MRR_OF"),
            dependency("FCT_SUPPORT_TICKETS", "DYNAMIC TABLE", "TICKETS"),
        ],
        tables=[outside("TICKETS", table_type="BASE TABLE"), outside("ADS", table_type="VIEW")],
        shown_dynamic_tables=[
            {
                **in_other,
                "name": "TICKETS",
                "text": "create dynamic table tickets target_lag = '1 hour' warehouse = w as "
                "select priority from marts.fct_support_tickets",
            }
        ],
        views=[
            outside("ADS", view_definition="create view ads as select network from marts.fct_ad_attribution;")
        ],
    )
    snowflake.double.control(is_admin=True)
    advisor("sync")
    snowflake.double.fail((r"grants_to_shares|\.streams", "deny"))  # a later failure forgets no reader
    assert "through shares" in advisor("sync").err
    advice = json.loads(advisor("recommend", "--format", "json").out)

    held = " ".join(f"{each['model']}: {each['reason']}" for each in advice["held"])
    for reader in (
        "share PARTNERS",
        "share MARKET",
        "stream analytics.other.changes",
        "stream analytics.other.own",
        "function analytics.other.mrr_of",
    ):
        assert reader in held
    assert "dynamic table" not in held
    cuts = {
        r["model"]: r for r in advice["recommendations"] if r["rule"] in ("retire-model", "prune-columns")
    }
    assert "rpt_retention_cohorts" in cuts
    assert cuts.keys().isdisjoint({"dim_users", "fct_invoices", "fct_opportunities", "fct_subscriptions"})
    for model, column in (("fct_support_tickets", "priority"), ("fct_ad_attribution", "network")):
        assert cuts[model]["rule"] == "prune-columns"
        assert column not in cuts[model]["columns"]


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ("hang", "raise `timeout_seconds`"),
        ("no warehouse", "GRANT USAGE ON WAREHOUSE small TO ROLE AUDITOR;"),
    ],
)
def test_a_failure_names_its_remedy(fault, remedy, snowflake, advisor):
    snowflake.load([query(ACCOUNTS)])
    snowflake.configure(timeout_seconds=1 if fault == "hang" else 60)
    snowflake.double.fail((r"account_usage\.views", fault))
    assert remedy in advisor("sync", status=3).err
