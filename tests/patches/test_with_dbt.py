"""The demo's recommendations all together, and two alone, through real dbt and DuckDB."""

import multiprocessing
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from usage_advisor.patches.rewriting.findings import rewritten

from connectors.duck import connect
from tests.patches import dbt_worker
from usage_advisor import analyze
from usage_advisor.demo import write_demo
from usage_advisor.sql.reads import Statement

IDS = [
    "promote-model:stg_salesforce__contacts",
    "promote-model:stg_hubspot__email_events",
    "extend-mart:stg_salesforce__opportunities",
    "use-mart:int_tickets_timed",
    "prejoin:fct_invoices",
    "add-rollup:fct_product_events",
    "promote-calculation:fct_opportunities.deal_size",
    "materialize:rpt_account_health",
    "retire-model:fct_ad_attribution",
    "prune-columns:dim_users",
    "prune-columns:int_user_activity",
    "prune-columns:fct_product_events",
]
MOVING = IDS[:7]
ALONE = ["extend-mart:stg_salesforce__opportunities", "prune-columns:int_user_activity"]
PEEK = re.compile(r"select \* from \S+ limit 100")


class Built:
    """The demo, built once. `reset` brings it back in place, so that dbt parses only what then changes."""

    def __init__(self, folder, worker):
        self.worker, self.root, self.copy = worker, folder / "demo", folder / "copy"
        self.log_path = write_demo(self.root).log
        self.dbt("seed", "build")
        write_demo(self.root)  # the artifacts that go with the log
        shutil.copytree(self.root, self.copy)
        self.analysis = analyze(self.log_path, self.root)
        self.advice = self.analysis.advice()
        self.log = pq.read_table(self.log_path)
        consumers = """select distinct query_text from log
            where user_name not in ('DBT_PROD', 'MONTE_CARLO') and execution_status = 'SUCCESS'"""
        texts = [text for (text,) in connect().from_arrow(self.log).query("log", consumers).fetchall()]
        self.sql_of = {text: text.partition("\n-- ")[0] for text in texts}  # less a BI tool's comment
        self.before = self.results(set(self.sql_of.values()))

    def reset(self):
        shutil.rmtree(self.root / "models")
        shutil.copytree(self.copy, self.root, dirs_exist_ok=True)

    def dbt(self, *commands):
        self.worker.submit(dbt_worker.run, self.root, *commands).result()

    def results(self, queries):
        with connect(str(self.root / "analytics.duckdb")) as db:
            db.execute("use analytics.marts")
            return {sql: _result(db.execute(sql)) for sql in queries}

    def moved(self, ids):
        """Each query that these recommendations move, as it would then be written."""
        moved = {}
        for finding in (finding for finding in self.analysis.findings if finding.id in ids):
            for sql in self.before:
                statement = Statement(moved.get(sql, sql), "analytics", "marts")
                if new := rewritten(statement, finding, self.analysis.project_usage):
                    moved[sql] = new
        return moved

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


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        yield Built(tmp_path_factory.mktemp("apply"), worker)


def test_these_are_all_that_can_be_applied(built):
    applicable = {
        item.id for item in built.advice.recommendations if item.can_apply or item.rule == "use-mart"
    }
    assert applicable == set(IDS)


@pytest.mark.parametrize("ids", [*([id] for id in ALONE), IDS], ids=[*ALONE, "all together"])
def test_applied_advice_builds_breaks_nothing_and_keeps_its_promise(built, ids):
    built.reset()
    applied = built.analysis.apply(ids)
    built.results(step.statement for step in applied.steps if step.statement)
    changed = [
        f"{Path(path).stem}+" for path, _, after in applied.patch.files if after and path.endswith(".sql")
    ]
    if applied.patch.files:
        selection = f" --select {' '.join(changed)}" if changed and ids != IDS else ""
        built.dbt(f"build --exclude resource_type:seed{selection}", "docs generate")

    for sql, (columns, rows) in built.results(built.before).items():
        # A peek shows whatever columns there are. It alone may lose some.
        old_columns, old_rows = built.before[sql]
        kept = [i for i, name in enumerate(old_columns) if name in columns or not PEEK.fullmatch(sql)]
        assert (columns, rows) == (
            [old_columns[i] for i in kept],
            [[row[i] for i in kept] for row in old_rows],
        )

    moved = built.moved(ids)
    after = built.results(moved.values())
    assert {sql: after[new] for sql, new in moved.items()} == {sql: built.before[sql] for sql in moved}
    assert {step.id for step in applied.steps if step.rewritten_query} == set(ids) & set(MOVING)

    # Before anyone has moved, only the advice to move is left.
    remaining = {item.id for item in analyze(built.log_path, built.root).advice().recommendations}
    unapplied = {item.id for item in built.advice.recommendations} - {step.id for step in applied.steps}
    assert {id.partition(":")[0] for id in remaining - unapplied} <= {"use-mart"}, remaining - unapplied

    if moved:
        advice = analyze(built.log_with(moved), built.root).advice()
        assert not {item.id for item in advice.recommendations} & set(ids)
        [promised] = [
            item.impact.mart_coverage_after for item in built.advice.recommendations if item.id == ids[0]
        ]
        promised = built.advice.plan[-1].mart_coverage_after if ids == IDS else promised
        assert advice.summary.mart_coverage == (promised or built.advice.summary.mart_coverage)
