"""`advisor mcp`, as a process, through the SDK's own client."""

import json
import os
import sys
from contextlib import contextmanager

import duckdb
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.kit import advisor

SECRET = "hunter2@example.com"
JOIN = """select c.country, sum(o.total) as total from db.staging.stg_orders o
left join db.staging.stg_customers c on o.customer_id = c.id where o.total > 5 group by 1 order by 1"""


@pytest.fixture
def shop(shop):
    shop.source("orders", "id customer_id total note")
    shop.source("customers", "id country email fax pager")
    shop.model("stg_orders", "select id, customer_id, total, note from {orders}", key="id")
    shop.model("stg_customers", "select id, country, email, fax, pager from {customers}", key="id")
    shop.model("dim_customers", "select id, country, email, fax, pager from {stg_customers}", key="id")
    shop.model(
        "fct_orders",
        "select o.id, o.total, c.country from {stg_orders} o "
        "left join {stg_customers} c on o.customer_id = c.id",
        key="id",
    )
    shop.ran(f"select country from {{dim_customers}} where email = '{SECRET}'", by="ana")
    shop.ran("select total, country from {fct_orders}", by=[f"user{n}" for n in range(40)], days=3)
    shop.ran("select pager from {dim_customers} where pager = = 1", by="bo", days=3)
    shop.write_project()
    advisor("import", shop.write_log())
    return shop


@contextmanager
def assistant(*options):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "usage_advisor", "mcp", *options], env=dict(os.environ)
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def ask(tool, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            assert SECRET not in result.model_dump_json()
            assert len(json.dumps(result.structured_content)) < 6000
            return result.content[0].text if result.is_error else result.structured_content

        ask.tools = portal.call(client.list_tools).tools
        yield ask


def test_every_question_on_the_store(shop):
    with assistant() as ask:
        assert all(tool.annotations.read_only_hint and tool.description for tool in ask.tools)

        email = ask("who_reads", name="dim_customers.email")
        assert (email["status"], [each["name"] for each in email["readers"]["first"]]) == ("live", ["ana"])
        assert ask("who_reads", name="dim_customers")["unused_columns"]["first"] == ["fax"]
        assert ask("who_reads", name="fct_orders")["readers"]["more"] == 25
        assert "Did you mean `fct_orders`?" in ask("who_reads", name="fct_order")

        (need,) = ask("reader_needs", reader="ana")["needs"]["first"]
        assert (need["model"], set(need["columns"]["first"])) == ("dim_customers", {"country", "email"})

        verdicts = {c: ask("what_would_break", name=f"dim_customers.{c}") for c in ("email", "pager", "fax")}
        assert [v["verdict"] for v in verdicts.values()] == ["breaks", "breaks", "nothing_known_breaks"]
        assert "ana" in verdicts["email"]["reasons"]["first"][0]
        assert verdicts["fax"]["advised_by"] == ["prune-columns:dim_customers"]
        upstream = ask("what_would_break", name="stg_customers.fax")
        assert upstream["verdict"] == "breaks"
        assert "dim_customers" in upstream["reasons"]["first"][0]

        ids = [item["id"] for item in ask("advice", model="dim_customers")["items"]["first"]]
        assert "prune-columns:dim_customers" in ids

        mart = ask("which_mart_answers", sql=JOIN)
        assert ("fct_orders" in mart["sql"], mart["apply_first"]) == (True, [])
        assert rows(shop, mart["sql"]) == rows(shop, JOIN) == [("NL", 30), (None, 7)]
        assert ask("which_mart_answers", sql="select note from db.staging.stg_orders")["sql"] is None
        assert ask("which_mart_answers", sql=mart["sql"])["sql"] == mart["sql"]
        assert "is empty" in ask("who_reads", name="")
        assert "not understood" in ask("which_mart_answers", sql="select from ((")

        shop.ran("select fax from {dim_customers}", by="flo", days=2)
        advisor("import", shop.write_log())
        assert ask("what_would_break", name="dim_customers.fax")["verdict"] == "breaks"


def rows(shop, sql):
    with duckdb.connect() as db:
        db.execute(f"""attach ':memory:' as db; create schema db.staging; create schema db.marts;
            create table db.staging.stg_orders as
                from values (1, 1, 10), (2, 1, 20), (3, 9, 7), (4, 1, 1) t(id, customer_id, total);
            create table db.staging.stg_customers as from values (1, 'NL') t(id, country);
            create table db.marts.fct_orders as {shop.entries["fct_orders"]["compiled_code"]}""")
        return db.execute(sql).fetchall()


def test_a_digest_with_a_short_history_clears_nothing(shop):
    shop.rows = [row for row in shop.rows if row["START_TIME"] > "2026-06-01"]
    advisor("digest", "--log", shop.write_log(), "--out", "usage.digest", "--pseudonyms")
    with assistant("--digest", "usage.digest", "--pseudonyms") as ask:
        assert ask("what_would_break", name="dim_customers.fax")["verdict"] == "cannot_tell"
        assert "ana" not in json.dumps(ask("who_reads", name="dim_customers")["readers"])


def test_a_missing_store_is_an_answer_and_a_log_is_refused(shop):
    with assistant("--store", "nowhere.duckdb") as ask:
        assert "advisor import" in ask("advice")
    refused = advisor("mcp", "--log", shop.write_log())
    assert (refused.status, "advisor import" in refused.err) == (2, True)
