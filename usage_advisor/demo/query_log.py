"""Plays the habits in workload.toml, dbt's schedule and a monitor into Snowflake's QUERY_HISTORY layout."""

import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from random import Random
from string import Template
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

WORKLOAD = Path(__file__).parent / "workload.toml"
DAYS = 120
HOUR = 3600
WEEKEND_SHARE = 0.08
COMPILE_MS = 180

Json = dict[str, Any]


@dataclass(frozen=True)
class Habit:
    """One query that some people or one tool keep running. workload.toml explains the fields."""

    sql: str
    who: tuple[str, ...] = ("",)
    via: str = "worksheet"
    when: str = "workdays"
    chance: float = 1
    runs: int = 1
    seconds: float = 2
    growing: bool = False
    dashboard: int | None = None
    fails: bool = False

    def chance_on(self, day: date, progress: float) -> float:
        share = {
            "workdays": 1 if day.weekday() < 5 else WEEKEND_SHARE,
            "daily": 1,
            "mondays": day.weekday() == 0,
            "monthly": day.day == 2,
            "once": progress == 0.5,
        }[self.when]
        return self.chance * share * (0.3 + 1.2 * progress if self.growing else 1)

    def second_of(self, run: int, random: Random) -> float:
        """Schedules are spread evenly round the clock, and people work from 8 to 18."""
        if self.when == "daily":
            return (run * 24 / self.runs + random.random() / 6) * HOUR
        return (8 + 10 * random.random()) * HOUR


def parquet_log(manifest: Json, catalog: Json) -> bytes:
    """The same log on every call, for the days that lead up to the manifest."""
    workload = tomllib.loads(WORKLOAD.read_text(encoding="utf-8"))
    habits = [*_consumers(workload), *_dbt(manifest, workload["build_seconds"]), *_monitor(catalog)]
    end = datetime.fromisoformat(manifest["metadata"]["generated_at"]).date()
    days = [end - timedelta(DAYS - number) for number in range(DAYS)]
    log = pa.concat_tables(_play(habit, days, workload) for habit in habits).sort_by("START_TIME")
    ids = pa.array([f"01de0000-0000-0000-0000-{number:012x}" for number in range(len(log))])
    sink = pa.BufferOutputStream()
    pq.write_table(log.add_column(0, "QUERY_ID", ids), sink, compression="zstd")
    return bytes(sink.getvalue())


def _consumers(workload: Json) -> Iterator[Habit]:
    for query in workload["query"]:
        who = [member for name in query.get("who", [""]) for member in workload["teams"].get(name, [name])]
        yield Habit(**query | {"sql": query["sql"].strip(), "who": tuple(who)})


def _dbt(manifest: Json, build_seconds: dict[str, float]) -> Iterator[Habit]:
    """Tables are built hourly unless tagged `daily`. Views and tests run daily."""
    stamp = {
        "app": "dbt",
        "dbt_version": manifest["metadata"]["dbt_version"],
        "profile_name": manifest["metadata"]["project_name"],
        "target_name": "prod",
    }
    statements = {
        "view": "create or replace view {table} as (\n{sql}\n)",
        "table": "create or replace table {table} as (\n{sql}\n)",
        "incremental": "create or replace temporary table {table}__dbt_tmp as (\n{sql}\n)",
        "snapshot": "create or replace temporary table {table}__dbt_tmp as (\n{sql}\n)",
        "test": "select count(*) as failures from (\n{sql}\n) dbt_internal_test",
    }
    for node_id, node in sorted(manifest["nodes"].items()):
        kind = node["config"]["materialized"]
        if kind in statements:
            table = "{database}.{schema}.{alias}".format_map(node)
            sql = statements[kind].format(table=table, sql=node["compiled_code"].strip())
            is_hourly = kind in ("table", "incremental") and "daily" not in node["tags"]
            yield Habit(
                sql=f"{sql}\n/* {json.dumps(stamp | {'node_id': node_id})} */",
                via="dbt",
                when="daily",
                runs=24 if is_hourly else 1,
                seconds=build_seconds.get(node["name"], 1),
            )


def _monitor(catalog: Json) -> Iterator[Habit]:
    """A daily profile of every column of every mart."""
    for _, table in sorted(catalog["nodes"].items()):
        if table["metadata"]["schema"] == "marts":
            counts = ", ".join(f"count({column}), count(distinct {column})" for column in table["columns"])
            name = "{database}.{schema}.{name}".format_map(table["metadata"])
            yield Habit(f"select count(*), {counts} from {name}", via="monitor", when="daily", seconds=4)


def _play(habit: Habit, days: list[date], workload: Json) -> pa.Table:
    """Every run of one habit. Each has its own seed, so that editing one leaves the others as they were."""
    random = Random(f"{habit.via} {habit.sql}")
    client = workload["clients"][habit.via]
    template = Template(f"{habit.sql}\n{client.get('comment', '')}".strip())
    choices = {name: workload["values"].get(name) for name in template.get_identifiers()}
    texts, users, starts, durations = [], [], [], []
    for number, day in enumerate(days):
        midnight = datetime.combine(day, time(), UTC).timestamp()
        chance = habit.chance_on(day, number / DAYS)
        for who in (who for who in habit.who if random.random() < chance):
            for run in range(habit.runs):
                text = template.template
                if choices:
                    values = {name: random.choice(options) for name, options in choices.items() if options}
                    slug = f"{random.getrandbits(32):08x}"
                    text = template.substitute(values, who=who, dashboard=habit.dashboard, slug=slug)
                texts.append(text)
                users.append(client.get("user", who))
                starts.append(int(1000 * (midnight + habit.second_of(run, random))))
                durations.append(int(1000 * habit.seconds * random.uniform(0.7, 1.3)))
    return pa.table(
        {
            "QUERY_TEXT": pa.array(texts, pa.string()),
            "DATABASE_NAME": pa.repeat("ANALYTICS", len(texts)),
            "SCHEMA_NAME": pa.repeat("MARTS", len(texts)),
            "USER_NAME": pa.array(users, pa.string()),
            "USER_TYPE": pa.repeat("SERVICE" if "user" in client else "PERSON", len(texts)),
            "ROLE_NAME": pa.repeat(client["role"], len(texts)),
            "QUERY_TAG": pa.repeat("", len(texts)),
            "EXECUTION_STATUS": pa.repeat("FAIL" if habit.fails else "SUCCESS", len(texts)),
            "START_TIME": pa.array(starts, pa.timestamp("ms", "UTC")),
            "TOTAL_ELAPSED_TIME": pa.array([ms + COMPILE_MS for ms in durations], pa.int64()),
            "EXECUTION_TIME": pa.array(durations, pa.int64()),
            "WAREHOUSE_SIZE": pa.repeat(client["size"], len(texts)),
        }
    )
