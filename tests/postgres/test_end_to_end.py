"""The demo, built by dbt-postgres and queried by real clients: from the log to cuts that break nothing."""

import gzip
import json
import re
import shutil
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import psycopg
import pyarrow as pa
import pytest
import yaml

from connectors.logs import read_logs
from tests.dbt_runner import run_dbt
from tests.postgres import traffic
from tests.postgres.server import SUFFIXES, earlier
from usage_advisor import api
from usage_advisor.demo import PROJECT

SAMPLE = Path(__file__).parents[3] / "shared/stack/sample/server.json.gz"
BI_TOOLS = ("superset", "metricflow", "cube")
DAYS = 40
LONG = "fct_invoices_of_paying_customers_for_the_monthly_finance_pack"  # dbt shortens it before __dbt_tmp
MODELS = {
    LONG: "select invoice_id, amount, status, tax_amount as spare from {{ ref('fct_invoices') }}",
    "rpt_latest_events": "{{ config(materialized='view') }} select * from {{ ref('fct_product_events') }}",
    # A later build only refreshes it.
    "agg_unread": "{{ config(materialized='materialized_view') }} select 1 n from {{ ref('dim_users') }}",
}
# Made before the log begins, so that only a sync can tell what they read.
OLD_OBJECTS = """
    create schema tools;
    create view tools.active_users as select distinct user_id from marts.fct_product_events;
    create function tools.zones() returns bigint language plpgsql
        as $$ begin return (select count(distinct time_zone) from marts.dim_users); end $$"""
QUERIES = traffic.queries(
    f"select status, sum(amount), count(invoice_id) from {LONG} group by 1",
    "select feature, max(occurred_at) from rpt_latest_events group by 1",
    "select count(*) from tools.active_users",
    "select tools.zones()",
)
BUILD = "build --exclude-resource-type seed --exclude-resource-type test"


@dataclass
class Site:
    project: Path
    day: Path  # the log, as the server wrote it

    def history(self):
        """The same day over and over, since one day holds every cut. The formats take turns."""
        folder = self.day.parent / "history"
        folder.mkdir()
        for back, suffix in zip(range(DAYS), cycle(SUFFIXES)):
            written = (self.day / f"server.{suffix}").read_text()
            (folder / f"{back:02}.{suffix}").write_text(earlier(written, back))
        return folder


@pytest.fixture(scope="module")
def site(server, tmp_path_factory):
    project = shutil.copytree(PROJECT, tmp_path_factory.mktemp("postgres") / "project")
    for name, sql in MODELS.items():
        (project / f"models/marts/{name}.sql").write_text(sql + "\n")
    profiles = {"quillbeam": {"target": "prod", "outputs": {"prod": server.target("dbt")}}}
    (project / "profiles.yml").write_text(yaml.safe_dump(profiles))
    server.run("create role dbt login", "grant create on database analytics to dbt")
    run_dbt(project, "seed", BUILD)
    server.run(OLD_OBJECTS)
    with server.recording(project.parent / "day") as day:
        run_dbt(project, BUILD, "docs generate")  # now it takes the incremental and renaming paths
        traffic.send(server, QUERIES)
    return Site(project, day)


def explained(log, project):
    """Each row of the log, with the columns that the advisor finds in it."""
    rows = pa.Table.from_batches(read_logs([log], "x").batches).to_pylist()
    lines = map(json.loads, "".join(api.explain(log=log, dbt=project).json_lines).splitlines())
    return [
        {**row, **line, "found": of_models(line["columns"] + line["star_columns"])}
        for row, line in zip(rows, lines, strict=True)
    ]


def of_models(columns):
    return {
        column for column in columns if re.match(r"analytics\.(raw|staging|intermediate|marts)\.", column)
    }


@pytest.fixture(scope="module")
def needed(site, server):
    """By the text of each query."""
    with server.connect() as db:
        return {query.text: of_models(traffic.columns_needed(db, query.text)) for query in QUERIES}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_columns_read_are_those_in_pg_depend(suffix, site, needed):
    rows = explained(site.day / f"server.{suffix}", site.project)
    assert [row["query_text"] for row in rows if not row["understood"]] == []
    for query in QUERIES:
        sent = [row for row in rows if traffic.is_sent_as(query, row["query_text"])]
        assert len(sent) >= len(traffic.ROLES)
        for row in sent:
            assert row["found"] == needed[query.text], row["query_text"]


@pytest.fixture(scope="module")
def sample(site, server):
    """The shared log's rows. Those of its BI tools have what PostgreSQL says that they need."""
    rows = explained(SAMPLE, site.project) if SAMPLE.is_file() else []
    with server.connect() as db, db.transaction(force_rollback=True):
        db.execute("create table marts.time_spine (date_day date)")
        for row in (row for row in rows if row["user_name"] in BI_TOOLS):
            text, path = row["query_text"].strip().rstrip(";"), row["schema_name"] or "public"
            row["needed"], row["runs_on_found"] = set(), True
            if re.search(r"(?im)^(select|with)\b", text) and "pg_" not in text:
                row["needed"] = of_models(traffic.columns_needed(db, text, f"set search_path = {path}"))
                row["runs_on_found"] = runs_without(db, text, path, row["needed"] - row["found"])
    return rows


@pytest.mark.skipif(not SAMPLE.is_file(), reason="../shared is missing")
def test_a_log_of_superset_metricflow_and_cube(sample):
    messages = [json.loads(line)["message"] for line in gzip.decompress(SAMPLE.read_bytes()).splitlines()]
    ran = [text for text in messages if re.match(r"duration: \S+ ms  (statement|execute (?!fetch))", text)]
    assert len(sample) == len(ran) + 1  # which failed
    assert not any(row["is_sampled"] for row in sample)
    for tool in BI_TOOLS:
        rows = [row for row in sample if row["user_name"] == tool]
        assert sum(bool(row["needed"]) for row in rows) >= 10
        for row in rows:
            assert row["understood"], row["query_text"]
            assert row["found"] <= row["needed"], row["query_text"]
            assert row["runs_on_found"], row["query_text"]


def runs_without(db, text, path, columns):
    """pg_depend also lists what a star passes on and nothing uses."""
    try:
        with db.transaction(force_rollback=True):
            for column in columns:
                table, _, name = column.rpartition(".")
                db.execute(f"alter table {table} rename {name} to gone_{name}")
            traffic.columns_needed(db, text, f"set search_path = {path}")
    except psycopg.errors.UndefinedColumn:
        return False
    return True


def cuts(analysis):
    rules = ("prune-columns", "retire-model", "drop-orphan")
    return {each.id: each.columns for each in analysis.advice().recommendations if each.rule in rules}


@pytest.mark.usefixtures("needed", "sample")  # which ask the database before this changes it
def test_every_advised_cut_is_made_and_nothing_breaks(site, server, tmp_path, monkeypatch):
    project = shutil.copytree(site.project, tmp_path / "project")
    monkeypatch.chdir(project)
    settings = f'postgres.log = "{site.history()}"\nthresholds.confident_history_days = {DAYS}'
    Path("advisor.toml").write_text(settings)
    assert api.sync().queries == DAYS * sum(map(len, read_logs([site.day], "x").batches))
    analysis = api.analyze()
    cut = cuts(analysis)
    assert cut[f"prune-columns:{LONG}"] == ["spare"]
    assert {"retire-model:fct_ad_attribution", "retire-model:agg_unread"} <= set(cut)
    assert "sdk_version" in cut["prune-columns:fct_product_events"]
    assert "user_id" not in cut["prune-columns:fct_product_events"]
    assert "signup_referrer" in cut["prune-columns:dim_users"]
    assert "time_zone" not in cut["prune-columns:dim_users"]

    applied = analysis.apply(list(cut))
    assert any("DROP VIEW" in (step.statement or "") for step in applied.steps)
    for step in applied.steps:
        if step.statement:
            server.psql(step.statement, "dbt")
    run_dbt(project, "build --exclude-resource-type seed")
    for query in QUERIES:
        traffic.with_psycopg(server, "ana", query)
    left = server.run("select table_name, column_name from information_schema.columns")
    for id, columns in cut.items():
        rule, model = id.split(":")
        remaining = {column for table, column in left if table == model}
        assert remaining.isdisjoint(columns) if rule == "prune-columns" else not remaining, id
