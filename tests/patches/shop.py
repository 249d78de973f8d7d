"""A small dbt project on disk, compiled by real Jinja and run by real DuckDB, as a quick stand-in for dbt."""

import re
from dataclasses import replace

from jinja2 import Environment

from connectors.catalog import CatalogColumn, Table
from connectors.duck import connect
from connectors.project import Node, Project
from usage_advisor.patches.patcher import Patcher

STAGING = {
    "stg_orders": """select * from (values (1, 10, 5, 'paid', 'a', date '2026-01-01'),
        (2, 10, 7, 'open', 'b', date '2026-01-01'), (3, 11, 7, 'paid', 'b', date '2026-02-03'),
        (4, 99, null, 'paid', null, date '2026-02-04'))
        as t(order_id, user_id, amount, status, note, ordered_on)""",
    "stg_users": """select * from (values (10, 'Ann', 'EU', 'ann@example.com'), (11, 'Bo', null, null),
        (12, 'Cy', 'US', null)) as t(user_id, name, region, email)""",
}
KEYS = {"stg_orders": (("order_id",),), "stg_users": (("user_id",),)}
COLUMNS = {
    "stg_orders": "order_id user_id amount status note ordered_on",
    "stg_users": "user_id name region email",
}


def star(table=None, relation_alias=None, prefix="", **named):
    """As dbt_utils writes it."""
    columns = COLUMNS[(table or named["from"]).split('"')[-2]].split()
    left_out = [name.lower() for name in named.get("except", [])]
    return ",\n  ".join(
        f"{relation_alias}." * bool(relation_alias) + f'"{name}"' + f' as "{prefix}{name}"' * bool(prefix)
        for name in columns
        if name not in left_out
    )


MACROS = {
    "dbt_utils": {"star": star},
    "config": lambda *args, **settings: "",
    "cents": lambda column: f"round({column} / 100, 2)",
    "listed": lambda *columns: ", ".join(columns),
    "group_by": lambda n: "group by " + ", ".join(str(i + 1) for i in range(n)),
    "nothing": lambda: "",
    "ref": lambda name: f'"memory"."main"."{name}"',
}


def compiled(text, name="mart", **flags):
    context = {"this": MACROS["ref"](name), "var": lambda flag: flags.get(flag, False)}
    context["is_incremental"] = lambda: flags.get("incremental", False)
    return Environment().from_string(text.removeprefix("\ufeff")).render(MACROS | context)


class Shop:
    def __init__(self, root, *, yaml=None, staging=None, **marts):
        self.root = root
        self.write("dbt_project.yml", "name: shop\n")
        if yaml:
            self.write("models/marts/schema.yml", yaml)
        self.db, nodes, tables = connect(), {}, {}
        for name, text in (STAGING | (staging or {}) | marts).items():
            path = f"models/{'marts' if name in marts else 'staging'}/{name}.sql"
            self.write(path, text)
            self.db.execute(f"create table {name} as {compiled(text, name)}")
            table = f"memory.main.{name}"
            tables[table] = Table(table, {c.lower(): CatalogColumn(c) for c in self.db.table(name).columns})
            nodes[name] = Node(
                id=name,
                name=name,
                package="shop",
                table=table,
                quoted_table=MACROS["ref"](name),
                ref=f"ref('{name}')",
                raw_sql=text.strip(),
                compiled_sql=compiled(text, name),
                path=path,
                parents=tuple(re.findall(r"ref\('(\w+)'\)", text)),
                keys=KEYS.get(name, ()),
            )
        self.marts = list(marts)
        self.project = Project("shop", "duckdb", root, nodes=nodes, tables=tables)

    def amend(self, name, **fields):
        self.project.nodes[name] = replace(self.project.nodes[name], **fields)

    def patcher(self, dialect="duckdb"):
        return Patcher(self.project, dialect, [self.project.nodes[name] for name in self.marts])

    def apply(self, *changes):
        return self.patcher().write(changes)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode())

    def read(self, name="mart.sql"):
        return (self.root / "models/marts" / name).read_bytes().decode()

    def files(self):
        lasting = {self.root / ".advisor" / name for name in ("apply.lock", ".gitignore")}
        found = (path for path in self.root.rglob("*") if path.is_file() and path not in lasting)
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in found}

    def rows(self, name="mart", without=(), **flags):
        """The columns and rows of a model's file as it is now."""
        result = self.db.sql(compiled(self.read(f"{name}.sql"), name, **flags))
        kept = [index for index, column in enumerate(result.columns) if column not in without]
        rows = sorted((tuple(row[index] for index in kept) for row in result.fetchall()), key=repr)
        return [result.columns[index] for index in kept], rows

    def build(self, name):
        self.db.execute(f"create or replace table {name} as {compiled(self.read(f'{name}.sql'), name)}")
