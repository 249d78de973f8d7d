"""The workloads as files, each written once, and the cold run of each."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import measure
from benchmarks.workload import TUNED, Mix
from benchmarks.workload.log import LAST_DAY, write_log
from benchmarks.workload.project import PLANTED, Project, make_project, write_project

DATA = Path(".bench").resolve()
ADVISOR = Path(sys.executable).with_name("advisor")


class Case(NamedTuple):
    queries: int
    shapes: int
    models: int = 500
    mix: Mix = TUNED

    def __str__(self):
        return f"{self.queries:,} queries of {self.shapes:,} shapes, {self.models:,} models, {self.mix.name}"


class Written(NamedTuple):
    project: Project
    folder: Path
    log: Path
    read: set[str]  # each `model.column` that the log names

    @property
    def options(self):
        return "--dbt", self.folder, "--catalog", self.folder / "tables.csv"


@cache
def written(case):
    project, folder = make_project(case.models), DATA / f"project-{case.models}"
    write_project(project, folder, LAST_DAY)
    log = DATA / f"log-{case.mix.name}-{case.queries}-{case.shapes}-{case.models}.parquet"
    return Written(project, folder, log, write_log(log, project, case.mix, case.queries, case.shapes))


@cache
def cold_run(case):
    """Checked against what the generator knows."""
    files = written(case)
    measured = measure(ADVISOR, "recommend", "--log", files.log, *files.options, "--format", "json")
    advice = json.loads(measured.output)
    pruned = [item for item in advice["recommendations"] if item["rule"] == "prune-columns"]
    cuts = {f"{item['model']}.{column}" for item in pruned for column in item["columns"]}
    marts = {column.partition(".")[0] for column in files.read}.intersection(files.project.marts)
    assert cuts.isdisjoint(files.read)
    planted = {f"{mart}.{column}" for mart in marts for column in PLANTED}
    assert planted <= cuts, planted - cuts
    assert not advice["trust"]["failed_rules"]
    return measured
