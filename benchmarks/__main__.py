"""Run every scenario, or those named: `make bench ARGS="cold store --no-peer"`."""

import argparse
import compileall
import json
import shutil
import sys
from pathlib import Path

from benchmarks import growth
from benchmarks.cases import ADVISOR, DATA, Case, cold_run, written
from benchmarks.measure import measure
from benchmarks.page import measure_page
from benchmarks.workload import UNSEEN
from benchmarks.workload.log import write_log
from connectors.duck import connect
from usage_advisor.rules import all_rules

PEER = Path(".venv-datahub/bin/python").absolute()
LIBRARIES = "import duckdb, pyarrow, pydantic.main, rich.console, sqlglot, typer"
MILLION, UNSEEN_MILLION = Case(1_000_000, 20_000), Case(1_000_000, 20_000, mix=UNSEEN)
SMALL = Case(100_000, 2000)


def show(work, measured, **bases):
    ratios = [_ratio(measured.seconds / base.seconds, name.replace("_", " ")) for name, base in bases.items()]
    print(
        f"| {work} | {measured.seconds:.2f} s | {measured.gigabytes:.2f} GB | {'; '.join(ratios)} |",
        flush=True,
    )
    return measured


def _ratio(share, name):
    return f"{1 / share:.1f}x as fast as {name}" if share < 0.1 else f"{share:.2f} of {name}"


def against_others(case):
    files = written(case)
    others = {"the_floor": show("the floor", measure(sys.executable, "-m", "benchmarks.floor", files.log))}
    if not options.no_peer:
        peer = measure(PEER, Path(__file__).with_name("peer.py"), files.log, files.folder / "target")
        others["DataHub"] = show("DataHub", peer)
    measured = show(case, cold_run(case), **others)
    silent = all_rules().keys() - {item["rule"] for item in json.loads(measured.output)["recommendations"]}
    print(f"| rules with no item of their own: {', '.join(sorted(silent)) or 'none'} | | | |")


def on_the_store(case):
    files, base = written(case), cold_run(case)
    shutil.rmtree(DATA / "stores", ignore_errors=True)
    store, mart = DATA / "stores/usage.duckdb", files.project.marts[0]

    def add(log, into=store):
        return measure(ADVISOR, "import", log, "--store", into, "--dbt", files.folder)

    def ask(*command):
        return measure(ADVISOR, *command, "--store", store, *files.options)

    show(f"`import` of {case}", add(files.log), cold=base)
    show("first `recommend` on the store", ask("recommend"), cold=base)
    starting = show("starting Python with our libraries", measure(sys.executable, "-c", LIBRARIES))
    for command in ("recommend", f"usage {mart}", f"usage {mart}.id", "usage --reader analyst_7"):
        show(f"`{command}`, nothing changed", ask(*command.split()), starting=starting)
    advised = json.loads(base.output)["recommendations"]
    design = next(item["id"] for item in advised if item["rule"] == "promote-join")
    show(
        "the first `report`, on what `recommend` kept",
        ask("report", "--out", DATA / "report.html"),
        cold=base,
    )
    show("`check`", ask("check", "--base", files.folder), cold=base)
    show("`apply --diff` of a cut", ask("apply", f"prune-columns:{mart}", "--diff", "--force"), cold=base)
    show("`rewrite` for one mart", ask("rewrite", design), cold=base)
    shutil.rmtree(store.with_name("usage-answers"))
    show("`report`, with no answer kept", ask("report", "--out", DATA / "report.html"), cold=base)
    write_log(day := DATA / "day.parquet", files.project, case.mix, 11_000, case.shapes, days=range(-1, 0))
    show("`import` of one more day", add(day), into_an_empty_store=add(day, store.with_name("empty.duckdb")))
    show("`recommend` after that", ask("recommend"), cold=base)


def small():
    show("`advisor --help`", measure(ADVISOR, "--help"))
    shutil.rmtree(DATA / "demo", ignore_errors=True)
    show("`advisor demo`", measure(ADVISOR, "demo", DATA / "demo"))
    applying = measure(ADVISOR, "apply", "prune-columns:dim_users", "--diff", cwd=DATA / "demo")
    show("`apply --diff` on the demo", applying)
    show(SMALL, cold_run(SMALL))


def cold():
    against_others(MILLION)


def store():
    on_the_store(MILLION)


def unseen():
    against_others(UNSEEN_MILLION)


def unseen_store():
    on_the_store(UNSEEN_MILLION)


def large():
    case = Case(10_000_000, 200_000)
    show(case, cold_run(case), the_million=cold_run(MILLION))


def models():
    few, many = Case(100_000, 4000), Case(1_000_000, 40_000, models=5000)
    base = show(few, cold_run(few))
    show(many, cold_run(many), a_tenth_of_it=base)


def growing():
    few, many = DATA / "few", DATA / "many"
    for direction in growth.DIRECTIONS:
        commands = zip(growth.write(direction, few, 50), growth.write(direction, many, 500), strict=True)
        for small_one, large_one in commands:
            base, work = (
                measure(ADVISOR, *small_one, cwd=few),
                f"`{large_one[0]}`, {direction.__name__} of 500",
            )
            show(work, measure(ADVISOR, *large_one, cwd=many), a_tenth_of_it=base)


def formats():
    files = written(MILLION)
    for suffix in ("csv", "jsonl"):
        copy = files.log.with_suffix(f".{suffix}")
        connect().execute(f"copy (from '{files.log}') to '{copy}' (format {suffix[:4]})")
        measured = measure(ADVISOR, "recommend", "--log", copy, *files.options)
        show(f"the million as {suffix}", measured, Parquet=cold_run(MILLION))
    explained = measure(ADVISOR, "explain", "--log", written(SMALL).log, *written(SMALL).options)
    show(f"`explain` of {SMALL}", explained)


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


RUNS = (small, cold, store, unseen, unseen_store, models, growing, formats, awkward, page, large)
SCENARIOS = {run.__name__: run for run in RUNS}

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
