import gzip
import json
import re
from collections import Counter
from datetime import datetime, timedelta

import pytest
import sqlglot
from sqlglot import exp

from connectors.duck import connect
from connectors.errors import InputError
from tests.refresh_demo import build_artifacts
from usage_advisor.demo import ARTIFACTS, PROJECT, write_demo

# The fields that the project decides. Others come and go with dbt's releases.
FIELDS = ("raw_code", "compiled_code", "relation_name", "description", "tags", "checksum", "macro_sql", "url")
COLUMN_FIELDS = ("description", "meta", "type", "index")
PLAN = (
    "stg_salesforce__contacts",
    "stg_hubspot__email_events",
    "stg_salesforce__opportunities",
    "int_tickets_timed",
)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    return folder, build_artifacts(folder)


@pytest.fixture(scope="module")
def log(demo):
    db = connect()
    db.read_parquet(str(demo.log)).create_view("log")
    db.execute(r"""
        create view consumers as
        select regexp_replace(query_text, '\n-- .*$', '') as sql, start_time::date as day,
            user_name || regexp_extract(query_text, '"user_?[iI]d":(\d+)', 1) as who
        from log where user_name not in ('DBT_PROD', 'MONTE_CARLO') and execution_status = 'SUCCESS'
    """)
    return db


def shipped(name):
    return json.loads(gzip.decompress((ARTIFACTS / f"{name}.gz").read_bytes()))


def essence(artifact):
    return {
        key: (
            [entry.get(field) for field in FIELDS],
            entry.get("config", {}).get("materialized"),
            sorted(entry.get("depends_on", {}).get("nodes", [])),
            {name: [c.get(field) for field in COLUMN_FIELDS] for name, c in entry.get("columns", {}).items()},
        )
        for section in ("nodes", "sources", "exposures", "macros")
        for key, entry in artifact.get(section, {}).items()
    }


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def coverage_along_the_plan(log):
    """Mart coverage over the last 90 days, now and after each step, worked out without the advisor."""
    asks = log.sql(r"""
        select any_value(sql) from consumers where day > (select max(day) - 90 from consumers)
        group by who, day, regexp_replace(sql, '''[^'']*''|\d+', '', 'g')
    """).fetchall()
    needs = Counter(frozenset(re.findall(r"\b(?:stg|int)_\w+", sql.lower())) for (sql,) in asks)
    return [sum(n for need, n in needs.items() if need <= set(PLAN[:step])) / len(asks) for step in range(5)]


@pytest.mark.parametrize("name", ["manifest.json", "catalog.json"])
def test_shipped_artifacts_are_what_dbt_makes_of_the_project(built, name):
    assert len(essence(shipped(name))) > 40
    assert essence(shipped(name)) == essence(built[1][name]), "run: python -m tests.refresh_demo"


@pytest.mark.parametrize("name", ["manifest.json", "catalog.json"])
def test_artifacts_tell_nothing_of_the_machine(built, name):
    for artifact in (shipped(name), built[1][name]):
        assert not re.findall(r'"/\w[^"]*|site-packages', json.dumps(artifact))
        assert not {"user_id", "invocation_id"} & set(artifact["metadata"])


def test_every_consumer_query_parses_and_returns_the_same_rows_each_time(built, log):
    queries = [sql for (sql,) in log.sql("select distinct sql from consumers").fetchall()]
    assert len(queries) > 100
    with connect(str(built[0] / "analytics.duckdb"), read_only=True) as db:
        db.execute("use analytics.marts")
        for sql in queries:
            assert isinstance(sqlglot.parse_one(sql, dialect="duckdb"), exp.Select)
            rows = db.execute(sql).fetchall()
            assert rows, sql
            assert db.execute(sql).fetchall() == rows, sql
            limit = re.search(r"limit (\d+)", sql, re.IGNORECASE)
            assert not limit or len(rows) < int(limit[1]), f"a LIMIT picks among the rows of {sql}"


def test_exactly_one_query_cannot_be_parsed(log):
    broken = 0
    for (sql,) in log.sql("select query_text from log where execution_status = 'FAIL'").fetchall():
        try:
            sqlglot.parse_one(sql, dialect="duckdb")
        except sqlglot.ParseError:
            broken += 1
    assert broken == 1


def test_log_covers_the_120_days_before_the_manifest(log):
    made = datetime.fromisoformat(shipped("manifest.json")["metadata"]["generated_at"]).date()
    [(last, days, queries, ids)] = log.sql(
        "select max(start_time::date), count(distinct start_time::date), count(*), count(distinct query_id) "
        "from log"
    ).fetchall()
    assert (last, days) == (made - timedelta(1), 120)
    assert 50_000 < queries == ids < 80_000


def test_four_steps_take_coverage_from_about_60_to_about_87_percent(log):
    now, contacts, *_, last = coverage_along_the_plan(log)
    assert now == pytest.approx(0.60, abs=0.02)
    assert last == pytest.approx(0.87, abs=0.015)
    assert contacts - now > last - contacts


def test_the_only_mart_columns_that_nobody_names_are_the_planted_ones(log):
    named = {}
    for (sql,) in log.sql("select distinct sql from consumers").fetchall():
        words = set(re.findall(r"\w+", sql.lower()))
        for word in words:
            named.setdefault(word, set()).update(words)
    unread = {
        name: set(table["columns"]) - named[name] if name in named else "all"
        for table in shipped("catalog.json")["nodes"].values()
        if table["metadata"]["schema"] == "marts"
        and (name := table["metadata"]["name"]) != "mart_crm_account_sync"  # read through a star
    }
    assert {name: columns for name, columns in unread.items() if columns} == {
        "dim_users": {"locale", "signup_referrer", "legacy_plan_code", "device_count", "time_zone"},
        "fct_ad_attribution": "all",
        "rpt_board_metrics": {"invoice_count", "largest_invoice"},
        "fct_product_events": {"sdk_version", "event_id", "user_id", "account_id"},  # the ids feed a view
        "fct_support_tickets": {"ticket_id", "account_id"},  # likewise, or the key
        "accounts_snapshot": {"dbt_scd_id", "dbt_updated_at"},
    }


def test_the_same_demo_is_written_every_time(demo, tmp_path):
    assert contents(write_demo(tmp_path / "new" / "folder").project) == contents(demo.project)
    assert contents(PROJECT).items() < contents(demo.project).items()


def test_writing_again_keeps_what_the_user_changed(tmp_path):
    demo = write_demo(tmp_path)
    (tmp_path / "models/marts/dim_users.sql").write_text("select 1 as user_id")
    (tmp_path / "models/marts/dim_new.sql").write_text("select 2 as id")
    (tmp_path / "models/marts/fct_ad_attribution.sql").unlink()
    (tmp_path / "target/manifest.json").write_text("{}")
    changed = contents(tmp_path)
    demo.log.unlink()
    assert contents(write_demo(tmp_path).project) == changed


def test_a_folder_with_other_files_or_a_file_is_refused(tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not empty"):
        write_demo(tmp_path)
    with pytest.raises(InputError, match="Cannot write"):
        write_demo(tmp_path / "dbt_project.yml")
    assert contents(tmp_path) == before
