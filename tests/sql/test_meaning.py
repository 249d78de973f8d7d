"""What the resolver says beyond columns: purposes, routines, writes, joins, and where names lead."""

import gc
import logging
import subprocess
import sys
import weakref

import pytest
from sqlglot import parse_one
from sqlglot.dialects.dialect import Dialect

from tests.sql.warehouse import TABLES
from usage_advisor.sql.bindings import bind
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.problems import Problem
from usage_advisor.sql.reads import Statement
from usage_advisor.sql.resolver import resolve

LONG = "a_name_" * 9
COLUMNS = {table: dict.fromkeys(columns.lower().split(","), "") for table, columns in TABLES.items()}
COLUMNS |= {f"shop.main.{LONG}": {LONG: ""}, "shop.util.to_usd()": {}}
CATALOG = Catalog(COLUMNS)


def reads(sql, dialect="snowflake", database="shop", schema="main", catalog=CATALOG):
    return resolve(Statement(sql, database, schema), catalog, Dialect.get_or_raise(dialect))


def short(name):
    return name.removeprefix("shop.").removeprefix("main.")


PURPOSES = {
    "export": [
        "copy into @out from sales",
        "begin; select count(*) from sales; copy into 's3://b/x' from (select q1 from sales); commit",
        "bigquery: export data options (uri = 'gs://b/*') as select q1 from sales",
        "postgres: copy sales (q1) to stdout",
        "postgres: copy (select count(*) from sales) to stdout",
        "redshift: unload ('select q1 from sales') to 's3://b/x'",
    ],
    "statistics": [
        "select count(*), count(distinct status), min(total), max(total), avg(total) from orders",
        "select sum(case when total is null then 1 else 0 end) / count(*), avg(length(status)) from orders",
        "select max(placed), current_timestamp from orders where status = 'a'",
        "with s as (select * from orders sample (10)) select count_if(status is null) from s",
        "select count(q1) from sales union all select count(q2) from (select q2 from sales limit 9)",
        "select * from (select approx_count_distinct(q1) as n from sales)",
        "select date_trunc('hour', placed) as h, count(status) from orders where placed > '2026' group by h",
        "create temporary table t as select count(*) as n from sales",
    ],
    "filter_values": [
        "select distinct status from orders where status is not null limit 1000",
        "bigquery: select `main.orders`.status as s from `main.orders` group by s order by s limit 1000",
    ],
    "probe": [
        "select total from orders where 1 = 0",
        "select true from orders where 1 <> 1",
        "select * from (select total from orders) as sbq where false limit 0",
        "with a as (select total from orders limit 0) select * from (select * from a)",
        "(select total from orders) limit 0",
        "postgres: explain select total from orders",
        "postgres: explain (analyze off) delete from orders",
        "postgres: create index on orders (total)",
    ],
    "peek": ["select * from orders limit 10", "postgres: begin; table orders limit 10; select 1"],
    "session": [
        "begin; use schema old; show tables; alter session set timezone = 'UTC'; select 1; commit",
        "use secondary roles all; use role sales; use warehouse orders",
        "select table_name from shop.information_schema.tables",
        "postgres: set search_path = a; fetch 10 from c; select oid from pg_class, pg_catalog.pg_type",
    ],
    "rows": [
        "select sum(total) from orders",
        "select count(*), sum(total) from orders",
        "select count(*) from orders where status = 'a'",
        "select count(case when status = 'a' then 1 end) from orders",
        "select count(*) from (select * from orders where total > 5)",
        "select count(*) from (select status from orders group by 1)",
        "select count(*) from orders join refunds using (order_id)",
        "select status, count(*) from orders group by 1",
        "select date_trunc('month', placed), count(*) from orders group by 1",
        "select count(*), (select max(name) from customers where city = 'a') from orders",
        "select total, max(total) over () from orders",
        "create table t as select count(*) as n from sales",
        "select distinct status, placed from orders",
        "select distinct name from customers where city = 'a'",
        "select status from orders group by 1 order by sum(total) desc",
        "select total from orders where 1 = 0 or total > 0",
        "select q1 from sales union all select total from orders where false",
        "select q1 from (select total from orders limit 0) right join sales on true",
        "select count(*) from sales; select q1 from sales",
        "postgres: explain analyze select total from orders",
        "postgres: with gone as (delete from orders returning total) select count(*) from gone",
        "postgres: select refresh_all()",
        "call refresh_all()",
        "copy into refunds from @landing",
    ],
}


def in_dialect(case):
    dialect, _, sql = case.partition(": ")
    return reads(sql, dialect) if dialect.isalpha() and sql else reads(case)


@pytest.mark.parametrize(("purpose", "case"), [(p, case) for p, cases in PURPOSES.items() for case in cases])
def test_purpose(purpose, case):
    found = in_dialect(case)
    assert (found.problem, found.purpose) == (None, purpose)


def test_a_probe_reports_its_columns_and_writes_nothing():
    found = reads("explain update orders set total = 0", "postgres")
    assert (found.columns, found.writes) == ({("shop.main.orders", "total")}, ())


@pytest.mark.parametrize(
    ("case", "routines"),
    [
        ("select is_active(total), old.f(1), lake.s.g(2) from orders", "is_active() lake.s.g() old.f()"),
        ("select * from table(top_orders(5)), table(information_schema.query_history())", "top_orders()"),
        ("select identifier('old.f')(1), snowflake.cortex.complete('a', 'b'), system$wait(1)", "old.f()"),
        ("call old.p(f(1)); execute task t", "f() old.p() t()"),
        ("begin if (is_due()) then return 1; end if; end", "is_due()"),
        ("select to_usd(total) from orders", "util.to_usd()"),
        ("select try_to_number(a), div0null(1, 2), object_keys(b), is_null_value(c), ratio_to_report(d)", ""),
        (
            "bigquery: select `shop.old.f`(1), old.g(1), safe.h(1), net.host(a), new_built_in(1)",
            "old.f() old.g()",
        ),
        (
            "bigquery: create temp function f(x int64) as (x); select f(1) from old.rows_of(1)",
            "old.rows_of()",
        ),
        ("postgres: select jsonb_typeof(a), pg_catalog.age(b), make_date(1, 2, 3), f(c)", "f()"),
        ("postgres: do $$ begin perform old.f(); x := g(); end $$", "g() old.f()"),
        ("duckdb: select unheard_of(1)", ""),
    ],
)
def test_routines(case, routines):
    found = in_dialect(case)
    assert (found.problem, sorted(map(short, found.routines))) == (None, routines.split())


@pytest.mark.parametrize(
    ("case", "writes", "problem"),
    [
        ("create temporary view orders as select 1", "temporary orders", None),
        ("postgres: select q1 into temp t from sales", "temporary t", None),
        ("postgres: select q1 into t from sales", "table t", None),
        ("postgres: create materialized view v as select 1 with no data", "view v", None),
        ("postgres: refresh materialized view sales", "refresh sales", None),
        ("postgres: copy sales from stdin", "rows sales", None),
        ("create task t as create table main.made as select q1 from sales", "routine t(), rows made", None),
        ("create alert a if (exists (select 1 from sales)) then select 1", "routine a()", None),
        ("create masking policy p as (v int) returns int -> v", "routine p()", None),
        ("create function f() returns int language python as $$ 1 $$", "routine f()", None),
        (
            "create procedure p() returns int language python as $$ 1 $$",
            "routine p()",
            Problem.OTHER_LANGUAGE,
        ),
        (
            "create procedure p() as $$ begin execute immediate :q; end $$",
            "routine p()",
            Problem.BUILT_AT_RUN_TIME,
        ),
        ("create stream s on table orders", "routine s()", Problem.UNEXPLAINED_NAME),
        ("create table t as select from where", "table t", Problem.UNPARSED),
        ("selct 1; insert into sales values (1)", "rows sales", Problem.UNPARSED),
    ],
)
def test_writes(case, writes, problem):
    found = in_dialect(case)
    assert (", ".join(f"{w.kind} {short(w.table)}" for w in found.writes), found.problem) == (writes, problem)


@pytest.mark.parametrize(
    "case",
    [
        "create snowflake.ml.forecast m(input_data => system$reference('TABLE', 'shop.main.{}'))",
        "create snowflake.ml.forecast m(input_data => table(main.{}))",
        "create gadget g for main.{}",
        "alter gadget g add table {}",
        "alter table other add foreign key (a) references {} (b)",
        "call archive('MAIN.{}')",
        "call archive(table({}))",
        "select old.count_rows('shop.' || 'main.{}')",
        "select * from table(to_query($$select 1 from {}$$))",
        "begin let name := '{}'; end",
        "bigquery: select * from old.rows_of('`shop.main.{}`')",
        "postgres: select dblink('db', E'table {}')",
        "duckdb: select * from query_table('{}')",
    ],
)
def test_an_unexplained_name_is_a_problem_only_if_it_is_a_tables(case):
    assert in_dialect(case.format("sales")).problem is Problem.UNEXPLAINED_NAME
    near_miss = in_dialect(case.format("sales_2"))
    assert near_miss.problem is None
    assert "sales_2" in near_miss.lookups  # so that the cache sees a table of that name come


@pytest.mark.parametrize(
    "case",
    [
        "select 1 /* sales */ -- sales",
        "select 'sales', coalesce(status, 'sales') as sales from orders sales where status in ('sales')",
        "with sales as (select 1 as refunds) select f(refunds) from sales",
        "select f(status = 'sales') from orders",
        "grant select on sales to r; comment on table sales is 'a'; desc table sales; drop table sales",
        "select get_ddl('table', 'sales')",
        "create task sales comment = 'sales' as select 1",
        "create table t (sales int) comment = 'sales'",
        "alter table sales add column refunds int",
        "copy into refunds from 's3://b/sales'",
        "declare sales int; begin if (sales > 0 and kind = 'refunds') then return 'no orders'; end if; end",
        "bigquery: assert (select true) as 'sales is empty'",
    ],
)
def test_explained_mentions(case):
    assert in_dialect(case).problem is None


def test_keywords_are_no_mentions_of_tables_that_share_their_names():
    catalog = Catalog(
        {f"shop.main.{name}": {} for name in ("transaction", "task", "owner", "language", "schedule")}
    )
    script = """
        begin transaction;
        create task t schedule = '1 hour' as select 1;
        create procedure p() language sql execute as owner as $$ begin return 1; end $$"""
    assert reads(script, catalog=catalog).problem is None
    assert reads("create stream s on table transaction", catalog=catalog).problem


def test_a_table_that_changes_its_schema_is_a_copy():
    assert reads("alter table sales set schema old", "postgres").copies == (
        ("shop.old.sales", "shop.main.sales"),
    )


@pytest.mark.parametrize("text", ["", " \n", "<redacted>", "<REDACTED>", "<insufficient privilege>", "***"])
def test_hidden_text(text):
    assert reads(text).problem is Problem.HIDDEN


@pytest.mark.parametrize(
    ("dialect", "database", "schema", "name", "tables"),
    [
        ("postgres", "shop", "web,old,main", "orders", "old.orders"),
        ("postgres", "shop", None, "orders", "old.orders orders"),
        ("postgres", "shop", "web", "sales", "web.sales"),
        ("postgres", "app", None, "main.sales", "app.main.sales"),
        ("postgres", "shop", "main", f"{LONG}and_more", LONG),
        ("bigquery", "billing", None, "main.sales", "sales"),
        ("bigquery", "billing", None, "sales", "sales"),
        ("bigquery", "billing", None, "billing.main.sales", "billing.main.sales"),
        ("bigquery", "billing", None, "dev.sales", "billing.dev.sales"),
        ("snowflake", "shop", "web", "sales", "sales web.sales"),
        ("snowflake", "dev", "main", "main.sales", "dev.main.sales"),
    ],
)
def test_where_a_name_leads(dialect, database, schema, name, tables):
    assert (
        sorted(map(short, reads(f"select 1 from {name}", dialect, database, schema).tables)) == tables.split()
    )


def test_a_new_table_is_no_namesake_elsewhere():
    (write,) = reads("create table sales as select 1", "postgres", schema=None).writes
    assert write.table == "shop.public.sales"


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ("customers c left join customers b on b.cust_id = c.boss_id", ["boss_id = cust_id"]),
        (
            "orders o join customers a using (cust_id) full join customers b on o.status = b.name",
            ["cust_id = cust_id", "name = status"],
        ),
        ("orders o, refunds r where r.order_id (+) = o.order_id", ["order_id = order_id"]),
        (
            "orders o, refunds r where o.order_id = r.order_id and total = amount or r.order_id = o.order_id",
            ["order_id = order_id", "total = amount"],
        ),
        ("orders o join odd d on to_date(o.placed)::date = d.date", ["date = placed"]),
        (
            "orders o right join (select order_id as id from refunds) r on id = order_id",
            ["order_id = order_id"],
        ),
        ("orders o where order_id in (select order_id from refunds)", ["order_id ~ order_id"]),
        ("orders o where exists (select 1 from refunds r where amount = total)", ["total ~ amount"]),
        (
            "orders join (select cust_id, count(*) from customers group by 1) using (cust_id)",
            ["cust_id ~ cust_id"],
        ),
    ],
)
def test_joins_and_which_of_them_are_of_rows(tables, expected):
    found = reads(f"select 1 from {tables}")
    spelled = [f"{a[1]} {'=' if (a, b) in found.row_joins else '~'} {b[1]}" for a, b in found.joins]
    assert sorted(spelled) == expected


def test_a_rollup_of_one_table_answers_no_aggregate_over_a_join():
    asked = reads("select cust_id, sum(total) from orders where status = 'a' group by 1").aggregation
    assert (asked.groups, asked.filters) == ({("cust_id", "")}, {("status", "")})
    assert asked.measures == {("sum", "total")}
    assert not reads(
        "select city, sum(total) from orders join customers using (cust_id) group by 1"
    ).aggregation


def test_bindings_lead_to_nodes():
    tree = parse_one("with s as (select * from sales) select q1, r.* from s, refunds r", "snowflake")
    found = bind(tree, Statement("", "shop", "main"), CATALOG, Dialect.get_or_raise("snowflake"))
    s, refunds = tree.args["from_"].this, tree.args["joins"][0].this
    assert found.column(tree.expressions[0]) == [(s, "q1")]
    assert found.star(tree.expressions[1]) == [(refunds, name) for name in ("order_id", "amount", "reason")]
    assert (found.cte(s), found.tables(s), found.tables(refunds)) == (
        tree.ctes[0],
        (),
        ("shop.main.refunds",),
    )


def test_no_warning_is_logged_and_the_callers_logger_still_works(caplog):
    sql = "create table t hush hush"
    reads(sql)
    assert not caplog.records
    parse_one(sql)
    assert "hush" in caplog.text
    assert logging.getLogger("sqlglot").level == logging.NOTSET


def test_a_worker_imports_no_engine():
    program = (
        "import sys, usage_advisor.sql.resolver, connectors.platforms as p; p.platforms();"
        "print(*{'duckdb', 'pyarrow', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


def test_nothing_keeps_a_catalog_alive():
    catalog = Catalog(COLUMNS)
    assert reads("select total from orders", catalog=catalog).columns
    reference = weakref.ref(catalog)
    del catalog
    gc.collect()
    assert reference() is None
