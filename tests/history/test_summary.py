"""What the analysis is told of the store."""

from datetime import datetime, time, timedelta
from random import Random

import pytest

from connectors.log import JobType, Log, log_batch
from tests.kit import LAST_DAY
from usage_advisor.config import Config
from usage_advisor.history import store as stores
from usage_advisor.history.actors import Directory
from usage_advisor.history.summary import summarise


def ran(text, ago, **more):
    start = datetime.combine(LAST_DAY - timedelta(ago), time(9, 30))
    return {"query_text": text, "start_time": start, "user_name": "ana", **more}


def summary(rows):
    columns = {name: [row.get(name) for row in rows] for name in {name for row in rows for name in row}}
    config = Config()
    with stores.temporary() as store:
        store.add(Log([log_batch(columns)], "snowflake"))
        return summarise(store, Directory(config, {}).identify_all, config.prices, 90, None)


def test_the_bits_are_the_days_on_which_it_ran():
    days = {0, *Random(1).sample(range(400), 150)}
    history = summary([ran("select 1", ago) for ago in days])
    [runs] = history.shapes[0].runs
    found = [history.first_day + timedelta(n) for n in range(500) if runs.day_bits >> n & 1]
    assert found == sorted(LAST_DAY - timedelta(ago) for ago in days)
    assert runs.last_at == datetime.combine(LAST_DAY, time(9, 30))


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ("/* a */ CREATE OR REPLACE\nSECURE VIEW v AS select a from t", True),
        ("begin create procedure p() as 'select 1'; end", True),
        ("create table copy clone t", True),
        ("alter table a swap with b", True),
        ("alter table a rename to b", True),
        ("drop view v", True),
        ("select created, view from t", False),
        ("create table copy as select a, view from t", False),
    ],
)
def test_only_a_definition_outlasts_the_history(text, is_kept):
    history = summary([ran(text, 900), ran("select 1", 0)])
    assert (text in [shape.statement.text for shape in history.shapes]) == is_kept
    assert history.days == [LAST_DAY]


def test_sampled_days_job_types_and_prices():
    history = summary(
        [
            ran("", 0, job_type="load", cost=2.0, cost_unit="tib_billed"),
            ran("", 1, job_type="extract", is_sampled=True, cost=2.0, cost_unit="unheard_of"),
        ]
    )
    costs = {shape.job_type: shape.runs[0].cost for shape in history.shapes}
    assert costs == {JobType.LOAD: 12.5, JobType.EXTRACT: 0}
    assert (history.sampled_days, history.cost_is_estimate) == ({LAST_DAY - timedelta(1)}, False)


def test_queries_that_used_compute_and_have_no_cost_are_unpriced():
    priced = {"cost_unit": "credit", "seconds": 60.0}
    costs = [(1, 2.0), (2, None), (3, None), (4, 0.0), (200, None)]
    [runs] = summary([ran("select 1", ago, cost=cost, **priced) for ago, cost in costs]).shapes[0].runs
    assert (runs.queries, runs.unpriced, runs.cost) == (4, 2, 6)


@pytest.mark.parametrize(
    ("template", "shapes"),
    [
        ("select export_of('{}'), 1 from t where a = '{}'", 2),
        ("select coalesce(export_of(f(a), lower('{}')), 0) from t", 2),
        ("select export_of($${}$$), 1 from t", 2),
        ("select export_of('2026-{}'), 1 from t", 1),
        ("select export_of(a) from t where b = '{}' and c in ('{}')", 1),
        ("select coalesce(a, '{}'), zeroifnull('{}') from t", 1),
        ("insert into t (a) values ('{}')", 1),
    ],
)
def test_a_string_that_is_handed_to_an_unknown_function_is_not_masked(template, shapes):
    texts = [template.format(name, f"other {n}") for n, name in enumerate(["orders", "users", "users"])]
    assert len(summary([ran(text, 1) for text in texts]).shapes) == shapes
