"""Random dbt projects with readers, random changes to them, and what DuckDB makes of both."""

import copy
import re
from dataclasses import dataclass, field

import duckdb

from connectors.duck import connect
from tests.kit import Shop

VALUES = {
    "number": "(i * {n}) % 7 + {n}",
    "text": "'v' || (i + {n}) % 3",
    "date": "date '2026-01-01' + cast(i * {n} as int)",
    "flag": "(i + {n}) % 2 = 0",
}
SQL_TYPES = {"number": "bigint", "text": "varchar", "date": "date", "flag": "boolean"}
NAMES = {
    "number": ["amount", "score", "seats", "weight"],
    "text": ["plan", "region", "email", "label"],
    "date": ["opened_on", "closed_on", "paid_on"],
    "flag": ["is_test", "is_paid"],
}
KINDS = {name: kind for kind, names in NAMES.items() for name in names}
CONSTANTS = {"number": "5", "text": "'n/a'", "date": "date '2026-02-01'", "flag": "true"}
USES = {
    "number": [
        "sum({})",
        "avg({})",
        "max({} * 2)",
        "max(round({}))",
        "count_if({} > 3)",
        "sum(coalesce({}, 0))",
    ],
    "text": ["max(lower({}))", "count_if({} = 'v1')", "count_if({} like 'v%')", "max({})", "max(length({}))"],
    "date": ["max(date_trunc('month', {}))", "count_if({} > '2026-01-03')", "max(year({}))", "max({} + 1)"],
    "flag": ["count_if({})", "count_if(not {})", "sum(case when {} then 1 else 0 end)", "count({})"],
}
IMPORTS = "with o as (select * from {stg_orders}), a as (select * from {stg_accounts}) "


@dataclass
class Model:
    source: str  # FROM and what follows
    items: dict | None = None  # an expression for each name; None for `*`
    where: str = ""
    config: dict = field(default_factory=dict)
    comment: str = ""
    is_wrapped: bool = False
    imports: str = ""  # CTEs

    @property
    def sql(self):
        items = ", ".join(f"{value} as {name}" for name, value in self.items.items()) if self.items else "*"
        sql = f"{self.imports}select {items} from {self.source.replace('WHERE', self.where)}"
        return self.comment + (f"with final as ({sql}) select * from final" if self.is_wrapped else sql)


class World:
    def __init__(self, random, folder):
        self.random, self.folder, self.db = random, folder, connect()
        self.db.execute("attach ':memory:' as db; use db; create schema raw; set threads = 1")
        pool = random.sample(sorted(KINDS), len(KINDS))
        self.sources = {"accounts": pool[:6], "orders": pool[6:]}
        for name, columns in self.sources.items():
            values = (f"{VALUES[KINDS[c]].format(n=pool.index(c) + 1)} as {c}" for c in columns)
            self.db.execute(
                f"create table raw.{name} as select i as id, {', '.join(values)} from range(9) t(i)"
            )
        self.models = self._models()
        self.columns = self.build(self.models)
        self.readers = list(dict.fromkeys(self._reader() for _ in range(22)))
        self.results = self.read()
        self.readers = [reader for reader in self.readers if self.results[reader] is not None]

    def _models(self):
        random, (accounts, orders) = self.random, self.sources.values()

        def some(names, table=""):
            return {name: table + name for name in random.sample(names, random.randint(3, len(names) - 1))}

        half = orders[:4]
        plain = {"id": "id"} | {name: name for name in half}
        details = "{" + ", ".join(f"'{name}': {name}" for name in accounts[:3]) + "}"
        joined = {"id": "o.id"} | some(orders, "o.") | some(accounts[:4], random.choice(["a.", ""]))
        return {
            "stg_accounts": Model("{accounts} WHERE", {"id": "id"} | {name: name for name in accounts}),
            "stg_orders": Model("{orders} WHERE", {"id": "id"} | {name: name for name in orders}),
            "int_early": Model("(select * from {stg_orders} where id < 4) o WHERE", dict(plain)),
            "int_late": Model("(select * from {stg_orders} where id >= 4) o WHERE", dict(plain)),
            "fct_all": Model("(select * from {int_early} union all select * from {int_late}) u WHERE"),
            "dim_accounts": Model("{stg_accounts} WHERE", {"id": "id", "details": details} | some(accounts)),
            "dim_wide": Model("{stg_accounts} WHERE"),
            "fct_orders": random.choice(
                [
                    Model("{stg_orders} o left join {stg_accounts} a on a.id = o.id WHERE", joined),
                    Model("o left join a on a.id = o.id WHERE", joined, imports=IMPORTS),
                ]
            ),
            "fct_slim": Model("{stg_orders} WHERE", {"id": "id"} | some(orders)),
        }

    # Readers

    def _reader(self):
        random = self.random
        one, other = random.sample([name for name in self.models if name[:3] in ("dim", "fct")], 2)
        a, b = (random.choice([c for c in self.columns[name] if c in KINDS]) for name in (one, other))
        use, alias = random.choice(USES[KINDS[a]]).format(a), random.choice(sorted(KINDS))
        test = f"{a} = {CONSTANTS[KINDS[a]]}"
        inner = random.choice(self.sources["accounts"][:3])
        use_of_field = random.choice(USES[KINDS[inner]]).format(f"details.{inner}")
        names = ", ".join(f"c{n}" for n in range(len(self.columns[one])))
        one, other = (f"db.marts.{name}" for name in (one, other))
        common = [
            f"select {use} from {one}",
            f"select {use} from {one} where id > 1",
            f"with t as (select * from {one}) select {use} from t",
            f"with t as (select * from {one}) select t.{a} from t",
            f"select x.{a}, y.{b} from {one} x join {other} y on x.id = y.id",
            f"select {a}, y.{b} from {one} x join {other} y using (id)",
        ]
        rare = [
            f"select id + 100 as {alias} from {one} where {alias} > 102",
            f"select id % 2 as {alias}, count(*) from {one} group by {alias}",
            f"select id from {one} where exists (select 1 from {other} y where y.id = 3 and {test})",
            f"select * from {one} natural join {other}",
            f"select {a} from {one} union all select {b} from {other}",
            f"select * from {one}",
            f"select c1 from {one} t({names})",
            f"select {use_of_field} from db.marts.dim_accounts",
            f"insert into db.exports.{one.rpartition('.')[2]} select * from {one}",
            f"create or replace view db.team.v_{a} as select id, {a} from {one}",
        ]
        return random.choice(common if random.random() < 0.55 else rare)

    # DuckDB

    def table(self, name, models):
        if name in self.sources:
            return f"db.raw.{name}"
        config = models[name].config
        return f"db.{config.get('schema') or _schema(name)}.{config.get('alias') or name}"

    def build(self, models):
        """Each model's columns, or None if one fails."""
        for schema in ("staging", "intermediate", "marts", "moved", "team"):
            self.db.execute(f"drop schema if exists {schema} cascade; create schema {schema}")
        columns = {}
        try:
            for name, model in models.items():
                query = self.db.sql(
                    re.sub(r"\{(\w+)\}", lambda found: self.table(found[1], models), model.sql)
                )
                self.db.execute(f"create table {self.table(name, models)} as {query.sql_query()}")
                columns[name] = dict(
                    zip(query.columns, (str(t).replace('"', "") for t in query.types), strict=True)
                )
        except duckdb.Error:
            return None
        return columns

    def read(self):
        """Each reader's result by column, or None if it fails."""
        return {reader: self._result(reader) for reader in self.readers}

    def _result(self, reader):
        try:
            target = reader.split()[
                2 if reader.startswith("insert") else 4 if reader.startswith("create") else 0
            ]
            if reader.startswith("insert"):
                columns = ", ".join(
                    " ".join(pair) for pair in self.columns[target.rpartition(".")[2]].items()
                )
                self.db.execute(
                    f"create schema if not exists exports; create or replace table {target} ({columns})"
                )
            cursor = self.db.execute(reader if "." not in target else f"{reader}; from {target}")
            names, rows = [column[0] for column in cursor.description], cursor.fetchall()
        except duckdb.Error:
            return None
        keys = names if reader.startswith("select * from") else range(len(names))
        result = {key: sorted(repr(row[at]) for row in rows) for at, key in enumerate(keys)}
        if "natural" in reader:  # on other keys it is another join, though these few rows may not show it
            one, other = (set(self.db.table(name).columns) for name in re.findall(r"db\.\S+", reader))
            result["joined on"] = sorted(one & other)
        return result

    # dbt's artifacts

    def shop(self, models, target="prod"):
        shop = Shop(self.folder, "duckdb")
        for name, columns in self.sources.items():
            shop.source(name, " ".join(["id", *columns]))
            _type(shop, name, {"id": "bigint"} | {column: SQL_TYPES[KINDS[column]] for column in columns})
        for name, model in models.items():
            schema = model.config.get("schema") or _schema(name)
            place = {"schema": schema if target == "prod" else f"{target}_{schema}"}
            alias = model.config.get("alias") or name
            shop.model(
                name, model.sql, "id", model.config, alias=alias, unrendered_config=model.config, **place
            )
            if target == "prod":
                _type(shop, name, self.columns[name])
        return shop

    def logged(self):
        shop = self.shop(self.models)
        shop.rows.clear()
        for number, reader in enumerate(self.readers):
            shop.ran(reader.replace("{", "{{"), by=f"reader{number}", days=[1, 50])
        exports = [
            f'db,exports,{name},{c},"{kind}"'
            for name, columns in self.columns.items()
            for c, kind in columns.items()
        ]
        header = "table_catalog,table_schema,table_name,column_name,data_type"
        (catalog := self.folder / "columns.csv").write_text("\n".join([header, *exports]))
        return shop, catalog

    # Changes

    def change(self):
        """The changed models, and whether the change is meant to alter values or rows."""
        random, models = self.random, copy.deepcopy(self.models)
        name = random.choice([name for name, model in models.items() if model.items])
        changes = random.choices([*STRUCTURAL, *OF_VALUES], k=random.choice([1, 1, 1, 2]))
        for change in changes:
            if name in models:
                change(random, models, name, random.choice(list(models[name].items)[1:]))
        may_redefine = add in changes and len(changes) > 1  # it may put back a name that was taken away
        return models, may_redefine or any(change in OF_VALUES for change in changes)


def _schema(name):
    return {"stg": "staging", "int": "intermediate"}.get(name[:3], "marts")


def _type(shop, name, types):
    shop.listed(name, " ".join(types))
    entry = shop.entries[name]
    listed = shop.catalog["sources" if entry["resource_type"] == "source" else "nodes"][entry["unique_id"]]
    for column, found in types.items():
        listed["columns"][column]["type"] = found


def drop(random, models, name, column):
    del models[name].items[column]


def rename(random, models, name, column):
    items = models[name].items
    models[name].items = {f"{key}_new" if key == column else key: value for key, value in items.items()}


def rename_with_children(random, models, name, column):
    rename(random, models, name, column)
    for child in (model for model in models.values() if f"{{{name}}}" in model.sql and model.items):
        child.items = {k: re.sub(rf"(?<!')\b{column}\b", f"{column}_new", v) for k, v in child.items.items()}


def add(random, models, name, column):
    new = random.choice([each for each in KINDS if each not in models[name].items])
    models[name].items[new] = CONSTANTS[KINDS[new]]


def add_with_a_new_name(random, models, name, column):
    models[name].items["brand_new"] = "7"


def add_to_both_branches(random, models, name, column):
    for branch in ("int_early", "int_late"):
        models[branch].items["brand_new"] = "7"


def reorder(random, models, name, column):
    first, *others = models[name].items.items()
    models[name].items = dict([first, *random.sample(others, len(others))])


def drop_field(random, models, name, column):
    if model := models.get("dim_accounts"):
        fields = model.items.get("details", "")[1:-1].split(", ")
        if len(fields) == 3:
            model.items["details"] = "{" + ", ".join(random.sample(fields, 2)) + "}"


def remove_or_move(random, models, name, column):
    if name[:3] in ("dim", "fct") and random.random() < 0.4:
        del models[name]
    else:
        models[name].config |= random.choice([{"schema": "moved"}, {"alias": f"{name}_v2"}])


def tidy(random, models, name, column):
    models[name].comment, models[name].is_wrapped = "-- tidied\n", random.random() < 0.7


def recast(random, models, name, column):
    if column in KINDS and models[name].items[column].endswith(column):
        safe = {"number": ["varchar", "double", "boolean"], "date": ["varchar", "timestamp"], "flag": ["int"]}
        to = random.choice(safe.get(KINDS[column], ["varchar(40)"]))
        models[name].items[column] = f"cast({models[name].items[column]} as {to})"


def replace_value(random, models, name, column):
    models[name].items[column] = random.choice(list(CONSTANTS.values()))


def narrow(random, models, name, column):
    models[name].where = f"where {models[name].items['id']} <> 3"


STRUCTURAL = [
    *(drop, rename, rename_with_children, add, add, add_with_a_new_name, add_to_both_branches),
    *(reorder, remove_or_move, tidy),
]
OF_VALUES = [recast, recast, replace_value, narrow, drop_field]
