"""Random projects and logs: make every advised cut in DuckDB, and see that no consumer notices."""

from dataclasses import dataclass, field
from random import Random

import pytest

from connectors.duck import connect
from tests.kit import Shop

PLANTED = "planted"


@dataclass
class Design:
    """A model as a template around its select list, so that a cut can be made without the product's help."""

    name: str
    template: str
    items: dict[str, str | None]  # each output, and its SQL; None if it passes through a star
    groups: list[str] = field(default_factory=list)
    is_view: bool = False

    def sql(self, cut=()):
        kept = {name: sql for name, sql in self.items.items() if name not in cut}
        passed = [name for name, sql in kept.items() if sql is None]
        is_star_whole = not any(self.items[name] is None for name in cut)
        items = ["*"] if passed and is_star_whole else passed
        items += [f"{sql} as {name}" for name, sql in kept.items() if sql]
        ordinals = ", ".join(str(list(kept).index(name) + 1) for name in self.groups)
        return self.template.replace("ITEMS", ", ".join(items)).replace("ORDINALS", ordinals)


def random_model(random, name, columns):
    parent, other = random.choice(list(columns)), random.choice(list(columns))

    def some():
        return random.choice(columns[parent])

    def computed(prefix=""):
        forms = [
            "{0}",
            "{0}",
            "{0} + {1}",
            "case when {0} > 1 then {1} else 0 end",
            "max({0}) over (partition by {1})",
        ]
        count = random.randint(2, 4)
        return {
            f"{name}_{n}": random.choice(forms).format(prefix + some(), prefix + some()) for n in range(count)
        }

    table, second, key = f"{{{parent}}}", f"{{{other}}}", random.choice(columns[other])
    stars = dict.fromkeys(columns[parent])
    match random.randrange(11):
        case 0:
            return Design(name, f"select ITEMS from {table} where {some()} < 3", computed())
        case 1:
            return Design(
                name,
                f"with a as (select * from {table}), b as (select ITEMS from a) select * from b",
                computed(),
            )
        case 2:
            return Design(name, f"select ITEMS from {table}", stars | computed())
        case 3:
            items = computed("x.") | {f"{name}_y": f"y.{random.choice(columns[other])}"}
            return Design(
                name, f"select ITEMS from {table} x left join {second} y on x.{some()} = y.{key} + 2", items
            )
        case 4:
            items = {f"{name}_sum": f"sum({some()})", f"{name}_by": some(), f"{name}_max": f"max({some()})"}
            return Design(name, f"select ITEMS from {table} group by ORDINALS", items, [f"{name}_by"])
        case 5:
            return Design(name, f"select distinct ITEMS from {table}", computed())
        case 6:
            return Design(name, f"select ITEMS from (select distinct * from {table})", computed())
        case 7:
            union = random.choice(["union", "union all", "except"])
            return Design(
                name,
                f"select ITEMS from {table} {union} select ITEMS from {table} where {some()} = 1",
                computed(),
            )
        case 8:
            return Design(
                name, f"select ITEMS from {table} where {some()} in (select {key} from {second})", computed()
            )
        case 9:
            items = computed()
            items[f"{name}_lateral"] = f"{name}_0 * 2"
            return Design(
                name, f"with unread as (select {key} from {second}) select ITEMS from {table}", items
            )
    return Design(
        name, f"select ITEMS from {table} qualify rank() over (order by {some()}) < 4", stars | computed()
    )


def random_query(random, columns):
    name, other = random.choice(list(columns)), random.choice(list(columns))
    a, b, key = random.choice(columns[name]), random.choice(columns[name]), random.choice(columns[other])
    table, second = f"{{{name}}}", f"{{{other}}}"
    named = [
        f"select {a} from {table} where {b} > 0",
        f"select count(*) from {table}",
        f"select sum({a}) from {table} group by {b}",
        f"with t as (select * from {table}) select {a} from t",
        f"select count(*) from {table} x join {second} y on x.{a} = y.{key}",
        f"select x.{a} from {table} x where exists (select * from {second} y where y.{key} = x.{b})",
        f"select * from (select {a} as x, {b} as y from {table}) where x <> 1",
    ]
    whole = [
        f"select * from {table}",
        f"select count(*) from (select distinct * from {table})",
        f"select hash(t) from {table} t",
        f"select #2 from {table}",
        f"select count(*) from {table} natural join {second} s",
    ]
    return random.choice(whole if random.random() < 0.12 else named)


def results(shop, designs, queries, rows, cuts):
    with connect() as db:
        db.execute(
            "attach ':memory:' as db; create schema db.raw; create schema db.intermediate; "
            "create schema db.marts"
        )
        db.execute(f"create table db.raw.s as from (values {rows}) as t (a, b, c, d)")
        for design in designs:
            if design.name not in cuts:
                sql = design.sql([c for c in design.items if f"{design.name}.{c}" in cuts])
                db.execute(
                    shop.sql(f"create {'view' if design.is_view else 'table'} {{{design.name}}} as {sql}")
                )
        return [sorted(db.execute(shop.sql(query)).fetchall(), key=repr) for query in queries]


def with_requirements(advice, recommendation):
    cuts = {f"{recommendation['model']}.{column}" for column in recommendation["columns"]}
    if recommendation["rule"] == "retire-model":
        cuts = {recommendation["model"], *recommendation["related"]}
    return cuts.union(*(with_requirements(advice, advice.of(id)) for id in recommendation["requires"]))


@pytest.mark.parametrize("seed", range(10))
def test_no_advised_cut_changes_a_consumers_rows(tmp_path, seed):
    random, shop = Random(seed), Shop(tmp_path, dialect="duckdb", days=40)
    shop.source("s", "a b c d")
    rows = ", ".join(str(tuple(random.randrange(4) for _ in range(4))) for _ in range(8))
    columns, designs = {"s": list("abcd")}, []
    for number in range(7):
        design = random_model(random, f"{'int' if number < 3 else 'fct'}_{number}", columns)
        design.is_view = random.random() < 0.25
        designs.append(design)
        columns[design.name] = list(design.items)
    queries = [random_query(random, columns) for _ in range(6)]
    # Dead for certain: a column of an intermediate table that feeds only a dead column of a mart.
    designs.append(Design("int_seed", "select ITEMS from {s}", {"a": "a", PLANTED: "b"}))
    designs.append(Design("fct_seed", "select ITEMS from {int_seed}", {"a": "a", PLANTED: f"{PLANTED} + 1"}))
    queries.append("select a from {fct_seed}")
    for design in designs:
        shop.model(design.name, design.sql(), config={"materialized": "view" if design.is_view else "table"})
    for query in queries:
        shop.ran(query, by="flo", days=[random.randrange(40)])

    advice = shop.advice()
    assert advice["trust"]["warnings"] == []
    assert {f"int_seed.{PLANTED}", f"fct_seed.{PLANTED}"} <= advice.cuts
    expected = results(shop, designs, queries, rows, set())
    alone = [
        with_requirements(advice, r) for r in (*advice.rule("prune-columns"), *advice.rule("retire-model"))
    ]
    for cuts in [advice.cuts, *alone]:
        assert results(shop, designs, queries, rows, cuts) == expected, cuts
