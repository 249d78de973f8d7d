"""The manual's export queries, run by DuckDB on synthetic views, give logs that the advisor reads."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot
from sqlglot import exp

from connectors.logs import read_logs
from tests.sync.seeds import ago, bigquery_views, query, select, snowflake_views

DOCS = Path(__file__).parents[1] / "docs"
TEXT = "select a from db.marts.t"
TIME = ago(10).replace(tzinfo=None)


def one_row(**columns):
    return pa.Table.from_pylist([columns])


def databricks_views():
    history = one_row(
        **{"statement_id": "s1", "statement_text": TEXT, "executed_by": "ana", "start_time": TIME},
        **{"execution_status": "FINISHED", "total_duration_ms": 1000, "client_application": "Tableau"},
        **{"query_source": {"dashboard_id": "01ef"}, "query_tags": {"team": "finance"}},
    )
    return {"history": history}


def redshift_views():
    history = one_row(
        **{"query_id": 1, "user_id": 100, "username": "ana", "database_name": "db", "query_label": "default"},
        **{"status": "success", "start_time": TIME, "elapsed_time": 1_000_000, "query_text": TEXT},
    )
    return {"sys_query_history": history, "sys_query_text": one_row(query_id=1, sequence=0, text=TEXT)}


@pytest.mark.parametrize(
    ("dialect", "page", "views"),
    [
        ("snowflake", "log-files.md", lambda: snowflake_views([query(TEXT)])),
        ("bigquery", "log-files.md", lambda: bigquery_views([query(TEXT)])),
        ("databricks", "databricks.md", databricks_views),
        ("redshift", "redshift.md", redshift_views),
    ],
)
def test_an_export_is_recognised_and_read(dialect, page, views, tmp_path):
    section = re.split(rf"(?im)^#+ {dialect}$", (DOCS / page).read_text("utf-8"))[1]
    statement = re.search(r"(?s)```sql(.*?)(;|```)", section)[1]
    exported = sqlglot.parse_one(statement, dialect).find(exp.Select)
    for table in list(exported.find_all(exp.Table)):
        table.replace(exp.table_(table.name.rpartition(".")[2].lower(), alias=table.alias or None))
    pq.write_table(select(exported.sql("duckdb"), **views()), tmp_path / "export.parquet")

    log = read_logs([tmp_path], "x")
    [row] = pa.Table.from_batches(log.batches).to_pylist()
    assert (log.dialect, row["query_text"], row["start_time"], row["seconds"]) == (dialect, TEXT, TIME, 1)
    assert row["succeeded"] and row["user_name"].lower().startswith("ana")


def test_bigquerys_export_statement_reads_no_information_schema():
    """BigQuery refuses that."""
    [statement] = re.findall(r"(?s)export data .*?;", (DOCS / "log-files.md").read_text("utf-8"))
    assert "INFORMATION_SCHEMA" not in statement
