"""Statements other than queries that rely on a column or a table."""

import json

import pytest

SPARE = "dim_users.spare"


@pytest.mark.parametrize(
    ("sql", "session"),
    [
        ("create view db.marts.v as select spare from dim_users", "DB"),
        ("create view db.team.v as select spare from marts.dim_users", "SANDBOX"),
    ],
)
def test_a_snowflake_view_resolves_names_where_it_lives(make, sql, session):
    shop = make()
    shop.ran(sql, by="flo", days=[50], database_name=session)
    shop.ran(f"select spare from {sql.split()[2]}", by="flo")
    assert SPARE not in shop.advice().cuts


def test_a_recorded_column_of_a_table_that_the_query_also_names(make):
    shop = make()
    columns = [{"columnName": name} for name in ("USER_ID", "EMAIL", "SPARE")]
    record = [{"objectDomain": "Table", "objectName": "DB.MARTS.DIM_USERS", "columns": columns}]
    shop.rows[0]["BASE_OBJECTS_ACCESSED"] = ""
    sql = "select u.email, v.z from {dim_users} u join db.team.old_view v using (user_id)"
    shop.ran(sql, by="flo", base_objects_accessed=json.dumps(record))
    assert SPARE not in shop.advice().cuts


@pytest.mark.parametrize(
    ("dialect", "statements"),
    [
        (
            "bigquery",
            ["create row access policy p on {dim_users} grant to ('domain:a.eu') filter using (spare > 0)"],
        ),
        ("bigquery", ["create search index i on {dim_users}(spare)"]),
        ("snowflake", ["copy into {dim_users} (user_id, email, spare) from @s"]),
        (
            "snowflake",
            ["create snowflake.ml.forecast m(input_data => table({dim_users}), x => 'spare')"],
        ),
        (
            "snowflake",
            [
                "create or replace table db.x.t like {dim_users}",
                "insert into db.x.t (user_id, spare) values (1, 2)",
            ],
        ),
        (
            "snowflake",
            [
                "create database d2 clone db ignore tables with insufficient data retention",
                "select spare from d2.marts.dim_users",
            ],
        ),
        (
            "snowflake",
            [
                "create schema identifier('db.s2') clone identifier('db.marts')",
                "select spare from db.s2.dim_users",
            ],
        ),
        ("snowflake", ["use schema identifier('db.marts'); select spare from dim_users"]),
        ("snowflake", ["alter session set search_path = 'db.marts'", "select spare from dim_users"]),
        (
            "bigquery",
            ["create materialized view db.x.c as replica of {dim_users}", "select spare from db.x.c"],
        ),
    ],
)
def test_understood_statements_that_lose_a_read(make, dialect, statements):
    shop = make(dialect)
    for sql in statements:
        shop.ran(sql, by="flo", days=[3, 50])
    assert SPARE not in shop.advice().cuts


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("snowflake", "alter table db.tmp.fresh swap with db.marts.legacy"),
        ("snowflake", "alter table db.tmp.fresh rename to db.marts.legacy"),
        ("bigquery", "load data into db.marts.legacy from files(uris=['gs://b/*'], format='CSV')"),
        ("snowflake", "grant select on table db.marts.legacy to share partner"),
    ],
)
def test_a_table_that_a_daily_job_maintains_is_no_orphan(make, dialect, sql):
    shop = make(dialect)
    shop.ran(sql, by="loader")
    assert not shop.advice("--catalog", shop.write_columns({"db.marts.legacy": "id"})).rule("drop-orphan")


def test_an_unload_is_no_crawler_whatever_its_account_is_called(make):
    shop = make()
    shop.ran("copy into @exports from (select spare from {dim_users})", by="svc_datahub_export")
    assert SPARE not in shop.advice().cuts


def test_a_whole_schema_that_is_shared(make):
    shop = make()
    shop.ran("grant select on all tables in schema db.marts to share partner", by="admin", days=[100])
    assert SPARE not in shop.advice().cuts


@pytest.mark.parametrize(
    "ddl",
    [
        "create stage db.raw.s url='s3://b/orders/'",
        "create role orders",
        "create function db.util.aov(revenue float, orders int) returns float as 'revenue / orders'",
    ],
    ids=["stage", "role", "function"],
)
def test_ddl_that_only_shares_a_word_with_a_model_holds_nothing(make, ddl):
    shop = make()
    shop.model("orders", "select user_id, email, spare from {stg_users}")
    shop.ran("select user_id, email from {orders}")
    shop.ran(ddl, by="admin", days=[100])
    assert "orders.spare" in shop.advice().cuts


@pytest.mark.parametrize(
    ("dialect", "script", "is_cut"),
    [
        ("snowflake", "select identifier($column) from {dim_users}", False),
        ("postgres", "do $$ begin execute 'select ' || f() || ' from marts.dim_users' end $$", False),
        ("snowflake", "alter table {dim_users} modify column spare set masking policy db.x.p", False),
        ("snowflake", "alter table {dim_users} modify column email set masking policy db.x.p", True),
        ("postgres", "grant select (spare) on {dim_users} to analyst", False),
        ("postgres", "grant select (email) on {dim_users} to analyst", True),
        ("postgres", "select spare from json_populate_record(null::{dim_users}, '[]')", False),
        ("postgres", "create view x.v as select email from (select * from {dim_users}) u", False),
        ("snowflake", "create view x.v as select email from (select * from {dim_users}) u", True),
        ("snowflake", "create table x.t like {dim_users}; copy into x.t from @s", False),
        ("snowflake", "create table x.t like {dim_users}; copy into x.t (email) from @s", True),
        ("bigquery", "create table db.x.u_2026 copy {dim_users}; select spare from `db.x.u_*`", False),
        ("bigquery", "create table db.x.u_2026 copy {dim_users}; select spare from `db.x.v_*`", True),
        ("snowflake", "select db.udf.links(email, 'x.com/dim_users/[0-9]+') from {dim_users}", True),
        ("snowflake", "select db.udf.links(email, 'dim_users|t_[0-9]+') from {dim_users}", False),
        ("snowflake", "select db.udf.links(email, 'marts/dim_users') from {dim_users}", False),
        ("duckdb", "select u.spare.upper() from {dim_users} u", False),
        ("duckdb", "select spare.upper() from {dim_users}", False),
    ],
)
def test_a_column_that_is_needed_without_being_plainly_read(spare_is_cut, dialect, script, is_cut):
    assert spare_is_cut(dialect, script, ago=50) == is_cut


@pytest.mark.parametrize(
    ("select", "cuts"),
    [
        ("distinct on (email) email, plan, spare as extra", {"fct_last.plan", "fct_last.extra"}),
        ("distinct on (extra) email, plan, spare as extra", {"fct_last.plan"}),
        ("distinct email, plan, spare as extra", set()),
    ],
)
def test_distinct_on_needs_only_what_it_lists(make, select, cuts):
    shop = make("postgres")
    shop.model("fct_last", f"select {select} from {{stg_users}}")
    shop.ran("select email from {fct_last}", by="ana")
    assert shop.advice().cuts - {SPARE} == cuts


@pytest.mark.parametrize(
    ("sql", "how", "is_cut"),
    [
        ("select spare from {result}", {}, False),
        ("select $3 from {result}", {"days": [2]}, False),
        ("create table db.team.t as select * from {result}", {}, False),
        ("copy into @exports from (select * from {result})", {}, False),
        ("select * from {result}", {}, True),
        ("select spare from {result}", {"by": "ana"}, True),
        ("select spare from {result}", {"days": [9]}, True),
    ],
)
def test_a_peek_whose_result_is_read_again(make, sql, how, is_cut):
    shop = make()
    shop.ran("select * from {dim_users} limit 10", by="flo", days=[3])
    shop.ran(sql.format(result="table(result_scan(last_query_id()))"), **{"by": "flo", "days": [3], **how})
    assert (SPARE in shop.advice().cuts) == is_cut


@pytest.mark.parametrize(
    ("sql", "is_cut"),
    [
        ("analyze {dim_users} (spare)", False),
        ("vacuum (analyze, verbose) {stg_users}, {dim_users} (email, spare)", False),
        ("analyze table {dim_users} compute statistics for columns email, spare", False),
        ("vacuum full analyze {dim_users} (email)", True),
        ("analyze verbose {dim_users}", True),
    ],
)
def test_upkeep_needs_the_columns_that_it_lists(make, sql, is_cut):
    shop = make("postgres")
    shop.ran(sql, by="admin", days=[3])
    assert (SPARE in shop.advice().cuts) == is_cut


@pytest.mark.parametrize(
    ("sql", "is_cut"),
    [
        ("select u from {dim_users} u", False),
        ("select md5(dim_users::text) from {dim_users}", False),
        ("select f(u) from {stg_users} s, {dim_users} as u", False),
        ("select c from {dim_users} u (a, b, c)", False),
        ("insert into {dim_users} select 1, 2, 3", False),
        ("select 1, 2, 3 union table {dim_users}", False),
        ("select u.email, lower(u.email) from {dim_users} u", True),
        ("select email from {dim_users} where (user_id > 1)", True),
    ],
)
def test_whole_rows_in_sql_that_was_not_parsed(make, sql, is_cut):
    shop = make("postgres")
    shop.ran(f"{sql} where where", by="flo", days=[3])
    assert (SPARE in shop.advice().cuts) == is_cut
