"""Statements and what they read. To add one, paste it into `cases/`, with its facts below it:

    select name, o.* from customers c join old.orders o on o.order_id = c.cust_id
    => customers: name, cust_id; old.orders: order_id, *total, *note; customers.cust_id = old.orders.order_id

Each table read is followed by its named columns and, starred, its star columns. The other answers are
`=> nothing` and `=> not understood`. A line `## title` names the cases after it. `both.txt` is run in
Snowflake's dialect and in BigQuery's.
"""

import re
from pathlib import Path

import pytest

from tests.sql.warehouse import TABLES, explain

DIALECTS = ("snowflake", "bigquery", "postgres")
# Wildcards, names that may be tables, and names whose schema is unknown.
NEEDS_CATALOG = re.compile(r"hits_|from profile\.|^set t =|search_path|trunc\(key|create (function|proc)")


def load(dialect):
    cases = {}
    for name in (dialect,) if dialect == "postgres" else ("both", dialect):
        text = (Path(__file__).parent / "cases" / f"{name}.txt").read_text()
        for title, section in re.findall(r"^## ([^\n]*)\n(.*?)(?=^## |\Z)", text, re.M | re.S):
            for number, (sql, facts) in enumerate(re.findall(r"(.*?)^=> ([^\n]*)", section, re.M | re.S), 1):
                cases[f"{name} {title} {number}"] = sql.strip(), parse(facts)
    return cases


def parse(facts):
    if facts == "not understood":
        return {"understood": False}
    found = {"tables": [], "columns": [], "star_columns": [], "joins": []}
    for fact in facts.split("; ") if facts != "nothing" else ():
        if " = " in fact:
            found["joins"].append(sorted(full(side, 4) for side in fact.split(" = ")))
            continue
        table, _, columns = fact.partition(":")
        found["tables"].append(full(table, 3))
        for column in filter(None, map(str.strip, columns.split(","))):
            kind = "star_columns" if column.startswith("*") else "columns"
            found[kind].append(f"{full(table, 3)}.{column.removeprefix('*')}")
    return {"understood": True, **{kind: sorted(names) for kind, names in found.items()}}


def full(name, size):
    return ".".join([*["shop", "main"][: size - name.count(".") - 1], name])


CASES = {dialect: load(dialect) for dialect in DIALECTS}


def answers(folder, dialect, tables=TABLES):
    texts = [sql for sql, _ in CASES[dialect].values()]
    return dict(zip(CASES[dialect], explain(folder, texts, dialect, tables), strict=True))


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    return {dialect: answers(tmp_path_factory.mktemp(dialect), dialect) for dialect in DIALECTS}


def test_the_cases_are_found():
    assert all(len(cases) > 70 for cases in CASES.values())


@pytest.mark.parametrize(("dialect", "title"), [(d, title) for d in DIALECTS for title in CASES[d]])
def test_reads(explained, dialect, title):
    sql, facts = CASES[dialect][title]
    assert {kind: explained[dialect][title][kind] for kind in facts} == facts, sql


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "missing", [TABLES, ["shop.main.orders"], ["shop.main.customers", "shop.main.refunds"]]
)
def test_no_column_is_lost_when_the_catalog_lacks_tables(tmp_path, dialect, missing):
    known = {table: columns for table, columns in TABLES.items() if table not in missing}
    lost = {}
    for title, answer in answers(tmp_path, dialect, known).items():
        sql, facts = CASES[dialect][title]
        if answer["understood"] and facts["understood"] and not NEEDS_CATALOG.search(sql):
            seen = {*answer["columns"], *answer["star_columns"]}
            wanted = [*facts["columns"], *facts["star_columns"]]
            if gone := [c for c in wanted if not {c, c.rpartition(".")[0] + ".*"} & seen]:
                lost[sql] = gone
    assert not lost
