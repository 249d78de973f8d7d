"""The Python API, and how the command starts and stops."""

import gc
import json
import os
import pty
import select
import signal
import subprocess
import sys
import time
import weakref
from pathlib import Path

import psutil
import pytest

import usage_advisor
from tests.kit import Advice, advisor, with_orders, with_users
from usage_advisor import api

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


def test_a_mistyped_option_is_refused():
    with pytest.raises(TypeError, match="`logs` is not an option"):
        api.recommend(logs="log.csv")


def test_the_functions_return_records_and_print_nothing(shop, capfd):
    expected = with_users(shop).advice()
    assert api.init() == shop.folder / "advisor.toml"
    assert [api.import_logs("log.csv").added > 0 for _ in range(2)] == [True, False]
    assert [found.id for found in api.recommend().recommendations] == expected.ids
    assert api.usage("dim_users.spare").models[0].columns[0].status == "unused"
    assert "db.marts.dim_users.email" in {c for query in api.explain(log="log.csv") for c in query.columns}
    assert api.check("target").removals == []
    assert ("ok", "log") in {(result.status, result.subject) for result in api.doctor(log="log.csv")}
    assert api.report(out="page.html").advice.window == api.recommend().window
    assert api.slack(dry_run=True)["blocks"]
    week = api.weekly(sync=False)
    assert week.post == "no destination"
    assert week.page.read_text("utf-8") == Path("page.html").read_text("utf-8")
    api.dismiss("prune-columns:dim_users", reason="Wanted soon", until="2999-01-01")
    assert api.recommend(rule="prune-columns").recommendations == []
    assert [rule.category for rule in api.rules("prune-columns")] == ["prune"]
    assert capfd.readouterr() == ("", "")


def test_the_callers_process_is_left_as_it_was(shop):
    with_users(shop).advice()
    script = """
import gc, logging, os, signal, sys
def state(*_):
    umask = os.umask(0o22)
    os.umask(umask)
    return (
        umask, gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), logging.getLogger("sqlglot").level,
        sys.getrecursionlimit(), signal.getsignal(signal.SIGINT), tuple(sys.path), os.getcwd(),
    )
states = {state()}
from usage_advisor import api
watch = lambda *_: states.add(state())
api.import_logs("log.csv", progress=watch)
api.report(progress=watch)
assert states == {state()}, states
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_an_analysis_is_freed_once_dropped(shop):
    with_users(shop).advice()
    analysis = api.analyze("log.csv")
    analysis.report()
    parts = [weakref.ref(part) for part in (analysis, analysis.project_usage, analysis.inputs.project)]
    del analysis
    gc.collect()
    assert [part() for part in parts] == [None] * 3


@pytest.mark.parametrize("file", ["reports.py", "connectors/__init__.py"])
def test_a_users_module_of_the_same_name(shop, file):
    expected = with_users(shop).advice()
    for path in map(Path, (file, "sqlglot.py", "loky.py")):
        path.parent.mkdir(exist_ok=True)
        path.write_text("raise SystemExit('the file of the user was run')")
    on_path = {**os.environ, "PYTHONPATH": os.pathsep.join([".", os.environ.get("PYTHONPATH", ".")])}
    command = [*COMMAND, "recommend", "--log", "log.csv", "--format", "json"]
    assert Advice(json.loads(subprocess.check_output(command))) == expected
    Path("sqlglot.py").unlink()
    Path("loky.py").unlink()
    assert Advice(json.loads(subprocess.check_output(command, env=on_path))) == expected
    for script in "import usage_advisor; usage_advisor.analyze", "from usage_advisor.api import check":
        error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
        assert f"ImportError: {shop.folder / file} hides usage-advisor's own" in error


def test_a_namesake_later_on_the_path_takes_no_library_away(tmp_path):
    (tmp_path / "reports.py").touch()
    script = "import sys; from usage_advisor.installation import *; prefer_own_packages(); print(*sys.path)"
    folders = [str(Path(usage_advisor.__file__).parents[1]), str(tmp_path)]
    on_path = {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}
    assert str(tmp_path) in subprocess.check_output([sys.executable, "-c", script], env=on_path, text=True)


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
