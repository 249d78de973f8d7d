"""The Python API, and how the command starts and stops."""

import os
import pty
import select
import signal
import subprocess
import sys
import time

import psutil
import pytest

import usage_advisor
from tests.kit import advisor, with_orders, with_users

COMMAND = [sys.executable, "-m", "usage_advisor"]


def test_the_frames_agree_with_the_command(shop):
    with_orders(shop).ran("select tier from {stg_accounts} join {fct_orders} using (account_id)", days=20)
    advice = shop.advice()
    analysis = usage_advisor.analyze(shop.folder / "log.csv", shop.folder, as_of="2026-06-30")
    assert analysis.recommendations().id.tolist() == advice.ids
    assert analysis.table_usage().set_index("model").asks["stg_accounts"] == 100
    assert analysis.column_usage().set_index(["model", "column"]).uses["stg_accounts", "account_id"] == [
        "join"
    ]
    (join,) = analysis.join_usage().itertuples()
    assert (join.left, join.right, join.many_to_one, join.people) == ("fct_orders", "stg_accounts", True, 5)


def test_an_empty_frame_keeps_its_columns(shop):
    with_orders(shop).advice()
    frame = usage_advisor.analyze("log.csv").recommendations()
    assert (len(frame), "monthly_savings" in frame) == (0, True)


@pytest.mark.parametrize("arguments", [{"log": "absent.csv"}, {"as_of": "soon"}, {"days": 0}])
def test_bad_input_raises(shop, arguments):
    with pytest.raises(usage_advisor.InputError):
        usage_advisor.analyze(**arguments)


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "recommend" in run.stdout
    assert imported.isdisjoint({"duckdb", "sqlglot", "pyarrow", "pandas", "pydantic", "jinja2"})


def test_version():
    assert advisor("--version").out.startswith("usage-advisor 0.")


def test_progress_shows_on_a_terminal(shop):
    with_users(shop).advice()
    screen, terminal = pty.openpty()
    command = [*COMMAND, "recommend", "--log", "log.csv"]
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    )
    shown = b""
    while b"Resolving shapes" not in shown and process.poll() is None:
        shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
    assert b"Reading the log" in shown
    assert process.wait() == 0


def test_ctrl_c_ends_the_workers_too(shop):
    with_users(shop)
    for number in range(3000):
        shop.ran(
            f"select email as e{number} from {{dim_users}} where " + " or ".join(["user_id"] * 200),
            by="flo",
            days=1,
        )
    shop.write_project()
    command = [*COMMAND, "recommend", "--log", shop.write_log()]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True)
    while not any(sum(child.cpu_times()[:2]) > 1 for child in process.children()):
        time.sleep(0.05)
    children = process.children()
    os.killpg(process.pid, signal.SIGINT)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert [c for c in psutil.wait_procs(children, timeout=10)[1] if c.status() != psutil.STATUS_ZOMBIE] == []
