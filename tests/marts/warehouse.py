"""A dbt project with its data in DuckDB, so that a query's answer can be set beside its rewrite's."""

import json
import re
from datetime import date, timedelta

import duckdb
import yaml
from sqlglot import exp, parse_one
from sqlglot.optimizer.scope import traverse_scope

from tests.dbt_runner import run_dbt
from tests.kit import LAST_DAY, Advice, Shop, advisor

PEOPLE = ("ana", "bo", "cy")
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}


class Warehouse:
    """Models are built as dbt would build them, but without it. Queries name them bare."""

    def __init__(self, folder):
        self.folder, self.rows = folder, []
        self.shop = Shop(folder, "duckdb", days=0)
        self.db = self.connect()
        self.db.execute("create schema raw")
        self._built = set()
        (folder / "models/staging").mkdir(parents=True)

    def connect(self):
        db = duckdb.connect(config=OFFLINE)
        db.execute("attach ':memory:' as db; use db")
        return db

    def table(self, name, rows, key=None):
        """A source, from a query or a file, and its staging view."""
        self.db.execute(f'create table raw."{name}" as from {rows}')
        self.shop.source(name, "")
        self._list(name, "raw")
        self.model(f"stg_{name}", f"select * from {{{{ source('raw', '{name}') }}}}", key)

    def model(self, name, sql, key=None, **config):
        path = self.folder / f"models/{'staging' if name.startswith('stg_') else 'marts'}/{name}.sql"
        path.parent.mkdir(exist_ok=True)
        path.write_text(sql)
        self._build(path, key.split() if key else [], config)

    def _build(self, path, key, config):
        name, raw = path.stem, path.read_text()
        sql = re.sub(r"\{\{ config.*?\}\}", "", raw, flags=re.S)
        sql = re.sub(r"\{\{ (?:ref\(|source\('raw', )'(\w+)'\) \}\}", r"{\1}", sql)
        place = path.relative_to(self.folder).as_posix()
        self.shop.model(name, sql, config=config, schema="main", raw_code=raw, original_file_path=place)
        if key:
            self.shop.test("unique", name, column_name=" || '-' || ".join(key))
        entry = self.shop.entries[name]
        self.db.execute(
            f"create or replace {entry['config']['materialized']} {name} as {entry['compiled_code']}"
        )
        self._list(name, "main")
        self._built.add((path, raw))

    def _list(self, name, schema):
        entry, columns = self.shop.entries[name], self.db.sql(f'describe {schema}."{name}"').fetchall()
        listed = {column: {"type": kind, "index": index} for index, (column, kind, *_) in enumerate(columns)}
        self.shop.catalog["sources" if schema == "raw" else "nodes"][entry["unique_id"]] = {"columns": listed}

    def build(self):
        """Whatever `apply` has written. The key tests that it wrote must hold."""
        for path in sorted(self.folder.glob("models/**/*.sql")):
            if (path, path.read_text()) not in self._built:
                self._build(path, [], {})
        for path in self.folder.glob("models/**/*.yml"):
            for model in yaml.safe_load(path.read_text())["models"]:
                keys = [test["unique"]["column_name"] for test in model.get("tests", [])]
                keys += [column["name"] for column in model["columns"] if "unique" in column.get("tests", [])]
                for key in keys:
                    assert self.db.sql(
                        f"select count({key}) = count(distinct {key}) from {model['name']}"
                    ).fetchall()[0][0]

    def ran(self, *queries, by=PEOPLE, days=10, seconds=0):
        for sql in queries:
            for ago in range(days) if isinstance(days, int) else days:
                for user in by:
                    self._log(sql, user, LAST_DAY - timedelta(ago))

    def _log(self, sql, user, day: date):
        row = {"query_id": f"q{len(self.rows)}", "query_text": sql, "user_name": user}
        self.rows.append(
            row | {"start_time": f"{day}T01:00:00Z", "database_name": "db", "schema_name": "main"}
        )

    def run(self, *arguments):
        self.write_project()
        (log := self.folder / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        return advisor(*arguments, "--dbt", self.folder, "--log", log)

    def write_project(self):
        self.shop.write_project()

    def advice(self):
        advice = Advice(self.run("recommend", "--format", "json").json)
        assert advice["trust"]["failed_rules"] == {}
        return advice

    def apply(self, *ids):
        result = self.run("apply", *ids)
        assert result.status == 0, result.err
        self.build()

    def rewrite(self, *ids):
        """A line for each distinct query."""
        result = self.run("rewrite", *ids)
        assert result.status == 0, result.err
        lines = [json.loads(line) for line in result.out.splitlines()]
        assert [line["query_id"] for line in lines] == [row["query_id"] for row in self.rows]
        return {row["query_text"]: line for row, line in zip(self.rows, lines, strict=True)}

    def answer(self, sql):
        """Its columns' names, and its rows in any order. Sums of floats may differ in their last digits."""
        result = self.db.execute(sql)
        rows = [[f"{v:.9g}" if isinstance(v, float) else v for v in row] for row in result.fetchall()]
        return [column[0] for column in result.description], sorted(rows, key=repr)


class DbtWarehouse(Warehouse):
    """The same, built by dbt-duckdb."""

    def __init__(self, folder):
        super().__init__(folder)
        self._sources, self._models = [], []
        output = {
            "type": "duckdb",
            "path": str(folder / "db.duckdb"),
            "threads": 1,
            "config_options": OFFLINE,
        }
        (folder / "profiles.yml").write_text(
            yaml.dump({"shop": {"target": "prod", "outputs": {"prod": output}}})
        )
        (folder / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")

    def connect(self):
        return duckdb.connect(self.folder / "db.duckdb", config=OFFLINE)

    def table(self, name, rows, key):
        self.db.execute(f'create table raw."{name}" as from {rows}')
        (self.folder / f"models/staging/stg_{name}.sql").write_text(
            f"select * from {{{{ source('raw', '{name}') }}}}"
        )
        self._sources.append({"name": name})
        self._models.append(
            {"name": f"stg_{name}", "tests": [{"unique": {"column_name": " || '-' || ".join(key.split())}}]}
        )
        properties = {
            "version": 2,
            "sources": [{"name": "raw", "tables": self._sources}],
            "models": self._models,
        }
        (self.folder / "models/staging/staging.yml").write_text(yaml.dump(properties))

    def write_project(self):
        if not (self.folder / "target").exists():
            self.build()

    def build(self):
        self.db.close()
        run_dbt(self.folder, "build", "docs generate")
        self.db = self.connect()


def joins_removed(before, after):
    """The fall in joins, but no more than the fall in tables read."""
    (joins, reads), (joins_after, reads_after) = measure(before), measure(after)
    return max(min(joins - joins_after, reads - reads_after), 0)


def measure(sql):
    """Its references to stored tables less the SELECTs that have any; and its reads, a CTE's at each use."""
    scopes = traverse_scope(parse_one(sql, "duckdb"))

    def sources(scope):
        return [source for _, source in scope.selected_sources.values()]

    def reads(scope):
        inner = [*sources(scope), *scope.subquery_scopes, *scope.set_operation_scopes]
        return sum(1 if isinstance(source, exp.Table) else reads(source) for source in inner)

    stored = [sum(isinstance(source, exp.Table) for source in sources(scope)) for scope in scopes]
    return sum(max(count - 1, 0) for count in stored), reads(scopes[-1])
