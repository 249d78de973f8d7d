"""Whatever the schema and the queries, a rewritten query gives the same answer."""

from random import Random

import duckdb
import pytest

from tests.kit import TEAM
from tests.marts.generated import Queries, schema
from tests.marts.warehouse import Warehouse


def workload(folder, seed, count, oddity):
    """Each query is run once, by one person. Returns the warehouse, and each query's answer."""
    random, warehouse, answers = Random(seed), Warehouse(folder), {}
    queries = Queries(random, schema(random, warehouse), oddity)
    while len(answers) < count:
        try:
            sql = queries.one()
            answers[sql] = warehouse.answer(sql)
        except duckdb.BinderException:
            continue
        warehouse.ran(sql, by=[random.choice(TEAM)], days=[random.randrange(60)])
    return warehouse, answers


def moved(warehouse, answers):
    """The rewrites onto all that is advised, each checked, from before the marts are built and after."""
    ids = [r["id"] for r in warehouse.advice()["recommendations"] if r["mart"] and r["rule"] != "prejoin"]
    before = warehouse.rewrite(*ids)
    warehouse.apply(*ids)
    after = warehouse.rewrite(*ids)
    rewrites = {(sql, line["sql"]) for lines in (before, after) for sql, line in lines.items() if line["sql"]}
    for sql, rewritten in sorted(rewrites):
        assert warehouse.answer(rewritten) == answers[sql], f"{sql}\n{rewritten}"
    return {sql: line["sql"] for sql, line in after.items() if line["sql"]}


@pytest.mark.parametrize("seed", range(1))
def test_no_rewrite_changes_an_answer(tmp_path, seed):
    warehouse, answers = workload(tmp_path, seed, count=150, oddity=0.12)
    warehouse.shop.configure("[thresholds]\nmin_people = 1\nmin_days = 1")  # so that marts make every join
    rewrites = moved(warehouse, answers)
    assert sum(bool(answers[sql][1]) for sql in rewrites) > 70  # equal answers prove little if they are empty
