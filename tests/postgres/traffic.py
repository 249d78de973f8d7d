"""The demo's queries and a few more, sent through real clients, and PostgreSQL's word on what each reads."""

import asyncio
import io
import re
import tomllib
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle
from string import Template

import asyncpg
import psycopg2

from usage_advisor.demo.query_log import WORKLOAD

SEARCH_PATH = "set search_path = marts, staging"
ROLES = ("ana", "ben", "app")


@dataclass(frozen=True)
class Query:
    template: str  # as in workload.toml
    values: dict

    @property
    def text(self):
        return Template(self.template).substitute(self.values)

    def bound(self, placeholder):
        """With its numbers as parameters."""
        if "$account" not in self.template:
            return self.text, []
        others = Template(self.template.replace("$account", "<account>")).substitute(self.values)
        return others.replace("<account>", placeholder), [int(self.values["account"])]


def queries(*more):
    workload = tomllib.loads(WORKLOAD.read_text("utf-8"))
    values = {name: choices[0] for name, choices in workload["values"].items()}
    templates = [habit["sql"].strip() for habit in workload["query"] if not habit.get("fails")]
    # Sent through COPY or by a job, a peek is an export, and would keep every column.
    asks = [template for template in templates if not template.endswith("limit 100") or "*" not in template]
    return [Query(template, values) for template in (*asks, *more)]


def with_psycopg(server, role, query):
    text, values = query.bound("%s")
    with server.connect(role) as db:
        db.execute(SEARCH_PATH)
        db.execute(text, values or None, prepare=True).fetchall()


def with_psycopg2_cursor(server, role, query):
    with closing(psycopg2.connect(server.address(role))) as db:
        db.cursor().execute(SEARCH_PATH)
        with db.cursor("batch") as cursor:
            cursor.execute(query.text)
            list(cursor)


def with_psycopg2_copy(server, role, query):
    with closing(psycopg2.connect(server.address(role))) as db:
        db.cursor().execute(SEARCH_PATH)
        db.cursor().copy_expert(f"copy ({query.text}) to stdout with csv", io.StringIO())


def with_asyncpg(server, role, query):
    async def fetch():
        text, values = query.bound("$1")
        db = await asyncpg.connect(server.address(role))
        async with db.transaction():
            await db.execute(SEARCH_PATH)
            [row async for row in db.cursor(text, *values, prefetch=5)]
        await db.close()

    asyncio.run(fetch())


def with_psql_prepare(server, role, query):
    text, values = query.bound("$1")
    arguments = f"({values[0]})" if values else ""
    server.psql(f"{SEARCH_PATH};\nprepare asked as {text};\nexecute asked{arguments};", role)


def with_psql_explain(server, role, query):
    server.psql(f"{SEARCH_PATH};\nexplain analyze {query.text};", role)


CLIENTS = (
    *(with_psycopg, with_psycopg2_cursor, with_psycopg2_copy),
    *(with_asyncpg, with_psql_prepare, with_psql_explain),
)


def send(server, all_queries):
    """Each query by three people, with different clients."""
    clients = cycle(CLIENTS)
    for query in all_queries:
        for role in ROLES:
            next(clients)(server, role, query)


def is_sent_as(query, logged):
    return any(text in logged for text in (query.text, query.bound("$1")[0]))


_DEPENDENCIES = """
    select concat_ws('.', current_database(), relnamespace::regnamespace, relname, attname)
    from pg_rewrite
    join pg_depend on classid = 'pg_rewrite'::regclass and objid = pg_rewrite.oid
    join pg_class on refclassid = 'pg_class'::regclass and pg_class.oid = refobjid
    join pg_attribute on attrelid = refobjid and attnum = refobjsubid
    where ev_class = 'oracle'::regclass"""


def columns_needed(db, text, search_path=SEARCH_PATH):
    """By pg_depend, for a view of the query. It lists all that a star stands for, used or not."""
    with db.transaction(force_rollback=True):
        db.execute(search_path)
        query = re.sub(r"\$\d+", "null", text)
        db.execute(f"create temp view oracle as select 1 from (\n{query}\n) as query")
        return {column for (column,) in db.execute(_DEPENDENCIES)}
