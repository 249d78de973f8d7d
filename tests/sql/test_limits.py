"""Huge and hostile statements: each is understood, or says that it was not, and the run goes on."""

import pytest

from tests.sql.warehouse import TABLES, explain
from usage_advisor.sql import workers
from usage_advisor.sql.masking import masked

TOTAL = "shop.main.orders.total"
WIDE = {"shop.main.wide": ",".join(f"c{n}" for n in range(1000))}
BLOW_UP = "select total from orders " + "join refunds " * 60  # the parser tries every way to nest the joins


def repeated(piece, count, between=" "):
    return between.join(piece.format(n=n, next=n + 1) for n in range(count))


LARGE = {
    "megabyte": lambda n=10_000: f"select total, '{'x' * 100 * n}' from orders",
    "comments": lambda n=20_000: "select total " + "-- it's\n" * n + "from orders",
    "list": lambda n=10_000: f"select 1 from orders where total in ({repeated('{n}', n, ',')})",
    "ctes": lambda n=200: (
        "with t0 as (select * from orders, wide), "
        + repeated("t{next} as (select *, c1 + {n} as x{n} from t{n})", n, ",")
        + f" select total from t{n}"
    ),
    "union": lambda n=2000: repeated("select total, {n} from orders", n, " union all "),
    "mixed union": lambda n=500: repeated(
        "select 1 union distinct select total from orders", n, " union all "
    ),
    "or": lambda n=5000: f"select count(*) from orders where {repeated('total = {n}', n, ' or ')}",
    "sum": lambda n=3000: f"select sum(total) + {repeated('total', n, ' + ')} from orders",
    "case": lambda n=3000: f"select case {repeated('when total = {n} then {n}', n)} end from orders",
    "groups": lambda n=1000: (
        f"select {repeated('total + {n}', n, ',')} from orders group by {repeated('{next}', n, ',')}"
    ),
    "joins": lambda n=200: (
        "select o.total from orders o " + repeated("join refunds r{n} on r{n}.amount = total", n)
    ),
    "script": lambda n=2000: repeated("select total from orders", n, ";"),
    "nested": lambda n=150: f"select total from {'(select * from ' * n} orders {')' * n}",
}


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
def test_large_statements_are_understood(tmp_path, dialect):
    answers = explain(tmp_path, [make() for make in LARGE.values()], dialect, TABLES | WIDE)
    assert [name for name, a in zip(LARGE, answers, strict=True) if TOTAL not in a["columns"]] == []


def test_statements_past_a_limit_are_not_understood_and_the_next_one_is(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_ALLOWED", 1.0)
    problems = {
        f"select total, '{'x' * 2_000_000}' from orders": "longer than 2,000,000 characters",
        "select total, 'x' from orders": None,
        f"select {'(' * 201}total{')' * 201} from orders": "nested more than 200 deep",
        BLOW_UP: "takes the parser too long, or nests too deeply for it",
        "select total from orders": None,
    }
    assert [answer.get("problem") for answer in explain(tmp_path, problems, "snowflake")] == [
        *problems.values()
    ]


def test_nesting_without_brackets_ends_no_run(tmp_path):
    texts = [
        f"select {'not ' * 30_000} total from orders",
        f"select {'case when a then ' * 20_000} 1",
        "select 1",
    ]
    assert [answer["understood"] for answer in explain(tmp_path, texts, "snowflake")] == [False, False, True]


@pytest.mark.parametrize(
    "text", [BLOW_UP, "select " + "(" * 9000 + "a" + ")" * 9000, "select " + "not " * 4000 + "a"]
)
def test_masking_is_not_held_up_by_what_stops_the_parser(text):
    assert masked(text, "snowflake").split() == text.split()
