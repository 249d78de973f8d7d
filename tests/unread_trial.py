"""How many unread columns are found, when every other column of a real project's final tables is read.

Run `python -m tests.unread_trial` for each project's share, and the reasons for which the rest are kept.
"""

import contextlib
import gzip
import json
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.kit import SHARED, Advice, Shop, advisor

PROJECTS = SHARED / "corpus/dbt"


@dataclass
class Outcome:
    read: set
    unread: set
    cuts: set
    reasons: Counter

    @property
    def found(self):
        return self.unread & self.cuts


def final_tables(project):
    """Each model that no other reads, with its columns."""
    manifest, catalog = (
        json.loads(gzip.decompress((project / f"{name}.json.gz").read_bytes()))
        for name in ("manifest", "catalog")
    )
    models = {id: node for id, node in manifest["nodes"].items() if node["resource_type"] == "model"}
    parents = {id for node in models.values() for id in node["depends_on"]["nodes"]}
    for id, node in models.items():
        if id not in parents and id in catalog["nodes"] and not node["name"].startswith("stg_"):
            columns = sorted(catalog["nodes"][id]["columns"].values(), key=lambda column: column["index"])
            yield node, [column["name"].lower() for column in columns]


def trial(project, folder, with_reasons=False):
    """To be called with the folder as the working one."""
    shop, read, unread = Shop(folder), set(), set()
    for node, columns in final_tables(project):
        sql = f"select {', '.join(f't.{column}' for column in columns[::2])} from {node['relation_name']} t"
        shop.ran(sql, by="ana")
        read |= {f"{node['name']}.{column}" for column in columns[::2]}
        unread |= {f"{node['name']}.{column}" for column in columns[1::2]}
    shop.configure('own_packages = ["*"]')
    options = ("--dbt", project, "--log", shop.write_log())
    cuts = Advice(advisor("recommend", *options, "--format", "json").json).cuts
    reasons = Counter(
        re.sub(r"`[^`]*`", "…", f"{column['status']}: {column['reason']}")
        for name in sorted({column.partition(".")[0] for column in unread - cuts if with_reasons})
        for model in advisor("usage", name, *options, "--format", "json").json["models"]
        for column in model["columns"]
        if f"{model['name']}.{column['name']}" in unread - cuts
    )
    return Outcome(read, unread, cuts, reasons)


if __name__ == "__main__":
    for project in sorted(path for path in PROJECTS.iterdir() if path.is_dir()):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            outcome = trial(project, Path(folder), with_reasons=True)
        print(f"{project.name}: {len(outcome.found)} of {len(outcome.unread)} unread columns found")
        for reason, count in outcome.reasons.most_common():
            print(f"  {count:4} {reason}")
