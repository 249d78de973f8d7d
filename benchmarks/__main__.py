"""Run every scenario, or those named: `make bench ARGS="cold store --no-peer"`."""

import argparse
import compileall
import json
import shutil
import sys
from functools import cache
from pathlib import Path

from benchmarks import generate
from benchmarks.measure import measure
from connectors.duck import connect

DATA = Path(".bench").resolve()
ADVISOR = Path(sys.executable).with_name("advisor")
PEER = Path(".venv-datahub/bin/python").absolute()


@cache
def project(models=500):
    generate.write_project(DATA / f"project-{models}", models)
    return DATA / f"project-{models}"


@cache
def log(queries, shapes, models=500):
    """The file, and the columns that it reads."""
    path = DATA / f"log-{queries}-{shapes}-{models}.parquet"
    return path, generate.write_log(path, models, queries, shapes)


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
def recommend(queries, shapes, models=500):
    """A cold run, checked against what the generator knows."""
    path, read = log(queries, shapes, models)
    measured = measure(ADVISOR, "recommend", "--log", path, "--dbt", project(models), "--format", "json")
    advice, marts = json.loads(measured.output), generate.marts_of(models)
    cuts = [r for r in advice["recommendations"] if r["rule"] == "prune-columns" and r["model"] in marts]
    read_marts = {column.partition(".")[0] for column in read}
    dead = {f"{mart}.{name}" for mart in read_marts for name in generate.NAMES[1:]} - read
    assert {f"{cut['model']}.{column}" for cut in cuts for column in cut["columns"]} == dead
    assert (advice["summary"]["queries"], advice["summary"]["understood_share"]) == (queries, 1)
    return measured


def against_others(queries, shapes):
    path, _ = log(queries, shapes)
    others = {"the_floor": show("the floor", measure(sys.executable, "-m", "benchmarks.floor", path))}
    if not options.no_peer:
        others["DataHub"] = show(
            "DataHub", measure(PEER, Path(__file__).with_name("peer.py"), path, project())
        )
    show(f"{queries:,} queries of {shapes:,} shapes", recommend(queries, shapes), **others)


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
        old.unlink()
    where = ("--store", path, "--dbt", project())
    show("`import` of the 1M", measure(ADVISOR, "import", log(1_000_000, 20_000)[0], *where))
    show("first `recommend` on the store", measure(ADVISOR, "recommend", *where), cold=base)
    for command in (
        ["recommend"],
        ["usage"],
        ["report", "--out", DATA / "report.html"],
        ["check", "--base", project()],
    ):
        show(f"`{command[0]}` on the store", measure(ADVISOR, *command, *where), cold=base)
    frames = (
        f"import usage_advisor as u; u.analyze(store={str(path)!r}, dbt={str(project())!r}).column_usage()"
    )
    show("Python API on the store", measure(sys.executable, "-c", frames), cold=base)
    generate.write_log(day := DATA / "day.parquet", 500, 11_000, 20_000, days=range(-1, 0))
    alone = measure(ADVISOR, "import", day, "--store", DATA / "store-empty.duckdb", "--dbt", project())
    show("`import` of one more day", measure(ADVISOR, "import", day, *where), into_an_empty_store=alone)
    show("`recommend` after that", measure(ADVISOR, "recommend", *where), cold=base)


def formats():
    path, base = log(1_000_000, 20_000)[0], recommend(1_000_000, 20_000)
    for suffix in ("csv", "jsonl"):
        connect().execute(f"copy (from '{path}') to '{path.with_suffix(f'.{suffix}')}' (format {suffix[:4]})")
        measured = measure(ADVISOR, "recommend", "--log", path.with_suffix(f".{suffix}"), "--dbt", project())
        show(f"the 1M as {suffix}", measured, Parquet=base)
    show(
        "`explain` of 100,000 queries",
        measure(ADVISOR, "explain", "--log", log(100_000, 2000)[0], "--dbt", project()),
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


SCENARIOS = {run.__name__: run for run in (small, cold, distinct, store, models, formats, awkward, large)}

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
