"""`advisor import`, and the store that it keeps."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from connectors.duck import connect
from connectors.files.logs import read_logs
from tests.kit import Advice, advisor, with_users
from usage_advisor.history import store as stores

COMMAND = [sys.executable, "-m", "usage_advisor"]


@pytest.fixture
def shop(shop):
    with_users(shop).write_project()
    return shop


def stored():
    return Advice(advisor("recommend", "--format", "json").json)


def test_the_store_gives_the_same_advice_as_the_files_cold_and_from_its_cache(shop):
    assert advisor("import", shop.write_log()).status == 0
    assert stored() == stored() == shop.advice()


def test_the_cache_follows_a_change_of_columns_and_survives_damage(shop):
    shop.ran("select extra from {dim_users}", by="flo", days=1)
    advisor("import", shop.write_log())
    assert stored().cuts == {"dim_users.spare"}
    shop.entries["dim_users"]["compiled_code"] = shop.sql(
        "select user_id, email, 1 as extra, 2 as more from {stg_users}"
    )
    shop.write_project()
    assert stored().cuts == {"dim_users.more"}
    (shop.folder / ".advisor/usage.cache").write_bytes(b"\x92\x00junk")
    assert stored().cuts == {"dim_users.more"}


@pytest.mark.parametrize("has_ids", [True, False])
def test_overlapping_imports_count_each_query_once(shop, has_ids):
    rows = [row if has_ids else {**row, "QUERY_ID": ""} for row in shop.rows]
    assert "400 new queries" in advisor("import", shop.write_log("a.csv", rows[:400])).err
    assert "320 new queries" in advisor("import", shop.write_log("b.csv", rows[200:]), "b.csv", "a.csv").err
    assert "0 new queries" in advisor("import", "a.csv").err
    assert stored()["summary"]["queries"] == 90 * 6


def test_log_leaves_nothing_behind(shop):
    shop.write_log()
    before = set(shop.folder.rglob("*"))
    assert advisor("recommend", "--log", "log.csv").status == 0
    assert set(shop.folder.rglob("*")) == before


def test_it_is_private_and_ignored_by_git(shop):
    advisor("import", shop.write_log())
    stored()
    assert {path.stat().st_mode & 0o077 for path in shop.folder.glob(".advisor/usage.*")} == {0}
    subprocess.run(["git", "init", "-q"], check=True)
    assert (
        ".advisor" not in subprocess.run(["git", "status", "--short"], capture_output=True, text=True).stdout
    )


def test_a_bad_file_among_good_ones_adds_nothing(shop):
    advisor("import", shop.write_log("a.csv", shop.rows[:300]))
    before = stored()
    bad = shop.write_log("c.csv", [{**shop.rows[0], "START_TIME": "soon"}])
    assert advisor("import", shop.write_log("b.csv"), bad).status == 2
    assert stored() == before


def test_a_second_writer_is_told_to_wait(shop):
    advisor("import", shop.write_log())
    with connect(".advisor/usage.duckdb"):
        second = subprocess.run([*COMMAND, "import", "log.csv"], capture_output=True, text=True)
    assert (second.returncode, "Another advisor is using" in second.stderr) == (2, True)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("update settings set value = '3' where name = 'format'", "Upgrade usage-advisor"),
        ("drop table settings", "is not a store"),
    ],
)
def test_a_newer_format_or_another_database_is_left_alone(shop, sql, message):
    advisor("import", shop.write_log())
    with connect(".advisor/usage.duckdb") as db:
        db.execute(sql)
    before = (shop.folder / ".advisor/usage.duckdb").read_bytes()
    for result in (advisor("recommend"), advisor("import", "log.csv")):
        assert (result.status, message in result.err) == (2, True)
    assert (shop.folder / ".advisor/usage.duckdb").read_bytes() == before


def test_a_file_that_is_no_database_is_left_alone(shop):
    log = shop.write_log()
    before = log.read_bytes()
    for result in (advisor("import", log, "--store", log), advisor("recommend", "--store", log)):
        assert (result.status, "is not a store" in result.err, log.read_bytes()) == (2, True, before)


def many_more(shop):
    """Returns the counts of queries before and after their import."""
    advisor("import", shop.write_log())
    shop.ran("select email from {dim_users} where user_id = 1", days=90, times=40)
    shop.write_log("more.csv")
    return 540, 540 + 18_000


@pytest.mark.parametrize("share", [0.1, 0.99])
def test_a_kill_in_the_middle_of_a_write_to_disk_adds_nothing(shop, share):
    """The kernel does the killing, when the write-ahead log reaches a share of its whole size."""
    before, after = many_more(shop)
    shutil.copy(".advisor/usage.duckdb", "trial.duckdb")
    with stores.writing(Path("trial.duckdb")) as store:
        store.add(read_logs(["more.csv"], "no tags"))
        limit = int(Path("trial.duckdb.wal").stat().st_size * share)
    code = f"""if True:
        import resource, signal
        from pathlib import Path
        from connectors.files.logs import read_logs
        from usage_advisor.history.store import writing
        with writing(Path(".advisor/usage.duckdb")) as store:
            log = read_logs(["more.csv"], "no tags")
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
            store.add(log)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGXFSZ
    left = Path(".advisor/usage.duckdb.wal").stat()
    assert (left.st_size, left.st_mode & 0o077) == (limit, 0)
    assert stored()["summary"]["queries"] == before
    advisor("import", "more.csv")
    assert stored()["summary"]["queries"] == after


def test_the_umask_is_left_alone(shop, monkeypatch):
    monkeypatch.delattr(os, "umask")
    assert advisor("import", shop.write_log()).status == 0
    assert not Path(".advisor/usage.duckdb.wal").exists()


def test_a_store_has_one_dialect(shop):
    advisor("import", shop.write_log())
    result = advisor("import", "log.csv", "--dialect", "postgres")
    assert (result.status, "holds snowflake queries" in result.err) == (2, True)


def test_a_store_is_not_read_in_a_dialect_in_which_its_strings_would_be_names(shop):
    advisor("import", shop.write_log(), "--dialect", "databricks")
    result = advisor("recommend", "--dialect", "postgres")
    assert (result.status, "holds databricks queries" in result.err) == (2, True)
    assert advisor("recommend", "--dialect", "spark").status == 0


def test_a_full_disk_loses_nothing(shop):
    before, _ = many_more(shop)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    full = subprocess.run([*COMMAND, "import", "more.csv"], preexec_fn=limit, capture_output=True, text=True)
    assert (full.returncode, "room" in full.stderr, "Traceback" in full.stderr) == (2, True, False)
    assert stored()["summary"]["queries"] == before
