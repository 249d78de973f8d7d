"""A store of format 1.

`format_1.tar.xz` was written by release b6f9d4c, from synthetic logs: it imported the three CSV files
beside it, stored one synced day and a catalog, and ran `advisor weekly` for the week before the last.
"""

import signal
import subprocess
import sys
import tarfile
from datetime import date, datetime
from pathlib import Path

import pytest

from connectors.catalog import CatalogColumn, ObjectKind, Table
from connectors.duck import connect
from tests.history.test_credentials import everything_in
from tests.history.test_store import stored
from tests.kit import advisor
from usage_advisor import analyze
from usage_advisor.history import store as stores
from usage_advisor.weekly.round import compared

STORE = Path(".advisor/usage.duckdb")
QUERIES = 302  # that succeeded, as that release counted them


@pytest.fixture(autouse=True)
def old_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(filter="data")


def test_reading_migrates_all_of_it():
    assert stored()["summary"]["queries"] == QUERIES
    with stores.reading(STORE) as store:
        tables, notices = store.catalog()
        assert (store.dialect, store.synced_days("snowflake/ab123")) == ("snowflake", {date(2026, 5, 21)})
        costs = (
            "select cost_is_estimate, sum(cost), sum(queries) from runs where cost > 0 group by 1 order by 1"
        )
        assert store.db.execute(costs).fetchall() == [(False, 2, 10), (True, 40.5, 40)]
        reads = store.db.execute("select table_name, column_name from access_history").fetchall()
        assert reads == [("db.marts.dim_users", "email")]
    assert tables["db.other.t"] == Table(
        "db.other.t",
        {"a": CatalogColumn("A", "TEXT")},
        ObjectKind.TABLE,
        size_bytes=5,
        created=datetime(2020, 1, 1),
        hidden_reader="share PARTNERS",
    )
    assert tables["db.other.v"].kind is ObjectKind.VIEW
    assert [(notice.code, notice.lasts) for notice in notices] == [("no-costs", True), ("earlier", False)]
    assert STORE.stat().st_mode & 0o077 == 0


def test_the_last_week_is_still_compared_with():
    assert compared(analyze()).since_last_week is not None


def test_no_byte_of_a_credential_survives():
    assert b"CANARY" in STORE.read_bytes()
    stored()
    assert b"CANARY" not in everything_in(STORE.parent)


def test_what_was_imported_does_not_count_again_and_shares_its_shape():
    with stores.reading(STORE) as store:
        shapes = store.db.execute("select distinct shape from runs order by all").fetchall()
    for _ in range(2):
        assert "0 new queries" in advisor("import", "ids.csv", "no_ids.csv", "numbered.csv").err
    assert stored()["summary"]["queries"] == QUERIES
    with stores.reading(STORE) as store:
        assert store.db.execute("select distinct shape from samples order by all").fetchall() == shapes


def test_a_query_may_come_again_finished_and_in_another_zone():
    text = Path("ids.csv").read_text().replace("RUNNING", "SUCCESS").replace("+0000", "+0900")
    Path("again.csv").write_text(text)
    advisor("import", "again.csv")
    assert stored()["summary"]["queries"] == QUERIES + 1


def test_a_new_row_with_an_old_number_is_new():
    Path("more.csv").write_text(Path("numbered.csv").read_text().replace("max(", "sum("))
    assert "3 new queries" in advisor("import", "more.csv").err


def test_a_sample_that_now_has_a_shape_of_its_own_is_read_but_not_counted():
    with connect(str(STORE)) as db:
        db.execute("""insert into samples
            select * replace (1 as position, 'select spare from db.marts.dim_users' as query_text)
            from samples where query_text like '%user_id = 7%'""")
    assert (stored()["summary"]["queries"], stored().cuts) == (QUERIES, set())
    with stores.reading(STORE) as store:
        assert store.db.execute(
            "from runs join samples using (shape) where query_text like 'select spare%'"
        ).fetchall()


def test_a_kill_leaves_the_old_store_as_it_was():
    before = STORE.read_bytes()
    code = """if True:
        import os, signal
        from usage_advisor import analyze
        from usage_advisor.history import migration
        migration.old_catalog = lambda _: os.kill(os.getpid(), signal.SIGKILL)  # once the runs are copied
        analyze()"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert STORE.read_bytes() == before
    assert stored()["summary"]["queries"] == QUERIES


def test_rivals_migrate_it_once_or_are_told_to_wait():
    command = [sys.executable, "-m", "usage_advisor", "import", "ids.csv"]
    rivals = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    for rival in rivals:
        said = rival.communicate()[1]
        assert "0 new queries" in said or "Another advisor" in said
    assert stored()["summary"]["queries"] == QUERIES
