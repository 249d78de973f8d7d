"""Scores designed marts on the public workloads in ../shared, with dbt-duckdb building them.

python -m tests.marts.measure tpcds [MARTS]
"""

import csv
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlglot import exp, parse_one

from tests.kit import SHARED
from tests.marts.warehouse import DbtWarehouse, joins_removed, measure


@dataclass
class Score:
    marts: list[str]
    unions: list[str]
    joins: int
    removed: int
    moved: int  # queries
    wrong: list[str]  # the rewrites whose answers differ


def load(workload, warehouse):
    """Each table becomes a staging view with a tested key, and three people run each query on ten days."""
    folder = SHARED / "workloads" / workload
    with (folder / "keys.csv").open() as file:
        keys = {row["table"]: row["columns"] for row in csv.DictReader(file) if row["kind"] == "primary"}
    for table, key in keys.items():
        warehouse.table(table, f"'{folder}/tables/{table}.parquet'", key)
    lines = (folder / "queries.jsonl").read_text().splitlines()
    warehouse.ran(*(_on_staging(json.loads(line)["sql"], keys) for line in lines))


def _on_staging(sql, tables):
    tree = parse_one(sql, "duckdb")
    for table in tree.find_all(exp.Table):
        if table.name in tables:
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
            table.set("this", exp.to_identifier(f"stg_{table.name}"))
    return tree.sql("duckdb")


def score(warehouse, most=8):
    """With the first marts built. The rewrites must be the same before they are, and after."""
    advice = warehouse.advice()
    ids = [found["id"] for found in advice.rule("promote-join")][:most]
    before = warehouse.rewrite(*ids)
    warehouse.apply(*ids)
    lines = warehouse.rewrite(*ids)
    moved = {sql: line["sql"] for sql, line in lines.items() if line["sql"]}
    rewrites = {(sql, line["sql"]) for each in (before, lines) for sql, line in each.items() if line["sql"]}
    return Score(
        marts=ids,
        unions=[found["title"] for found in advice.rule("promote-union")],
        joins=sum(measure(sql)[0] for sql in lines),
        removed=sum(joins_removed(*pair) for pair in moved.items()),
        moved=len(moved),
        wrong=[new for old, new in sorted(rewrites) if warehouse.answer(old) != warehouse.answer(new)],
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        warehouse = DbtWarehouse(Path(folder))
        load(sys.argv[1], warehouse)
        print(score(warehouse, *map(int, sys.argv[2:])))
