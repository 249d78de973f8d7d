"""Each kind of break, beside a near miss that passes. Every verdict is also asked of the digest."""

import pytest

from usage_advisor.impact.engine import ImpactEngine

WIDER = "select user_id, email, spare, plan from {stg_users}"
AMBIGUOUS, SHIFTED = ["ambiguous-column:dim_users.plan"], ["shifted-columns:dim_users"]


@pytest.mark.parametrize(
    ("query", "failures"),
    [
        ("select plan from {dim_users} join {stg_users} using (user_id)", AMBIGUOUS),
        ("select s.plan from {dim_users} join {stg_users} s using (user_id)", []),
        ("select plan from {dim_users} join db.other.unknown using (user_id)", AMBIGUOUS),
        ("select lower(email) as plan from {dim_users} where plan = 'a'", AMBIGUOUS),
        ("select lower(email) as plan from {dim_users} order by plan", []),
        ("select 1 from {stg_users} where exists (select 1 from {dim_users} where plan = 'a')", AMBIGUOUS),
        ("select 1 from {dim_users} natural join {stg_users}", AMBIGUOUS),
        ("select t.plan from (select d.*, 1 as plan from {dim_users} d) t", AMBIGUOUS),
        ("create table db.x.copy as select *, 1 as plan from {dim_users}", AMBIGUOUS),
        ("create table db.x.copy as select * from {dim_users}", []),
        ("select * from {dim_users} union all select 1, 'a', 2", SHIFTED),
        ("select * from {dim_users} union all select * from {dim_users}", []),
        ("select count(*) from (select * from {dim_users} except select 1, 'a', 2)", SHIFTED),
        ("select 1 where (1, 'a', 2) in (select * from {dim_users})", SHIFTED),
        ("insert into db.x.copy select * from {dim_users}", SHIFTED),
        ("insert into {dim_users} values (1, 'a', 2)", SHIFTED),
        ("insert into {dim_users} (user_id) values (1)", []),
        ("select *, count(*) from {dim_users} group by 1, 2, 3", SHIFTED),
        ("create view db.team.v as select * from {dim_users}", SHIFTED),
        ("select plan from identifier('{dim_users}') join {stg_users} using (user_id)", AMBIGUOUS),
        ("execute immediate 'select plan from {dim_users}, {stg_users} where is_test = ''x'''", AMBIGUOUS),
    ],
)
def test_a_new_column(pr, query, failures):
    pr.shop.ran(query, by="flo")
    pr.deploy().edit("dim_users", WIDER)
    assert pr.failures() == failures
    effects = ImpactEngine(pr.analysis.project_usage).of_edit({"dim_users": pr.shop.sql(WIDER)})
    assert [effect.id for effect in effects] == failures


@pytest.mark.parametrize(
    ("query", "items", "failures"),
    [
        ("insert into db.x.copy select * from {dim_users}", "user_id, spare, email", SHIFTED),
        ("insert into db.x.copy select * from {dim_users}", "user_id, email, spare as extra", []),
        ("select * from {dim_users} order by 3", "user_id, spare, email", SHIFTED),
        ("select * from {dim_users} order by 1", "user_id, spare, email", []),
        (
            "select user_id, email, spare from (select * from {dim_users} order by 3 limit 1)",
            "user_id, spare, email",
            SHIFTED,
        ),
        (
            "select email from (select * from {dim_users} order by 2 limit 1)",
            "user_id, spare, email",
            SHIFTED,
        ),
        ("select $3 from {dim_users}", "user_id, spare, email", SHIFTED),
        ("select * from {dim_users}", "user_id, email, spare as extra", ["removed-column:dim_users.spare"]),
        (
            "insert into db.x.copy select object_construct(*) from {dim_users}",
            "user_id, email, spare as extra",
            ["removed-column:dim_users.spare"],
        ),
        ("select spare from {dim_users}", 'user_id, email, spare as "SPARE"', []),
        (
            "select spare from {dim_users}",
            'user_id, email, spare as "spare"',
            ["removed-column:dim_users.spare"],
        ),
    ],
)
def test_columns_that_move_or_change_their_names(pr, query, items, failures):
    pr.shop.ran(query, by="flo")
    pr.deploy().edit("dim_users", f"select {items} from {{stg_users}}")
    assert pr.failures() == failures


@pytest.mark.parametrize(
    ("dialect", "use", "value", "breaks"),
    [
        ("snowflake", "sum(spare)", "spare > 0", True),
        ("snowflake", "sum(spare)", "cast(spare as text)", False),
        ("snowflake", "sum(spare)", "plan", True),
        ("snowflake", "sum(spare)", "my_udf(spare)", False),
        ("snowflake", "count(spare)", "spare > 0", False),
        ("postgres", "sum(coalesce(spare, 0))", "cast(spare as text)", True),
        ("postgres", "max(spare) - 1", "cast(spare as bigint)", False),
        ("postgres", "spare = '12'", "cast(spare as float)", False),
        ("postgres", "spare = '12'", "current_date", True),
        ("bigquery", "spare is null", "cast(spare as string)", False),
        ("bigquery", "spare in (1, 2)", "cast(spare as string)", True),
    ],
)
def test_a_new_type(pr, use, value, breaks):
    pr.shop.ran(f"select {use} from {{dim_users}}", by="flo")
    columns = f"id as user_id, account_id, email, plan, {value} as spare, is_test"
    pr.deploy().edit("stg_users", f"select {columns} from {{users}}")
    if breaks:
        assert pr.failures() == ["changed-type:dim_users.spare"]
    else:
        assert pr.notes() == ["changed-column:stg_users.spare"]


@pytest.mark.parametrize("dialect", ["bigquery"])
@pytest.mark.parametrize(("to", "failures"), [("timestamp", ["changed-type:fct_days.day"]), ("datetime", [])])
def test_bigquery_compares_no_date_with_a_timestamp(pr, to, failures):
    pr.shop.model("fct_days", "select cast(plan as date) as day from {stg_users}")
    pr.shop.ran("select 1 from {fct_days} where day > current_date()", by="flo")
    pr.deploy().edit("fct_days", f"select cast(plan as {to}) as day from {{stg_users}}")
    assert pr.failures() == failures


@pytest.mark.parametrize("dialect", ["bigquery"])
@pytest.mark.parametrize(
    ("query", "failures"),
    [
        ("select g.address.zip from {dim_geo} g", ["removed-column:dim_geo.address.zip"]),
        (
            "with a as (select address as home from {dim_geo}) select home.zip from a",
            ["removed-column:dim_geo.address.zip"],
        ),
        ("select v.zip from {dim_geo}, unnest(visits) v", ["removed-column:dim_geo.visits.zip"]),
        ("select zip from {dim_geo}, unnest(visits)", ["removed-column:dim_geo.visits.zip"]),
        ("select address.city, v.city from {dim_geo}, unnest(visits) v", []),
    ],
)
def test_a_structs_field(pr, query, failures):
    place = "struct(plan as city, spare as zip)"
    sql = f"select {place} as address, [{place}] as visits from {{stg_users}}"
    pr.shop.model("dim_geo", sql)
    pr.shop.ran(query, by="flo")
    pr.deploy().edit("dim_geo", sql.replace(", spare as zip", ""))
    assert pr.failures() == failures


@pytest.mark.parametrize(
    ("sql", "failures"),
    [
        ("select user_id, email, spare, nonesuch from {stg_users}", ["broken-model:dim_users"]),
        ("select a.user_id, email from {stg_users} a, {stg_users} b", ["broken-model:dim_users"]),
        ("select user_id, email from {stg_users} union all select 1", ["broken-model:dim_users"]),
        ("select id as user_id, email, loaded_since from {users}", []),
        ("select user_id, email, dateadd(day, 1, current_date) as due from {stg_users}", []),
        ("select (user_id, email from {stg_users}", ["unchecked-model:dim_users"]),
        ("select * from db.other.unlisted", ["unchecked-model:dim_users"]),
    ],
)
def test_an_edited_models_own_sql(pr, sql, failures):
    pr.deploy().edit("dim_users", sql)
    assert pr.failures() == failures


def test_a_child_is_followed_through_an_ephemeral_model(pr):
    def child(inner):
        return f"with __dbt__cte__int_plans as ({inner}) select plan from __dbt__cte__int_plans"

    old, new = "select user_id, plan from {stg_users}", "select user_id from {stg_users}"
    pr.shop.model("int_plans", old, config={"materialized": "ephemeral"})
    pr.shop.model("dim_plans", child(old), depends_on={"nodes": ["model.shop.int_plans"]})
    pr.deploy().edit("int_plans", new)
    pr.shop.entries["dim_plans"]["compiled_code"] = pr.shop.sql(child(new))
    assert pr.failures() == ["removed-column:int_plans.plan"]
    effects = ImpactEngine(pr.analysis.project_usage).of_edit({"int_plans": pr.shop.sql(new)})
    assert [effect.id for effect in effects] == ["removed-column:int_plans.plan"]


def test_a_python_model_cannot_be_told_if_it_is_read(pr):
    for name in ("fct_read", "fct_unread"):
        pr.shop.model(name, "def model(dbt, session): pass", language="python")
    pr.shop.ran("select a from {fct_read}")
    pr.deploy()
    for name in ("fct_read", "fct_unread"):
        pr.edit(name, "def model(dbt, session): return 1")
    (change,) = pr.result().cannot_tell
    assert (change.id, "Python" in change.remedy) == ("unchecked-model:fct_read", True)


def test_a_view_names_its_readers_and_counts_only_as_last_defined(pr):
    pr.shop.ran("create view db.team.v as select spare from {dim_users}", by="flo", days=[200])
    pr.shop.ran("select spare from db.team.v", by="gus")
    pr.deploy().edit("dim_users", "select user_id, email from {stg_users}")
    assert pr.result().removals[0].dependents == ["gus", "the view `db.team.v`"]

    pr.edit("dim_users", "select user_id, email, spare from {stg_users}")
    pr.shop.ran("create or replace view db.team.v as select 1 as spare", by="flo", days=[1])
    pr.deploy().edit("dim_users", "select user_id, email from {stg_users}")
    assert pr.failures() == []


def test_a_statement_that_was_not_understood_needs_what_it_spells(pr):
    pr.shop.ran("select spare from from {dim_users} where email = 'ada@example.com", by="flo")
    pr.deploy().edit("dim_users", "select user_id, email from {stg_users}")
    assert pr.failures() == ["removed-column:dim_users.spare"]


@pytest.mark.parametrize("dialect", ["postgres"])
def test_a_new_table_that_comes_first_on_a_search_path(pr):
    pr.shop.ran("select email from users", by="flo", schema_name="marts,raw")
    pr.deploy().shop.model("users", "select user_id, email from {stg_users}")
    assert pr.failures() == ["shadowed-table:users"]


def test_a_test_that_stays_behind(pr):
    pr.shop.test("not_null", "dim_users", column_name="spare")
    pr.deploy().edit("dim_users", "select user_id, email from {stg_users}")
    assert pr.result().removals[0].dependents == ["the test `not_null`"]
    assert ImpactEngine(pr.analysis.project_usage).of_removing("dim_users", "spare") == []
    pr.shop.manifest["nodes"].popitem()
    assert pr.failures() == []


def test_a_contract_that_a_star_outgrows(pr):
    columns = {name: {} for name in ("user_id", "email", "spare")}
    pr.shop.model(
        "dim_all", "select * from {dim_users}", config={"contract": {"enforced": True}}, columns=columns
    )
    pr.deploy().edit("dim_users", WIDER)
    assert pr.failures() == ["broken-contract:dim_all"]
    columns["plan"] = {}
    assert pr.failures() == []


def test_an_exposure_binds_while_it_is_declared(pr):
    exposures = pr.shop.manifest["exposures"]
    exposures["exposure.shop.app"] = {"name": "app", "depends_on": {"nodes": ["model.shop.dim_users"]}}
    pr.deploy().edit("dim_users", "select user_id, email from {stg_users}")
    assert pr.result().removals[0].dependents == ["the exposure `app`"]
    exposures.clear()
    assert pr.failures() == []


@pytest.mark.parametrize(
    "promise", [{"access": "public"}, {"columns": {"spare": {"meta": {"advisor": {"keep": True}}}}}]
)
def test_a_promise_binds_though_the_change_withdraws_it(pr, promise):
    pr.shop.entries["dim_users"] |= promise
    pr.deploy().shop.model("dim_users", "select user_id, email from {stg_users}")
    assert pr.failures() == ["removed-column:dim_users.spare"]


def test_what_would_break_if_it_went(pr):
    engine = ImpactEngine(pr.deploy().analysis.project_usage)
    (column,), (model,) = engine.of_removing("stg_users", "email"), engine.of_removing("stg_users")
    assert (column.id, model.id) == ("removed-column:stg_users.email", "removed-model:stg_users")
    assert column.dependents[0].name == model.dependents[0].name == "the model `dim_users`"
    assert str(column.last_read) == "2026-06-30"
    assert engine.of_removing("stg_users", "plan") == []


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "postgres"])
def test_a_child_that_names_the_column_through_an_import_cte(pr):
    imported = "with users as (select * from {dim_users})"
    pr.shop.model("fct_spares", f"{imported} select users.user_id, users.spare from users")
    pr.deploy().edit("dim_users", "select user_id, email from {stg_users}")
    assert pr.failures() == ["removed-column:dim_users.spare"]


@pytest.mark.parametrize("dialect", ["duckdb"])
def test_children_that_take_the_column_from_a_whole_row(pr):
    uses = ["(u).spare", "((u)).spare", "(u.*).spare", "u['spare']", "struct_extract(u, 'spare')"]
    for number, use in enumerate([*uses, "(u).email", "u['email']"]):
        pr.shop.model(f"fct_{number}", f"with u as (select * from {{dim_users}}) select {use} as a from u")
    pr.deploy().edit("dim_users", "select user_id, email from {stg_users}")
    (removal,) = pr.result().removals
    assert removal.id == "removed-column:dim_users.spare"
    assert sorted(removal.dependents) == [f"the model `fct_{number}`" for number in range(len(uses))]


@pytest.mark.parametrize("dialect", ["duckdb"])
def test_a_query_that_is_only_described_needs_what_it_names(pr):
    query = "select spare from {dim_users}"
    needing = [f"describe {query}", f"desc ({query})", f"show {query}", f"describe query {query}"]
    needing += [f"describe with a as ({query}) select 1", "describe from {dim_users} select spare"]
    for number, sql in enumerate([*needing, "describe select * from {dim_users}", "describe {dim_users}"]):
        pr.shop.ran(sql, by=f"u{number}")
    pr.deploy().edit("dim_users", "select user_id, email from {stg_users}")
    assert sorted(pr.result().removals[0].dependents) == [f"u{number}" for number in range(len(needing))]


def test_a_table_that_a_job_fills_cannot_become_a_view(pr):
    pr.shop.model("fct_log", "select user_id from {stg_users}")
    pr.shop.ran("insert into {fct_log} values (1)", by="etl")
    pr.deploy()
    for name in ("fct_log", "dim_users"):
        pr.shop.entries[name]["config"]["materialized"] = "view"
    assert pr.failures() == ["removed-model:fct_log"]


@pytest.mark.parametrize("dialect", ["duckdb"])
@pytest.mark.parametrize(
    ("use", "column", "value", "failure"),
    [
        ("place['zip']", "place", "{ 'city': 'a' }", "removed-column:dim_geo.place.zip"),
        ("struct_extract(place, 'zip')", "place", "{ 'city': 'a' }", "removed-column:dim_geo.place.zip"),
        ("date_part('year', seen)", "seen", "'soon'", "changed-type:dim_geo.seen"),
        ("tags[1]", "tags", "7", "changed-type:dim_geo.tags"),
        ("list_contains(tags, 'a')", "tags", "array_to_string(['a'], ',')", "changed-type:dim_geo.tags"),
        ("seen > current_date - interval 3 day", "seen", "epoch(now())", "changed-type:dim_geo.seen"),
    ],
)
def test_nested_and_temporal_values(pr, use, column, value, failure):
    def select(values):
        return "select " + ", ".join(f"{sql} as {name}" for name, sql in values.items())

    values = {"place": "{ 'city': 'a', 'zip': 1 }", "tags": "['a']", "seen": "date '2026-01-01'"}
    pr.shop.model("dim_geo", select(values))
    pr.typed("dim_geo", place="STRUCT(city VARCHAR, zip INTEGER)", tags="VARCHAR[]", seen="DATE")
    pr.shop.ran(f"select {use} from {{dim_geo}}", by="flo")
    pr.deploy().edit("dim_geo", select(values | {column: value}))
    assert pr.failures() == [failure]


@pytest.mark.parametrize("dialect", ["duckdb"])
def test_an_insert_by_name_minds_a_new_column_and_not_the_order(pr):
    pr.shop.ran("insert into db.x.copy by name select * from {dim_users}", by="flo")
    pr.deploy().edit("dim_users", "select spare, email, user_id from {stg_users}")
    assert pr.failures() == []
    pr.edit("dim_users", WIDER)
    assert pr.failures() == SHIFTED
