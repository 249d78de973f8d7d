import csv
import gzip
import re
from pathlib import Path

import pytest
import sqlglot

from connectors.catalog import CatalogColumn, ObjectKind, Table
from connectors.errors import InputError
from connectors.files.catalog import read_catalog
from tests.kit import with_users
from tests.sync.seeds import bigquery_views, query, select, snowflake_views
from tests.test_log_files import FORMATS, SHARED, as_csv


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "catalog").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "catalog"

    return save


def entry(name, position, **fields):
    table = {"TABLE_CATALOG": "DB", "TABLE_SCHEMA": "S", "TABLE_NAME": "Orders"}
    return {**table, "COLUMN_NAME": name, "ORDINAL_POSITION": position, "DATA_TYPE": "TEXT", **fields}


@pytest.mark.parametrize("kind", FORMATS)
def test_columns_keep_their_spelling_and_order(save, kind):
    rows = [
        entry(" pu. ", 10),
        entry("NULL", 9),
        entry("GONE", 2, DELETED="2026-01-01 00:00:00.000 -0800"),
        entry("_PARTITIONTIME", None, IS_HIDDEN="YES"),
        entry("Id", 1, DATA_TYPE="NUMBER", IS_HIDDEN="NO"),
        entry("X", 1, TABLE_NAME="DROPPED", DELETED="2026-01-01"),
    ]
    columns = {
        "id": CatalogColumn("Id", "NUMBER"),
        "null": CatalogColumn("NULL", "TEXT"),
        " pu. ": CatalogColumn(" pu. ", "TEXT"),
    }
    tables = read_catalog(save(FORMATS[kind](rows)))
    assert tables == {"db.s.orders": Table("db.s.orders", columns, spelling=("DB", "S", "Orders"))}
    assert list(tables["db.s.orders"].columns) == list(columns)


def test_without_positions_the_files_order_holds(save):
    text = "Columns\n\ntable_catalog;table_schema;table_name;column_name\nd;s;t;é\n;;;\nd;s;t;a\n"
    tables = read_catalog(save(gzip.compress(text.encode("utf-16"))))
    assert list(tables["d.s.t"].columns) == ["é", "a"]


def test_a_space_after_each_comma_is_no_part_of_a_name(save):
    tables = read_catalog(save('table_catalog, table_schema, table_name, column_name\nd, s, t, " a"\n'))
    assert list(tables["d.s.t"].columns) == [" a"]


def test_tables_that_differ_only_in_case_lose_no_column(save):
    tables = read_catalog(save(as_csv([entry("a", 1), entry("b", 1, TABLE_NAME="ORDERS")])))
    assert set(tables["db.s.orders"].columns) == {"a", "b"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("table_catalog,table_schema,table_name\nd,s,t\n", "no column_name column"),
        ("table_catalog,table_schema,table_name,column_name\n", "lists no columns"),
        (as_csv([entry("a", 1), entry(None, 2)]), "a row without"),
        (as_csv([entry("a", 1)]) + "d,s\r\n", "more or fewer fields"),
    ],
)
def test_a_bad_catalog_names_the_cause(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read_catalog(save(content))


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(InputError, match="no catalog file"):
        read_catalog(tmp_path / "missing.csv")
    with pytest.raises(InputError, match="no catalog file"):
        read_catalog(tmp_path)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared corpus")
def test_the_corpus_loads():
    paths = list(SHARED.rglob("catalog.csv"))
    assert paths
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            expected = {(*row[:4], row[5]) for row in list(csv.reader(file))[1:]}
        tables = read_catalog(path).values()
        assert {
            (*t.spelling, c.spelling, c.data_type) for t in tables for c in t.columns.values()
        } == expected


def documented_export(dialect, views):
    """The rows of the manual's query, run by DuckDB on these views."""
    manual = (Path(__file__).parents[1] / "docs/log-files.md").read_text().partition("Views and routines")[2]
    sql = re.findall(r"(?s)```sql(.*?)```", manual)[["snowflake", "bigquery"].index(dialect)]
    sql = re.sub(r"snowflake\.account_usage\.|`PROJECT.*?SCHEMA\.", "", sql)
    return select(sqlglot.transpile(sql, dialect, "duckdb")[0], **views).to_pylist()


def named(prefix, name, **fields):
    return {f"{prefix}_catalog": "DB", f"{prefix}_schema": "S", f"{prefix}_name": name, **fields}


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_the_manuals_export_from_snowflake(save, kind):
    views = snowflake_views(
        [query("")],
        columns=[named("table", name, column_name="A", data_type="TEXT") for name in "TV"],
        tables=[
            named("table", "T", table_type="BASE TABLE"),
            named("table", "V", table_type="VIEW"),
            named("table", "D", table_type="BASE TABLE", is_dynamic="YES"),
        ],
        views=[named("table", "V", view_definition="create view v as select a from t")],
        functions=[
            named("function", "T", argument_signature="(N INT)", data_type="INT", function_definition="n"),
            named("function", "T", function_language="SQL", function_definition="'$$' -- end"),
            named("function", "GONE", function_definition="1", deleted="2026-01-01"),
        ],
        procedures=[named("procedure", "HIDDEN")],
        tasks=[{"task_database": "DB", "task_schema": "S", "task_name": "K", "definition": "call p();"}],
        masking_policies=[named("policy", "M", policy_body="true")],
    )
    tables = read_catalog(save(FORMATS[kind](documented_export("snowflake", views))))
    assert {name: (table.kind, list(table.columns), table.definition) for name, table in tables.items()} == {
        "db.s.t": (ObjectKind.TABLE, ["a"], None),
        "db.s.v": (ObjectKind.VIEW, ["a"], "create view v as select a from t"),
        "db.s.d": (ObjectKind.DYNAMIC_TABLE, [], None),
        "db.s.t()": (
            ObjectKind.ROUTINE,
            [],
            """create function "DB"."S"."T"() returns varchar language sql as '''$$'' -- end'\n;\n"""
            'create function "DB"."S"."T"(N INT) returns INT language sql as $$n$$',
        ),
        "db.s.hidden()": (ObjectKind.ROUTINE, [], None),
        "db.s.k()": (ObjectKind.ROUTINE, [], 'create task "DB"."S"."K" as call p()'),
        "db.s.m()": (
            ObjectKind.ROUTINE,
            [],
            'create row access policy "DB"."S"."M" as () returns boolean -> true',
        ),
    }


def test_the_manuals_export_from_bigquery(save):
    views = bigquery_views(
        [query("")],
        tables=[
            named("table", "T", table_type="BASE TABLE", ddl="CREATE TABLE t (a INT64)"),
            named("table", "V", table_type="MATERIALIZED VIEW", ddl="CREATE MATERIALIZED VIEW v AS SELECT 1"),
        ],
        routines=[named("routine", "F", ddl="CREATE FUNCTION f() AS (1);")],
    )
    tables = read_catalog(save(as_csv(documented_export("bigquery", views))))
    assert {name: table.definition for name, table in tables.items()} == {
        "db.s.t": None,
        "db.s.v": "CREATE MATERIALIZED VIEW v AS SELECT 1",
        "db.s.f()": "CREATE FUNCTION f() AS (1)",
    }


def test_each_view_may_be_a_file_of_its_own(tmp_path):
    (tmp_path / "columns.csv").write_text(as_csv([entry("a", 1)]))
    (tmp_path / "views.csv").write_text(as_csv([named("table", "Orders", view_definition="select 1 as a")]))
    (tmp_path / "routines.csv").write_text(
        as_csv([named("routine", "p", routine_type="PROCEDURE", routine_definition="begin end")])
    )
    tables = read_catalog(tmp_path)
    assert tables == read_catalog(tmp_path / "*.csv")
    assert (tables["db.s.orders"].kind, list(tables["db.s.orders"].columns)) == (ObjectKind.VIEW, ["a"])
    assert tables["db.s.p()"].definition.startswith("create procedure")


@pytest.mark.parametrize(
    "reader",
    [
        named("table", "V", view_definition="select spare from db.marts.dim_users"),
        named("function", "F", function_definition="select max(spare) from db.marts.dim_users"),
        named("policy", "P", policy_body="exists (select 1 from db.marts.dim_users where spare = val)"),
    ],
)
def test_a_definition_keeps_what_it_reads_and_no_more(shop, reader):
    with_users(shop).model("dim_users", "select user_id, email, spare, plan from {stg_users}", key="user_id")
    (shop.folder / "catalog.csv").write_text(as_csv([reader]))
    assert shop.advice("--catalog", "catalog.csv").cuts == {"dim_users.plan"}
