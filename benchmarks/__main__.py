"""Run every scenario, or those named: `make bench ARGS="cold store --no-peer"`."""

import argparse
import compileall
import json
import shutil
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import measure
from benchmarks.page import measure_page
from benchmarks.workload import TUNED, UNSEEN
from benchmarks.workload.log import LAST_DAY, write_log
from benchmarks.workload.project import PLANTED, Project, make_project, write_project
from connectors.duck import connect
from usage_advisor.rules import all_rules

DATA = Path(".bench").resolve()
ADVISOR = Path(sys.executable).with_name("advisor")
PEER = Path(".venv-datahub/bin/python").absolute()
LIBRARIES = "import duckdb, pyarrow, pydantic.main, rich.console, sqlglot, typer"
MIXES = {mix.name: mix for mix in (TUNED, UNSEEN)}


class Written(NamedTuple):
    record: Project
    folder: Path


class Logged(NamedTuple):
    path: Path
    read: set[str]  # each `model.column`


@cache
def project(models=500):
    made, folder = make_project(models), DATA / f"project-{models}"
    write_project(made, folder, LAST_DAY)
    return Written(made, folder)


@cache
def log(queries, shapes, models=500, mix=TUNED.name):
    path = DATA / f"log-{mix}-{queries}-{shapes}-{models}.parquet"
    return Logged(path, write_log(path, project(models).record, MIXES[mix], queries, shapes))


def show(work, measured, **bases):
    ratios = "; ".join(
        f"{measured.seconds / base.seconds:.2f} of {name}"
        if base.seconds < measured.seconds * 10
        else f"{base.seconds / measured.seconds:.1f}x faster than {name}"
        for name, base in bases.items()
    )
    print(
        f"| {work} | {measured.seconds:.2f} s | {measured.gigabytes:.2f} GB | {ratios.replace('_', ' ')} |",
        flush=True,
    )
    return measured


@cache
def recommend(queries, shapes, models=500, mix=TUNED.name):
    """A cold run, checked against what the generator knows."""
    logged, written = log(queries, shapes, models, mix), project(models)
    measured = measure(
        ADVISOR, "recommend", "--log", logged.path, "--dbt", written.folder, "--format", "json"
    )
    advice = json.loads(measured.output)
    pruned = [item for item in advice["recommendations"] if item["rule"] == "prune-columns"]
    cuts = {f"{item['model']}.{column}" for item in pruned for column in item["columns"]}
    marts = {column.partition(".")[0] for column in logged.read}.intersection(written.record.marts)
    assert cuts.isdisjoint(logged.read)
    assert cuts >= {f"{mart}.{column}" for mart in marts for column in PLANTED}
    assert not advice["trust"]["failed_rules"]
    return measured


def against_others(queries, shapes, mix=TUNED.name):
    path = log(queries, shapes, mix=mix).path
    others = {"the_floor": show("the floor", measure(sys.executable, "-m", "benchmarks.floor", path))}
    if not options.no_peer:
        peer = measure(PEER, Path(__file__).with_name("peer.py"), path, project().folder / "target")
        others["DataHub"] = show("DataHub", peer)
    measured = show(
        f"{queries:,} queries of {shapes:,} shapes, {mix}", recommend(queries, shapes, mix=mix), **others
    )
    silent = all_rules().keys() - {item["rule"] for item in json.loads(measured.output)["recommendations"]}
    print(f"| rules that did not fire: {', '.join(sorted(silent)) or 'none'} | | | |")


def small():
    show("`advisor --help`", measure(ADVISOR, "--help"))
    shutil.rmtree(DATA / "demo", ignore_errors=True)
    show("`advisor demo`", measure(ADVISOR, "demo", DATA / "demo"))
    show(
        "`apply --diff` on the demo",
        measure(ADVISOR, "apply", "prune-columns:dim_users", "--diff", cwd=DATA / "demo"),
    )
    show("100,000 queries of 2,000 shapes", recommend(100_000, 2000))


def cold():
    against_others(1_000_000, 20_000)


def unseen():
    against_others(1_000_000, 20_000, UNSEEN.name)


def distinct():
    against_others(20_000, 20_000)


def large():
    show(
        "10,000,000 queries of 200,000 shapes",
        recommend(10_000_000, 200_000),
        the_1M=recommend(1_000_000, 20_000),
    )


def models():
    base = show("500 models, 10,000 queries", recommend(10_000, 200))
    show("5,000 models, 100,000 queries", recommend(100_000, 2000, 5000), the_500=base)


def store():
    path, base = DATA / "store.duckdb", recommend(1_000_000, 20_000)
    for old in DATA.glob("store*"):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    folder, mart = project().folder, project().record.marts[0]
    where = ("--store", path, "--dbt", folder)
    show("`import` of the 1M", measure(ADVISOR, "import", log(1_000_000, 20_000).path, *where))
    show("first `recommend` on the store", measure(ADVISOR, "recommend", *where), cold=base)
    starting = show("starting Python with our libraries", measure(sys.executable, "-c", LIBRARIES))
    for command in (
        ["recommend"],
        ["usage", mart],
        ["usage", f"{mart}.id"],
        ["usage", "--reader", "analyst_7"],
    ):
        show(f"`{' '.join(command)}`, nothing changed", measure(ADVISOR, *command, *where), starting=starting)
    for command in (
        ["report", "--out", DATA / "report.html"],
        ["check", "--base", folder],
        ["apply", f"prune-columns:{mart}", "--diff", "--force"],
    ):
        show(f"`{command[0]}` on the store", measure(ADVISOR, *command, *where), cold=base)
    write_log(day := DATA / "day.parquet", project().record, TUNED, 11_000, 20_000, days=range(-1, 0))
    alone = measure(ADVISOR, "import", day, "--store", DATA / "store-empty.duckdb", "--dbt", folder)
    show("`import` of one more day", measure(ADVISOR, "import", day, *where), into_an_empty_store=alone)
    show("`recommend` after that", measure(ADVISOR, "recommend", *where), cold=base)


def formats():
    path, base = log(1_000_000, 20_000).path, recommend(1_000_000, 20_000)
    for suffix in ("csv", "jsonl"):
        connect().execute(f"copy (from '{path}') to '{path.with_suffix(f'.{suffix}')}' (format {suffix[:4]})")
        measured = measure(
            ADVISOR, "recommend", "--log", path.with_suffix(f".{suffix}"), "--dbt", project().folder
        )
        show(f"the 1M as {suffix}", measured, Parquet=base)
    show(
        "`explain` of 100,000 queries",
        measure(ADVISOR, "explain", "--log", log(100_000, 2000).path, "--dbt", project().folder),
    )


def awkward():
    table, wide = "dw.marts.dim_amount_0", DATA / "wide.csv"
    wide.write_text(
        "table_catalog,table_schema,table_name,column_name\n"
        + "".join(f"dw,marts,wide,c{n}\n" for n in range(1000))
    )
    chain = ", ".join(f"t{n + 1} as (select * from t{n})" for n in range(200))
    statements = {
        "a 1 MB statement": " union all ".join(
            f"select id, {n} from {table} where parent_id = 1" for n in range(14_500)
        ),
        "an IN list of 10,000": f"select id from {table} where id in ({', '.join(map(str, range(10_000)))})",
        "200 CTEs of 1,000 columns": f"with t0 as (select * from dw.marts.wide), {chain} select * from t200",
    }
    for work, sql in statements.items():
        (path := DATA / "awkward.jsonl").write_text(json.dumps({"query_text": sql}))
        measured = measure(ADVISOR, "explain", "--log", path, "--catalog", wide)
        assert json.loads(measured.output)["understood"]
        show(f"`explain` of {work}", measured)


def page():
    measure_page(DATA / "page.html")


SCENARIOS = {
    run.__name__: run for run in (small, cold, unseen, distinct, store, models, formats, awkward, page, large)
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenarios", nargs="*", metavar="|".join(SCENARIOS))
parser.add_argument("--no-peer", action="store_true", help="leave out DataHub, which takes about 15 minutes")
options = parser.parse_args()
DATA.mkdir(exist_ok=True)
for package in ("usage_advisor", "connectors", "reports"):
    compileall.compile_dir(package, quiet=1)  # as an install does
print("| work | time | peak memory | ratio |\n| --- | --- | --- | --- |")
for name in options.scenarios or SCENARIOS:
    SCENARIOS[name]()
