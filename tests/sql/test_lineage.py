"""What a model's lineage allows to be cut. DuckDB is the judge of whether that is safe."""

import pytest
from sqlglot.dialects.dialect import Dialect

from connectors.duck import connect
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.reads import Statement
from usage_advisor.sql.resolver import resolve

TABLES = {"t": ["id", "k", "a", "b"], "u": ["id", "c", "d"]}
CATALOG = Catalog({table: dict.fromkeys(columns, "") for table, columns in TABLES.items()})


def lineage(sql, dialect="snowflake"):
    reads = resolve(Statement(sql, is_model=True), CATALOG, Dialect.get_or_raise(dialect))
    assert reads.lineage, reads.problem
    return reads.lineage


@pytest.mark.parametrize(
    ("sql", "needed"),
    [
        ("select id, a + 1 as x, x * 2 as y from t", "x"),
        ("select id, a as x from t where x > 0", "x"),
        ("select id, a, b from t where a > 0 order by b", ""),
        ("select id, a from t qualify row_number() over (partition by id order by a) = 1", ""),
        ("select t.id, a from t join u on c = k order by id", "id"),
        ("select a as x, b from t join u on c = x", "x"),
        ("select a, b from t order by all limit 1", "a b"),
        ("select k, upper(k) as big, 'x' as tag, sum(a) as s, s * 2 as twice from t group by k", "k s"),
        (
            "select lower(k) as x, sum(a) as s, rank() over (order by sum(a)) as r from t group by lower(k)",
            "x",
        ),
        ("select k, b + 1 as x, sum(a) as s from t group by all", "k x"),
        ("select distinct k, sum(a) as s from t group by k, b", "k s"),
        ("select 1 as one, sum(a) as s from t", "s"),
        ("select id, a from t union all select id, c from u", ""),
        ("select id, a from t union select id, c from u", "id a"),
        ("select id, a from t union all select id, c from u order by 2", "a"),
        ("select id, a, b from t union all select * from u", "id a b"),
        ("with x as (select id, a, b from t) select * from x where a in (select c from u)", "a"),
        ("with x as (select id, a from t) select *, hash(*) as h from x", "id a"),
        ("with x as (select id, a from t) select * from x natural join u", "id"),
        ("select * replace (a + 1 as a) rename (b as z) from t", "a z"),
    ],
)
def test_outputs_that_the_model_itself_needs(sql, needed):
    assert [output.name for output in lineage(sql).outputs if output.is_needed] == needed.split()


@pytest.mark.parametrize(
    ("sql", "key", "base"),
    [
        ("select * from (select id as x, a from t)", "", "t"),
        ("select k, 'x' as tag, sum(a) as s from t group by 1, 2", "k", None),
        ("select k, upper(k) as big, sum(a) as s from t group by k", "k", None),
        ("select t.k as x, sum(a) as s from t group by k", "x", None),
        ("select k, sum(a) as s from t group by k, b", "", None),
        ("select t.id, sum(a) as s from t join u on k = c group by t.id, u.id", "", None),
        ("select lower(k) as k, sum(a) as s from t group by k", "", None),
        ("select k, sum(a) as s from t group by rollup (k)", "", None),
        (
            "select distinct s, id from (select 't' as s, id from t union all select 'u', id from u)",
            "s id",
            None,
        ),
        ("select * from (select k, sum(a) as s from t group by all)", "k", None),
        ("select k::date as day from (select distinct k from t)", "", None),
        ("select x.k from (select distinct k from t) x join u on c = k", "", None),
        ("select * from t qualify row_number() over (partition by id order by a) = 1", "id", "t"),
        ("select id, row_number() over (partition by id order by a) as n from t qualify n = 1", "id", "t"),
        (
            "select t.id from t left join u on c = k qualify row_number() over (partition by u.id) = 1",
            "",
            "t",
        ),
        ("select id, f.value from t, lateral flatten(a) f", "", None),
        ("select id, x from t left join (select * from unknown) on true", "", "t"),
    ],
)
def test_key_and_base(sql, key, base):
    assert (lineage(sql).key, lineage(sql).base) == (tuple(key.split()), base)


@pytest.mark.parametrize("source", ["t, unnest(a) as x", "t left join t.a as x on true"])
def test_an_array_multiplies_the_rows(source):
    found = lineage(f"select id, x from {source}", "bigquery")
    assert (found.base, found.join_count) == (None, 0)


def test_the_columns_of_a_value_table_are_unknown():
    (output,) = lineage("select as value any_value(t) from t group by id", "bigquery").outputs
    assert (output.name, len(output.sources)) == ("*", 4)


@pytest.mark.parametrize(
    ("template", "items"),
    [
        ("select {} from t where b > 0", "id; a + k as x; x + 1 as y"),
        ("select {} from t left join u using (id)", "id; a; coalesce(c, k) as x"),
        ("select {} from t natural join u", "a; d"),
        ("select {} from t group by k", "k; k + 1 as x; sum(a) as s; max(b) as m"),
        ("select {} from t group by all", "k; b % 2 as x; sum(a) as s"),
        ("select distinct {} from t", "k; b"),
        (
            "select {} from t qualify row_number() over (partition by k order by a desc, id) = 1",
            "id; k; a; b",
        ),
        ("select {} from t order by all limit 2", "k; b; a"),
        ("select {} from (select distinct * from u)", "id; c"),
        ("select {} from (select * from t order by 4, 1 limit 2)", "id; k"),
        ("select {} from (select * from u union all select id, a, b from t)", "id; c"),
        ("select {} from (select * exclude (b) from t)", "id; a"),
        ("select {} from t where exists (select * from u where c = k)", "id; (select max(d) from u) as m"),
        ("with x as (select id, a, b + 1 as unused from t) select {} from x", "id; a; hash(x) as h"),
    ],
)
def test_a_cut_and_all_that_it_frees_leave_the_other_columns_as_they_were(template, items):
    items = items.split("; ")
    found = lineage(template.format(", ".join(items)), "duckdb")
    for cut in [None, *(index for index, output in enumerate(found.outputs) if not output.is_needed)]:
        kept = [index for index in range(len(items)) if index != cut]
        outputs = [found.outputs[index] for index in kept]
        live = found.fixed.union(
            found.row_determining, *(output.sources | output.names for output in outputs)
        )
        with connect() as db:
            for table, columns in TABLES.items():
                values = ", ".join(f"(i * {n + 2}) % {7 - n} as {name}" for n, name in enumerate(columns))
                db.sql(f"create table {table} as select {values}, from range(7) r(i)")
                db.sql(f"update {table} set {columns[1]} = {columns[1]} % 3")
            before = db.sql(template.format(", ".join(items))).fetchall()
            for table, columns in TABLES.items():
                for column in [c for c in columns if (table, c) not in live][: len(columns) - 1]:
                    db.sql(f"alter table {table} drop {column}")
            after = db.sql(template.format(", ".join(items[index] for index in kept))).fetchall()
        assert sorted(map(repr, after)) == sorted(repr(tuple(row[i] for i in kept)) for row in before)
