"""Small dbt projects and logs, as dbt and the warehouses write them, and the command that reads them."""

import base64
import contextlib
import csv
import gzip
import io
import json
import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest

from usage_advisor.cli import main

SHARED = Path(__file__).parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is not here")

LAST_DAY = date(2026, 6, 30)
TEAM = ("ana", "bo", "cy", "di", "ed")
NAME = re.compile(r"(?<!\{)\{(\w+)\}")
SCHEMAS = {"stg": "staging", "base": "staging", "int": "intermediate"}


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)


def advisor(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as exit:
        main([str(argument) for argument in arguments])
    return Result(exit.value.code, out.buffer.getvalue().decode(), err.getvalue())


class Advice(dict):
    @property
    def ids(self):
        return [r["id"] for r in self["recommendations"]]

    def of(self, id):
        assert id in self.ids
        return self["recommendations"][self.ids.index(id)]

    def rule(self, name):
        return [r for r in self["recommendations"] if r["rule"] == name]

    @property
    def cuts(self):
        """Each `model` to retire and `model.column` to drop."""
        retired = {name for r in self.rule("retire-model") for name in (r["model"], *r["related"])}
        return retired | {f"{r['model']}.{c}" for r in self.rule("prune-columns") for c in r["columns"]}

    @property
    def held(self):
        return {
            name: h["reason"]
            for h in self["held"]
            for name in [f"{h['model']}.{column}" for column in h["columns"]] or [h["model"]]
        }

    @property
    def doubts(self):
        return {doubt["id"]: doubt for doubt in self["doubts"]}

    @property
    def sure_cuts(self):
        """Those that `apply` takes without --force."""
        sure = [r for r in self["recommendations"] if not r["is_provisional"]]
        return Advice(recommendations=sure).cuts


class Shop:
    """In SQL, `{name}` is a model or source. Days count back from `LAST_DAY`."""

    def __init__(self, folder, dialect="snowflake", days=120):
        self.folder = folder
        self.days = days
        self.database = "db"
        self.manifest = {
            "metadata": {
                "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
                "adapter_type": dialect,
                "project_name": "shop",
                "generated_at": f"{LAST_DAY}T01:00:00Z",
            },
            **{section: {} for section in ("nodes", "sources", "exposures", "macros")},
        }
        self.catalog = {"metadata": {"dbt_schema_version": "catalog/v1.json"}, "nodes": {}, "sources": {}}
        self.entries = {}
        self.rows = []
        self._written = {}
        # A consumer on every day, of a table that is none of the project's.
        self.ran("insert into db.elsewhere.clock select max(tick) + 1 from db.elsewhere.clock", by="clock")

    def table(self, name):
        entry = self.entries[name]
        return f"{entry['database']}.{entry['schema']}.{entry.get('alias') or name}"

    def sql(self, text):
        return NAME.sub(lambda found: self.table(found[1]), text)

    def jinja(self, text):
        def call(name):
            is_source = self.entries[name]["resource_type"] == "source"
            return f"source('raw', '{name}')" if is_source else f"ref('{name}')"

        return NAME.sub(lambda found: "{{ " + call(found[1]) + " }}", text)

    def source(self, name, columns):
        id = f"source.shop.raw.{name}"
        self.entries[name] = self.manifest["sources"][id] = {
            "unique_id": id,
            "resource_type": "source",
            "package_name": "shop",
            "source_name": "raw",
            "name": name,
            "database": self.database,
            "schema": "raw",
        }
        self.listed(name, columns)

    def listed(self, name, columns, size=None):
        """Put a node in catalog.json. A column may be `name:type`."""
        entry = self.entries[name]
        self.catalog["sources" if entry["resource_type"] == "source" else "nodes"][entry["unique_id"]] = {
            "columns": {
                column.partition(":")[0]: {"type": column.partition(":")[2], "index": index}
                for index, column in enumerate(columns.split())
            },
            "stats": {"bytes": {"value": size}},
        }

    def model(self, name, sql, key=None, config=None, folder=None, **fields):
        kind = fields.get("resource_type", "model")
        id = f"{kind}.{fields.get('package_name', 'shop')}.{name}"
        schema = folder or SCHEMAS.get(name.partition("_")[0], "marts")
        parents = [self.entries[parent]["unique_id"] for parent in NAME.findall(sql)]
        self.entries[name] = self.manifest["nodes"][id] = {
            "unique_id": id,
            "resource_type": kind,
            "package_name": "shop",
            "name": name,
            "alias": name,
            "database": self.database,
            "schema": schema.replace("/", "_"),
            "original_file_path": f"models/{schema}/{name}.sql",
            "raw_code": self.jinja(sql),
            "compiled_code": self.sql(sql),
            "depends_on": {"nodes": parents},
            "config": {"materialized": "view" if schema == "staging" else "table", **(config or {})},
            **fields,
        }
        if key:
            self.test("unique", name, column_name=key)

    def test(self, kind, model, *others, config=None, **arguments):
        """A generic test or, with `sql`, a singular one."""
        ids = [self.entries[name]["unique_id"] for name in (*others, model)]
        entry = {"resource_type": "test", "name": kind, "depends_on": {"nodes": ids}, "config": config or {}}
        if "sql" in arguments:
            entry["raw_code"] = arguments["sql"]
        else:
            entry |= {"attached_node": ids[-1], "test_metadata": {"name": kind, "kwargs": arguments}}
        self.manifest["nodes"][f"test.shop.{kind}_{len(self.manifest['nodes'])}"] = entry

    def ran(self, sql, by=TEAM, days=None, times=1, seconds=0, **columns):
        """`days` is how many of the last days, or a list of days ago."""
        days = self.days if days is None else days
        for user in [by] if isinstance(by, str) else by:
            for ago in range(days) if isinstance(days, int) else days:
                for minute in range(times):
                    start = datetime.combine(LAST_DAY - timedelta(ago), time(1)) + timedelta(minutes=minute)
                    self.rows.append(
                        {
                            "QUERY_ID": f"q{len(self.rows)}",
                            "QUERY_TEXT": self.sql(sql),
                            "DATABASE_NAME": "DB",
                            "SCHEMA_NAME": "PUBLIC",
                            "USER_NAME": user.upper(),
                            "USER_TYPE": "",
                            "QUERY_TAG": "",
                            "EXECUTION_STATUS": "SUCCESS",
                            "START_TIME": f"{start}.000 +0000",
                            "TOTAL_ELAPSED_TIME": seconds * 1000,
                            "EXECUTION_TIME": seconds * 1000,
                            "WAREHOUSE_SIZE": "Medium" if seconds else "",
                            "DIRECT_OBJECTS_ACCESSED": "",
                            **{name.upper(): value for name, value in columns.items()},
                        }
                    )

    def built(self, name, sql=None, marked=True, **when):
        entry = self.entries[name]
        kind = "view" if entry["config"]["materialized"] == "view" else "transient table"
        text = f"create or replace {kind} {self.table(name)} as ({sql or entry['compiled_code']})"
        self.ran(text + (dbt_comment(entry["unique_id"]) if marked else ""), by="transformer", **when)

    def configure(self, toml):
        (self.folder / "advisor.toml").write_text(toml)

    def write_project(self, target="target"):
        (self.folder / target).mkdir(parents=True, exist_ok=True)
        (self.folder / "dbt_project.yml").write_text("name: shop\n")
        (self.folder / target / "manifest.json").write_text(json.dumps(self.manifest))
        (self.folder / target / "catalog.json").write_text(json.dumps(self.catalog))
        self.write_models()
        return self.folder / target

    def write_models(self):
        """Only what is new since the last time, so that an edit by `apply` stays."""
        for entry in self.manifest["nodes"].values():
            path, source = entry.get("original_file_path"), entry.get("raw_code")
            if path and source and self._written.get(path) != source:
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / path).write_text(source)
                self._written[path] = source

    def write_log(self, name="log.csv", rows=None):
        with (self.folder / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, self.rows[0].keys())
            writer.writeheader()
            writer.writerows(self.rows if rows is None else rows)
        return self.folder / name

    def write_objects(self, *rows):
        """An export of tables and views. A row is a name, its `table_type` and its SQL."""
        path = self.folder / "objects.csv"
        with path.open("w", newline="") as file:
            header = ["table_catalog", "table_schema", "table_name", "table_type", "view_definition"]
            csv.writer(file).writerows(
                [header, *([*name.split("."), kind, self.sql(sql)] for name, kind, sql in rows)]
            )
        return path

    def write_columns(self, tables):
        """An export of INFORMATION_SCHEMA.COLUMNS."""
        lines = [
            f"{table.replace('.', ',')},{c}" for table, columns in tables.items() for c in columns.split()
        ]
        path = self.folder / "columns.csv"
        path.write_text("\n".join(["table_catalog,table_schema,table_name,column_name", *lines]))
        return path

    def run(self, *arguments):
        self.write_project()
        return advisor(*arguments, "--dbt", self.folder, "--log", self.write_log())

    def advice(self, *arguments):
        advice = Advice(self.run("recommend", "--format", "json", *arguments).json)
        assert advice["trust"]["failed_rules"] == {}
        return advice


class Jobs(Shop):
    """A shop whose log is laid out as BigQuery's INFORMATION_SCHEMA.JOBS."""

    def __init__(self, folder):
        super().__init__(folder, "bigquery")

    def ran(self, sql, by=("ana", "bo", "cy"), days=None, refs=(), to=None, labels=(), id="", **columns):
        start = len(self.rows)
        super().ran(sql, by=by, days=days)
        for index, row in enumerate(self.rows[start:], start):
            day, parent = row["START_TIME"][:10], columns.get("parent")
            self.rows[index] = {
                "job_id": f"{id}_{day}" if id else row["QUERY_ID"],
                "parent_job_id": f"{parent}_{day}" if parent else "",
                "project_id": "db",
                "user_email": row["USER_NAME"].lower() + "@shop.example",
                "creation_time": row["START_TIME"],
                "query": row["QUERY_TEXT"],
                "job_type": columns.get("job_type", "QUERY"),
                "statement_type": columns.get("kind", "SELECT" if sql else ""),
                "state": "DONE",
                "labels": json.dumps([{"key": k, "value": v} for k, v in dict(labels).items()]),
                "referenced_tables": json.dumps([self.reference(name) for name in refs]),
                "destination_table": json.dumps(self.reference(to)) if to else "",
            }

    def reference(self, name):
        return dict(zip(("project_id", "dataset_id", "table_id"), self.sql(name).split("."), strict=True))


def page_text(path):
    """A report's text, with the data that it holds compressed."""
    text = path.read_text()
    archives = re.findall(r"H4sI[A-Za-z0-9+/]+={0,2}", text)
    return text + "".join(gzip.decompress(base64.b64decode(archive)).decode() for archive in archives)


def dbt_comment(node_id):
    return f"\n/* {json.dumps({'app': 'dbt', 'target_name': 'prod', 'node_id': node_id})} */"


def with_users(shop, **settings):
    """A source, its staging view, and `dim_users`, of whose columns people read all but `spare`."""
    shop.source("users", "id account_id email plan spare is_test")
    shop.model(
        "stg_users",
        "select id as user_id, account_id, email, plan, spare, is_test from {users}",
        key="user_id",
    )
    shop.model("dim_users", "select user_id, email, spare from {stg_users}", key="user_id", **settings)
    shop.ran("select user_id, email from {dim_users}")
    return shop


def with_plans(shop):
    """Every column of `dim_users` is read, and nobody reads `rpt_plans`."""
    with_users(shop).ran("select spare from {dim_users}")
    shop.model(
        "rpt_plans",
        "select plan, count(*) as n, sum(1) as a, sum(2) as b, sum(3) as c, "
        "sum(4) as d from {stg_users} group by 1",
    )
    return shop


def with_orders(shop):
    """A tidy star: `fct_orders` and `dim_accounts`, all of whose columns a BI tool's users read."""
    shop.source("accounts", "id name region tier")
    shop.source("orders", "id account_id account_name ordered_at channel amount discount is_test")
    shop.model(
        "stg_accounts", "select id as account_id, name, region, tier from {accounts}", key="account_id"
    )
    columns = "account_id, account_name, ordered_at, channel, amount, discount, is_test"
    shop.model("stg_orders", f"select id as order_id, {columns} from {{orders}}", key="order_id")
    shop.model("dim_accounts", "select account_id, name, region from {stg_accounts}", key="account_id")
    shop.model("fct_orders", "select * from {stg_orders}", key="order_id")
    for user in range(4):
        mark = f"""\n-- Looker Query Context '{{"user_id":{user}}}'"""
        shop.ran(f"select order_id, {columns} from {{fct_orders}}{mark}", by="looker", days=range(0, 120, 9))
        shop.ran(
            f"select account_id, name, region from {{dim_accounts}}{mark}", by="looker", days=range(0, 120, 9)
        )
    return shop
