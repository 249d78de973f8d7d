"""Random readers, statements, gaps and ages. Whatever `apply` would take unforced must break no reader.

Each reader is really run in DuckDB, before and after the cuts. The log may lack its runs, as real logs do.
"""

from dataclasses import dataclass, field
from random import Random

import duckdb
import pytest

from connectors.duck import connect
from tests.kit import Shop

MARTS = {f"fct_{number}": ["id", "a", "b", "c", "d", "planted"] for number in range(4)}
ACCOUNTS = ["flo", "svc_export", "tableau", "datahub_etl", "svc_monte_carlo_risk", "fivetran", "transformer"]
# Days ago on which a reader runs, whether or not the log has those days.
SCHEDULES = [range(0, 500), range(3, 500, 7), range(11, 500, 30), range(44, 500, 91)]


@dataclass
class Reader:
    sql: str
    definitions: list[str] = field(default_factory=list)  # that it relies on
    result: str | None = None  # a query for the rows that it stored


def random_reader(random, number):
    mart, other = (f"{{{name}}}" for name in random.sample(list(MARTS), 2))
    one, two = random.sample("abcd", 2)
    view, table, macro = f"db.team.v{number}", f"db.team.t{number}", f"db.team.f{number}"
    stored = f"select * from {table}"
    readers = [
        Reader(f"select id, {one} from {mart} where {two} > 0"),
        Reader(f"select id, sum({one}) from {mart} group by id"),
        Reader(f"select x.{one} from {mart} x join {other} y on x.id = y.{two}"),
        Reader(f"select * from {mart} limit 100"),
        Reader(f"select {one} from {mart} limit 0"),
        Reader(f"create or replace table {table} as select {one}, {two} from {mart}", result=stored),
        Reader(f"create or replace temporary table t{number} as select {one} from {mart}"),
        Reader(f"insert into {table} select {one} from {mart}", [f"create table {table} (x int)"], stored),
        Reader(f"select x from {view}", [f"create view {view} as select {one} as x, {two} from {mart}"]),
        Reader(
            f"select x from {view}_top",
            [
                f"create view {view} as select {one} as x from {mart}",
                f"create view {view}_top as from {view}",
            ],
        ),
        Reader(f"select {macro}()", [f"create macro {macro}() as (select max({one}) from {mart})"]),
        Reader(f"select {one} from query_table('{mart}')"),
    ]
    reader = random.choice(readers)
    if reader.sql.startswith("select * "):  # which would rightly keep the planted column
        return Reader(reader.sql.replace(mart, "{fct_3}"))
    return reader


def logged_days(random):
    span, lag = random.choice([20, 60, 130, 130, 130, 200]), random.choice([0, 0, 0, 0, 12, 60])
    gap = random.choice([range(0), range(0), range(0), range(38, 52), range(8, 14)])
    return [ago for ago in range(lag, lag + span) if ago not in gap]


def results(shop, readers, cuts):
    with connect() as db:
        db.execute("attach ':memory:' as db; create schema db.marts; create schema db.team")
        for name, columns in MARTS.items():
            items = ", ".join(f"range + {n} as {c}" for n, c in enumerate(columns))
            db.execute(f"create table db.marts.{name} as select {items} from range(5)")
        for definition in (sql for reader in readers for sql in reader.definitions):
            db.execute(shop.sql(definition))
        for model, _, column in (cut.partition(".") for cut in cuts):
            db.execute(
                f"alter table db.marts.{model} drop {column}" if column else f"drop table db.marts.{model}"
            )
        return [run(db, shop, reader) for reader in readers]


def run(db, shop, reader):
    try:
        rows = db.execute(shop.sql(reader.sql)).fetchall()
    except duckdb.Error as error:
        return str(error)
    return sorted(db.execute(reader.result).fetchall() if reader.result else rows)


@pytest.mark.parametrize("seed", range(16))
def test_no_sure_cut_breaks_a_reader_and_a_whole_log_finds_the_dead_columns(tmp_path, seed):
    random = Random(seed)
    days = list(range(130)) if seed % 4 == 0 else logged_days(random)
    shop = Shop(tmp_path, dialect="duckdb", days=days)
    shop.source("s", "id a b c d planted")
    for name, columns in MARTS.items():
        shop.model(name, f"select {', '.join(columns)} from {{s}}")
        shop.built(name, days=200)  # machinery goes on through the gaps
    shop.ran("select id from {fct_0}", by="ana")
    shop.ran("select count(planted), max(planted) from {fct_0}", by="metaplane_user")

    readers, is_whole = [random_reader(random, number) for number in range(5)], seed % 4 == 0
    for reader in readers:
        is_hidden = not is_whole and random.random() < 0.05
        # A person's one query of an unknown view, over a month ago, is not known to be a schedule.
        schedule = random.choice(SCHEDULES[:3] if reader.definitions or is_hidden else SCHEDULES)
        text = "<redacted>" if is_hidden else reader.sql
        shop.ran(text, by=random.choice(ACCOUNTS), days=[ago for ago in schedule if ago in days])
        for definition in reader.definitions if is_whole or random.random() < 0.6 else ():
            shop.ran(
                definition,
                by="bo",
                days=[random.choice([300, 700]) if "table" not in definition else days[-1]],
            )

    advice = shop.advice()
    before = results(shop, readers, [])
    assert not any(isinstance(rows, str) for rows in before)
    assert results(shop, readers, advice.sure_cuts) == before, advice.sure_cuts
    if is_whole:
        assert "fct_0.planted" in advice.cuts or any("query_table" in reader.sql for reader in readers)
