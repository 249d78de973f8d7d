"""`sync` and `doctor`, against a real server."""

import re
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from connectors.catalog import ObjectKind
from connectors.platforms.postgres.log import OWN_COMMENT
from tests.postgres.server import earlier
from usage_advisor import api
from usage_advisor.history.store import reading

OBJECTS = """
    create extension citext;
    create schema "Sales";
    create table "Sales"."Orders" (id int, gone int, "Total" numeric(9, 2), tags text[], owner name);
    alter table "Sales"."Orders" drop gone;
    create table sent (id int);
    create table audited (id int);
    create view totals as select id, "Total" from "Sales"."Orders";
    create materialized view ids as select id from totals;
    create function total(int) returns numeric return (select max("Total") from totals where id = $1);
    create function total(text) returns bigint language sql as 'select count(tags) from "Sales"."Orders"';
    create procedure tidy() language plpgsql as $$ begin delete from sent; end $$;
    create aggregate joined (text) (sfunc = textcat, stype = text);
    create function audit() returns trigger language plpgsql as $$ begin return new; end $$;
    create trigger on_change after insert on audited for each row execute function audit();
    create policy own on "Sales"."Orders" using (owner = current_user);
    create publication to_crm for table sent;
    create role outsider login"""


@pytest.fixture(scope="module")
def shop_database(server):
    server.run("create database shop")
    server.run(OBJECTS, database="shop")


@pytest.fixture
def folder(server, shop_database, tmp_path, monkeypatch):
    """A dbt project that was never compiled, whose role has no grants."""
    monkeypatch.chdir(tmp_path)
    for name in ("DBT_PROFILES_DIR", "DBT_PROFILE", "DBT_TARGET"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "1000")
    Path("dbt_project.yml").write_text("name: shop\nprofile: shop")
    Path("advisor.toml").write_text('[postgres]\nlog = "log"')
    write_profile(server.target("outsider", "shop"))
    with server.recording(tmp_path / "log"):
        server.run("select id from totals", "select 1", user="ana", database="shop")
    return tmp_path


def write_profile(target):
    Path("profiles.yml").write_text(yaml.safe_dump({"shop": {"target": "prod", "outputs": {"prod": target}}}))


def stored(sql):
    with reading(Path(".advisor/usage.duckdb")) as store:
        return store.db.execute(sql).fetchall()[0][0]


def test_the_catalog_needs_no_grant(folder):
    assert api.sync().tables == 5
    with reading(Path(".advisor/usage.duckdb")) as store:
        tables, notices = store.catalog()
    assert notices == []
    routines = ("public.total", "public.tidy", "public.joined", "public.audit", "sales.orders/own")
    assert {name: table.kind for name, table in tables.items()} == {
        **dict.fromkeys(("shop.sales.orders", "shop.public.sent", "shop.public.audited"), ObjectKind.TABLE),
        "shop.public.totals": ObjectKind.VIEW,
        "shop.public.ids": ObjectKind.MATERIALIZED_VIEW,
        **{f"shop.{name}()": ObjectKind.ROUTINE for name in routines},
    }
    orders = tables["shop.sales.orders"]
    assert orders.spelling == ("shop", "Sales", "Orders")
    assert [(column.spelling, column.data_type) for column in orders.columns.values()] == [
        *[("id", "integer"), ("Total", "numeric(9,2)")],
        *[("tags", "text[]"), ("owner", "name")],
    ]
    assert "FROM public.totals" in tables["shop.public.ids"].definition
    assert tables["shop.public.total()"].definition.count("CREATE OR REPLACE FUNCTION") == 2
    assert "USING ((owner = CURRENT_USER))" in tables["shop.sales.orders/own()"].definition
    assert {name: table.hidden_reader for name, table in tables.items() if table.hidden_reader} == {
        "shop.public.sent": "publication to_crm",
        "shop.public.audited": "trigger on_change",
    }


def test_a_second_sync_adds_nothing_and_rotation_loses_nothing(folder, server):
    old = folder / "log/old.json"
    old.write_text(earlier((folder / "log/server.json").read_text(), 9))
    assert api.sync(days=9).queries == 2
    with server.recording(folder / "log/later"):
        assert api.sync().queries == 2
    assert OWN_COMMENT in (folder / "log/later/server.log").read_text()
    assert api.sync(again=True).queries == 0

    shutil.rmtree(folder / "log")
    with server.recording(folder / "log"):
        pass
    assert "Found no statements" in api.sync().warnings[0]
    assert stored("select sum(queries) from runs") == 4
    assert stored("select max(day) from runs") == datetime.now(UTC).date()


@pytest.mark.parametrize(
    ("change", "undo", "fix"),
    [
        ("system set log_min_duration_statement = 250", "system reset all", "ALTER SYSTEM"),
        ("role ben set log_min_duration_statement = '1s'", "role ben reset all", 'ALTER ROLE "ben"'),
        ("database shop set log_min_duration_statement = -1", "database shop reset all", "ALTER DATABASE"),
    ],
)
def test_settings_that_hide_reads_are_found_and_the_fix_works(change, undo, fix, folder, server, advisor):
    reload = "select pg_reload_conf(), pg_sleep(0.1)"
    server.run(f"alter {change}", reload)
    try:
        [printed] = re.findall(r"fault +warehouse +Logging: .*?Run: (.*;)", advisor("doctor", status=1).out)
        assert printed.startswith(fix)
        assert fix in advisor("sync").err
        assert stored("select bool_and(is_sampled) from runs")
        server.psql(printed + reload, "postgres")
        assert "Logging" not in advisor("doctor", status=1).out  # there is still no manifest
    finally:
        server.run(f"alter {undo}", reload)


def test_a_threshold_is_no_fault_beside_log_statement(folder, server):
    server.run(
        "alter role ben set log_min_duration_statement = 250", "alter role ben set log_statement = 'all'"
    )
    try:
        assert api.sync().warnings == []
        assert not stored("select bool_or(is_sampled) from runs")
    finally:
        server.run("alter role ben reset all")


def test_a_role_that_can_read_nothing_may_go_unlogged(folder, server):
    server.run(
        "create role probe login in role pg_monitor", "alter role probe set log_min_duration_statement = -1"
    )
    try:
        assert api.sync().warnings == []
    finally:
        server.run("drop role probe")


def test_faults_name_their_remedy(folder, server, advisor, monkeypatch):
    assert "The server's log (log) can be read" in advisor("doctor", status=1).out
    shutil.rmtree("log")
    assert "There is no log file at" in advisor("sync", status=2).err
    Path("advisor.toml").unlink()
    assert "Set `log` under [postgres]" in advisor("sync").err
    write_profile(server.target("nobody", "shop"))
    assert "credentials in the dbt profile" in advisor("sync", status=3).err
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "pip install 'usage-advisor[postgres]'" in advisor("sync", status=2).err
