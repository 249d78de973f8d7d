"""A query counts once, however exports overlap, and two queries never count as one."""

import json
from collections import Counter
from datetime import datetime, timedelta
from random import Random

import pytest

from connectors.files.logs import read_logs
from usage_advisor.history import store as stores

START = datetime(2026, 3, 1)


def imported(store, folder, *exports):
    """Returns how many queries were new."""
    paths = [folder / f"{number}.jsonl" for number in range(len(exports))]
    for path, rows in zip(paths, exports, strict=True):
        path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    return store.add(read_logs(paths, "no tags"))


def counted(store):
    query = """select query_text, user_name, succeeded, sum(queries)
        from runs join samples using (shape) join senders using (sender)
        where position = 0 and queries > 0 group by all"""
    return {tuple(key): count for *key, count in store.db.execute(query).fetchall()}


def job(id, time, text="select a from t", user="ana", project="p", state="DONE"):
    fields = {"job_id": id, "project_id": project, "creation_time": time, "state": state}
    return {**fields, "query": text, "user_email": user}


def history(random, ids):
    """Few users, texts and times, so that much collides. Each id is in use in both projects."""
    return [
        job(
            ids.format(number // 2),
            START + timedelta(hours=6 * random.randrange(16)),
            text=f"select {random.choice('ab')} from t",
            user=random.choice(["ana", "bo"]),
            project="pq"[number % 2],
        )
        for number in range(80)
    ]


def export_with_ids(random, jobs):
    zone = timedelta(minutes=random.choice([0, -480, 345, 600]))
    return [
        {**each, "creation_time": each["creation_time"] + zone, "state": random.choice(["DONE", "RUNNING"])}
        for each in random.sample(jobs, 40)
    ]


def export_of_numbered_rows(random, jobs):
    first = START + timedelta(random.randrange(4))
    period = [each for each in jobs if first <= each["creation_time"] < first + timedelta(2)]
    return [{**each, "job_id": number} for number, each in enumerate(random.sample(period, len(period)))]


@pytest.mark.parametrize("seed", range(1))
@pytest.mark.parametrize(
    ("ids", "export"),
    [("j{}", export_with_ids), ("airflow_daily_export_{}", export_with_ids), ("{}", export_of_numbered_rows)],
)
def test_overlapping_exports_hold_each_query_once(tmp_path, seed, ids, export):
    random = Random(seed)
    jobs = history(random, ids)
    whole = jobs if export is export_with_ids else [{**each, "job_id": n} for n, each in enumerate(jobs)]
    imports = [[export(random, jobs) for _ in range(random.randint(1, 2))] for _ in range(3)]
    imports.insert(random.randrange(4), [whole])
    with stores.temporary() as store:
        assert sum(imported(store, tmp_path, *exports) for exports in imports) == len(jobs)
        assert counted(store) == Counter((each["query"], each["user_email"], True) for each in jobs)


def test_an_id_that_names_a_recurring_job_counts_each_run(tmp_path):
    runs = [job("hourly", START + timedelta(hours=hour)) for hour in range(48)]
    with stores.temporary() as store:
        assert [imported(store, tmp_path, part) for part in (runs[:30], runs)] == [30, 18]


def test_numeric_ids_are_known_in_another_zone(tmp_path):
    with stores.temporary() as store:
        for hours, new in ((0, 3), (-8, 0)):
            rows = [job(9000 + day, START + timedelta(day, hours=hours)) for day in range(3)]
            assert imported(store, tmp_path, rows) == new


def test_a_repeat_with_another_text_counts_for_nothing_but_is_still_read(tmp_path):
    id = "01b2c3d4-0000-4a5b-8c9d-000000000001"
    with stores.temporary() as store:
        assert imported(store, tmp_path, [job(id, START, text="<redacted>")]) == 1
        assert imported(store, tmp_path, [job(id, START)]) == 0
        assert store.db.execute("select count(distinct shape) from runs").fetchall() == [(2,)]
