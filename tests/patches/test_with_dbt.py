"""The demo's recommendations all together, through real dbt and DuckDB."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from connectors.duck import connect
from tests.patches import dbt_worker
from usage_advisor import analyze
from usage_advisor.api.advising import inputs_of
from usage_advisor.demo import write_demo
from usage_advisor.rewrite import rewrite

RULES = {
    *("promote-join", "extend-mart", "add-rollup", "promote-calculation", "materialize"),
    *("retire-model", "prune-columns"),
}
PEEK = re.compile(r"select \* from \S+ limit 100")


class Built:
    """The demo, built, with its advice and what its readers get."""

    def __init__(self, folder, worker):
        self.worker, self.root = worker, folder / "demo"
        self.log_path = write_demo(self.root).log
        self.dbt("seed", "build --exclude resource_type:test resource_type:seed")
        write_demo(self.root)  # the artifacts that go with the log
        self.analysis = analyze(self.log_path, self.root)
        self.advice = self.analysis.advice()
        self.log = pq.read_table(self.log_path)
        consumers = """select query_text, min(query_id) from log
            where user_name not in ('DBT_PROD', 'MONTE_CARLO') and execution_status = 'SUCCESS' group by 1"""
        self.first_run = dict(connect().from_arrow(self.log).query("log", consumers).fetchall())
        self.sql_of = {
            text: text.partition("\n-- ")[0] for text in self.first_run
        }  # less a BI tool's comment
        self.before = self.results(set(self.sql_of.values()))

    def dbt(self, *commands):
        self.worker.submit(dbt_worker.run, self.root, *commands).result()

    def results(self, queries):
        with connect(str(self.root / "analytics.duckdb")) as db:
            db.execute("use analytics.marts")
            return {sql: _result(db.execute(sql)) for sql in queries}

    def moved(self, ids):
        """Each query that these recommendations move, as it would then be written."""
        is_first = pc.is_in(self.log["QUERY_ID"], pa.array(self.first_run.values()))
        pq.write_table(self.log.filter(is_first), path := self.root.parent / "distinct.parquet")
        log = inputs_of({"log": path, "dbt": self.root}).log(text_only=True)
        new = {line.query_id: line.sql for line in rewrite(self.analysis, ids, log) if line.sql}
        return {self.sql_of[text]: new[id] for text, id in self.first_run.items() if id in new}

    def log_with(self, moved):
        texts = self.log["QUERY_TEXT"].to_pylist()
        new = {text: text.replace(sql, moved[sql]) for text, sql in self.sql_of.items() if sql in moved}
        log = self.log.drop_columns("QUERY_TEXT").append_column(
            "QUERY_TEXT", pa.array(map(new.get, texts, texts))
        )
        pq.write_table(log, path := self.root.parent / "moved.parquet")
        return path


def _result(cursor):
    rows = [
        [round(value, 6) if isinstance(value, float) else value for value in row] for row in cursor.fetchall()
    ]
    return [column[0] for column in cursor.description], rows


@pytest.fixture
def built(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        yield Built(tmp_path, worker)


def test_applied_advice_builds_breaks_nothing_and_keeps_its_promise(built):
    ids = [step.id for step in built.advice.plan]
    for item in built.advice.recommendations:
        ids += [item.id] if item.can_apply and {item.id, *item.alternatives}.isdisjoint(ids) else []
    assert {id.partition(":")[0] for id in ids} >= RULES
    applied = built.analysis.apply(ids)
    built.results(step.statement for step in applied.steps if step.statement)
    built.dbt("build --exclude resource_type:seed", "docs generate")

    for sql, (columns, rows) in built.results(built.before).items():
        # A peek shows whatever columns there are. It alone may lose some.
        old_columns, old_rows = built.before[sql]
        kept = [i for i, name in enumerate(old_columns) if name in columns or not PEEK.fullmatch(sql)]
        assert (columns, rows) == (
            [old_columns[i] for i in kept],
            [[row[i] for i in kept] for row in old_rows],
        )

    moving = [step.id for step in applied.steps if step.rewritten_query]
    moved = built.moved(moving)
    after = built.results(moved.values())
    assert len(moving) > 5
    assert {sql: after[new] for sql, new in moved.items()} == {sql: built.before[sql] for sql in moved}

    # Before anyone has moved, only the advice to move is left.
    remaining = {item.id for item in analyze(built.log_path, built.root).advice().recommendations}
    unapplied = {item.id for item in built.advice.recommendations} - {step.id for step in applied.steps}
    assert {id.partition(":")[0] for id in remaining - unapplied} <= {"use-mart"}, remaining - unapplied

    advice = analyze(built.log_with(moved), built.root).advice()
    assert not {item.id for item in advice.recommendations} & set(ids)
    assert advice.summary.mart_coverage == built.advice.plan[-1].mart_coverage_after
