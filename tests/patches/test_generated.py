"""`advisor apply` on generated projects: each edit builds in DuckDB, and leaves every reader's rows alone."""

import os
import random
import re

import pytest

from connectors.duck import connect
from tests.kit import Shop
from usage_advisor import analyze

ROWS = {
    "users": "(1, 'a', 'x', 3), (2, 'b', 'y', 0), (3, 'c', null, 5)",
    "orders": "(1, 1, 5, 'num', '7'), (2, 1, 0, 'txt', 'n/a'), (3, 2, 4, 'num', '2'), (4, 9, 1, 'num', '1')",
}
COLUMNS = {"users": "id name plan seats", "orders": "id user_id amount kind val"}
LOOKUPS = {
    "u": ("select * from {int_users}", ["u.plan", "u.seats"]),
    "t": (
        "select user_id, sum(amount) as spent, count(*) as n from {stg_orders} group by 1",
        ["t.spent", "t.n"],
    ),
    "r": ("select user_id, kind as other_kind from {stg_orders}", ["r.other_kind"]),  # it repeats rows
}
CHILDREN = [
    "select * from {MART}",
    "with m as (select * from {MART}) select order_id, amount, kind from m",
    "select * from {MART} union all select * from {MART}",
    "select f.amount, name from {MART} f join {stg_users} on user_id = f.order_id",
]
SIZE = "case when amount > 4 then 'large' when amount > 1 then 'medium' else 'small' end as size"
SCORE = "cast(val as int) * amount as score from {stg_orders} where kind = 'num'"
JOINED = "from {stg_orders} o join {stg_users} u on u.user_id = o.user_id"
DEMANDS = [
    ["select user_id, name from {stg_users}"],
    ["select order_id, val from {stg_orders}"],
    [f"select order_id, {SIZE} from {{fct_0}}", f"select kind, {SIZE} from {{fct_0}}"],
    [f"select order_id, {SCORE}", f"select kind, {SCORE}"],
    [f"select u.name, sum(o.amount) {JOINED} group by 1", f"select o.val, u.plan {JOINED}"],
]
SEEDS = range(int(os.environ.get("PROJECTS", 3)))


class Project(Shop):
    def __init__(self, folder):
        super().__init__(folder, "duckdb", days=110)
        self.readers = []
        for name, columns in COLUMNS.items():
            self.source(name, columns)
        self.add("stg_users", "select id as user_id, name, plan, seats from {users}", key="user_id")
        self.add(
            "stg_orders", "select id as order_id, user_id, amount, kind, val from {orders}", key="order_id"
        )
        self.add("int_users", "select user_id, plan, seats from {stg_users}")

    def add(self, name, sql, **settings):
        self.model(name, sql, **settings)
        self.write_models()

    def read(self, sql):
        self.readers.append(self.sql(sql))
        self.ran(sql, by=("ana", "bo", "cy"), days=range(0, 110, 9))

    def text(self, name):
        return (self.folder / self.entries[name]["original_file_path"]).read_text()

    def analysis(self):
        self.write_project()
        return analyze(self.write_log(), self.folder)

    def results(self):
        """Of the readers, once the files are built as they are now."""
        files = {path.stem: path for path in (self.folder / "models").rglob("*.sql")}
        order = [*(name for name in self.entries if name in files), *(files.keys() - self.entries.keys())]
        with connect() as db:
            db.execute("attach ':memory:' as db")
            for schema in ("raw", "staging", "intermediate", "marts"):
                db.execute(f"create schema db.{schema}")
            for name, rows in ROWS.items():
                listed = ", ".join(COLUMNS[name].split())
                db.execute(f"create table db.raw.{name} as from (values {rows}) t({listed})")
            for name in order:
                sql = re.sub(r"\{\{ config.*?\}\}", "", files[name].read_text())
                sql = self.sql(re.sub(r"\{\{ (?:ref\(|source\('raw', )'(\w+)'\) \}\}", r"{\1}", sql))
                db.execute(f"create table db.{files[name].parent.name}.{name} as {sql}")
            return [sorted(db.execute(sql).fetchall(), key=repr) for sql in self.readers]


def random_mart(rng):
    """Its SQL and its columns."""
    roles = rng.sample(list(LOOKUPS), rng.randint(1, 3))
    items = ["o.order_id", "o.amount", "o.kind", *(item for role in roles for item in LOOKUPS[role][1])]
    rng.shuffle(items)
    comma = rng.choice([",\n    ", "\n    , ", ", ", ",\n    -- what it is for, in words\n    "])
    ctes = {"o": "select * from {stg_orders}"} | {role: LOOKUPS[role][0] for role in roles}
    joins = "".join(f"\nleft join {role} on {role}.user_id = o.user_id" for role in roles)
    columns = [item.partition(".")[2] for item in items]
    last = f"select\n    {comma.join(items)}\nfrom o{joins}"
    if ending := rng.choice([None, "*", ", ".join(columns)]):
        ctes["final"], last = last, f"select {ending} from final"
    listed = [f"{name} as (\n{sql}\n)" for name, sql in rng.sample(list(ctes.items())[:-1], len(ctes) - 1)]
    listed.append("{} as (\n{}\n)".format(*list(ctes.items())[-1]))
    return "with " + rng.choice([",\n\n", "\n\n, ", ", "]).join(listed) + f"\n\n{last}\n", columns


def random_project(rng, folder):
    project = Project(folder)
    for name in ("fct_0", "fct_1", "fct_2"):
        sql, columns = random_mart(rng)
        project.add(name, sql)
        project.read(f"select {', '.join(rng.sample(columns, 2))} from {{{name}}}")
        if child := rng.choice([None, *CHILDREN]):
            project.add(f"{name}_child", child.replace("MART", name))
            project.read(f"select amount from {{{name}_child}}")
    for queries in rng.sample(DEMANDS, 2):
        for sql in queries:
            project.read(sql)
    return project


@pytest.mark.parametrize("seed", SEEDS)
def test_every_edit_builds_and_keeps_the_rows(tmp_path, seed):
    project = random_project(random.Random(seed), tmp_path)
    analysis, expected = project.analysis(), project.results()
    items, together = analysis.advice().recommendations, []
    for item in items:
        together += [item.id] if item.can_apply and set(item.alternatives).isdisjoint(together) else []
    assert together
    for ids in (*([item.id] for item in items if item.can_apply), together):
        changed = analysis.apply(ids).patch.files
        assert changed and project.results() == expected, ids
        for path, before, _ in changed:
            (tmp_path / path).unlink() if before is None else (tmp_path / path).write_bytes(before)
    print(*(f"\n{item.rule} {'applied' if item.can_apply else item.notes[-1:]}" for item in items))
    assert all(item.can_apply for item in items if item.rule in ("prune-columns", "retire-model"))


@pytest.mark.parametrize("severity", ["error", "warn"])
def test_a_cut_takes_its_join_and_frees_what_fed_it_only_on_an_enforced_key(tmp_path, severity):
    project = Project(tmp_path)
    project.add("int_plans", "select id as user_id, plan from {users}")
    project.test("unique", "int_plans", column_name="user_id", config={"severity": severity})
    project.add(
        "fct_orders",
        "with p as (select * from {int_plans})\n\nselect\n    o.amount,\n    -- what the payer is on\n"
        "    p.plan\nfrom {stg_orders} o\nleft join p on p.user_id = o.user_id\n",
    )
    project.read("select amount from {fct_orders}")
    analysis = project.analysis()
    assert ("retire-model:int_plans" in {each.id for each in analysis.findings}) == (severity == "error")
    analysis.apply("retire-model:int_plans" if severity == "error" else "prune-columns:fct_orders")
    is_bare = project.text("fct_orders") == "select\n    o.amount\nfrom {{ ref('stg_orders') }} o\n"
    assert is_bare == (severity == "error")


def test_a_calculation_keeps_its_guard(tmp_path):
    project = Project(tmp_path)
    project.add("fct_orders", "select order_id, kind, val, amount from {stg_orders}")
    for column in ("order_id", "kind"):
        project.read(
            f"select {column}, cast(val as int) * amount as score from {{fct_orders}} where kind = 'num'"
        )
    expected = project.results()
    project.analysis().apply("promote-calculation:fct_orders.score")
    assert "case when kind = 'num' then" in project.text("fct_orders") and project.results() == expected


@pytest.mark.parametrize(
    "child",
    [
        "select val from {fct_orders} f join {stg_orders} o on f.order_id = o.order_id",
        "select * from {fct_orders} union all select 1, 2",
        "select *, 1 as val from {fct_orders}",
    ],
)
def test_a_column_that_would_break_a_child_cannot_be_applied(tmp_path, child):
    project = Project(tmp_path)
    project.add("fct_orders", "select order_id, amount from {stg_orders}")
    project.add("int_child", child)
    project.read("select order_id, amount from {fct_orders}")
    project.read("select order_id, val from {stg_orders}")
    item = project.advice().of("extend-mart:stg_orders")
    assert not item["can_apply"] and "would break" in item["notes"][-1]
    assert project.run("apply", item["id"], "--force").status == 2


@pytest.mark.parametrize("name", ["int_child", "int_newcomer"])
def test_declines_what_a_file_has_come_to_read_since_the_manifest(tmp_path, name):
    project = Project(tmp_path)
    project.add("fct_orders", "select order_id, amount, kind from {stg_orders}")
    project.add("int_child", "select amount from {fct_orders}")
    project.read("select order_id, amount from {fct_orders}")
    project.read("select amount from {int_child}")
    (tmp_path / f"models/intermediate/{name}.sql").write_text(
        "select amount, kind from {{ ref('fct_orders') }}"
    )
    result = project.run("apply", "prune-columns:fct_orders")
    assert result.status == 2 and name in result.err


def test_a_materialized_view_is_to_be_built_anew(tmp_path):
    project = Project(tmp_path)
    config = {"materialized": "materialized_view"}
    project.add("fct_orders", "select order_id, amount, kind from {stg_orders}", config=config)
    project.read("select order_id, amount from {fct_orders}")
    [step] = project.analysis().apply("prune-columns:fct_orders").steps
    assert "dbt build --full-refresh --select fct_orders" in step.notes[-1]


@pytest.mark.parametrize(("check_cols", "can_apply"), [("all", False), (["amount"], True)])
def test_a_new_column_must_not_give_a_snapshot_new_versions(tmp_path, check_cols, can_apply):
    project = Project(tmp_path)
    project.add("fct_orders", "select order_id, amount from {stg_orders}")
    config = {"materialized": "snapshot", "check_cols": check_cols}
    project.add("history", "select * from {fct_orders}", resource_type="snapshot", config=config)
    project.read("select order_id, amount from {fct_orders}")
    project.read("select order_id, val from {stg_orders}")
    assert project.advice().of("extend-mart:stg_orders")["can_apply"] == can_apply


def test_a_star_is_spelled_out_from_the_warehouses_catalog(tmp_path):
    project = Project(tmp_path)
    project.add("fct_orders", "select * from {orders}")
    project.read("select id, amount from {fct_orders}")
    project.catalog["sources"].clear()
    catalog = project.write_columns({f"db.raw.{name}": columns for name, columns in COLUMNS.items()})
    assert project.run("apply", "prune-columns:fct_orders", "--catalog", catalog).status == 0
    assert project.text("fct_orders").startswith("select\n    id,\n    amount\nfrom")
