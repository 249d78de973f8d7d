"""Everything that keeps a column or a model live. `dim_users.spare` is dead unless a test says otherwise."""

import pytest

from tests.kit import dbt_comment, with_users

SPARE = "dim_users.spare"


@pytest.fixture
def shop(shop):
    return with_users(shop)


def test_a_column_that_nothing_reads_is_cut(shop):
    advice = shop.advice()
    assert (advice.cuts, advice.held) == ({SPARE}, {})
    assert advice.of("prune-columns:dim_users")["confidence"] == "high"


@pytest.mark.parametrize(
    "sql",
    [
        "select email from {dim_users} where spare > 1",
        "select 1 from {dim_users} a join {stg_users} b on a.spare = b.plan",
        "with unread as (select spare from {dim_users}) select 1",
        "select * from {dim_users}",
        "select * from {dim_users} limit 5000",
        "select * from {dim_users} where email = 'a' limit 10",
        "select hash(*) from {dim_users}",
        "select count(*) from (select distinct * from {dim_users})",
        "select count(*) from (select * from {dim_users} union all select 1, 2, 3)",
        "select $3 from {dim_users}",
        "create view db.team.mine as select * from {dim_users}",
        "insert into db.team.backup select * from {dim_users} limit 10",
        "insert into {dim_users} values (1, 2, 3)",
        "copy into @exports from {dim_users}",
        "create task t as insert into x select spare from {dim_users}",
        "update {dim_users} set spare = null",
    ],
)
def test_one_read_long_before_the_window_keeps_it(shop, sql):
    shop.ran(sql, by="flo", days=[390])
    assert shop.advice("--days", "7", "--as-of", "2026-06-01").cuts == set()


def test_a_read_after_as_of_keeps_it(shop):
    shop.ran("select spare from {dim_users}", by="flo", days=1)
    assert shop.advice("--as-of", "2026-05-01").cuts == set()


@pytest.mark.parametrize(
    "how",
    [
        {"execution_status": "FAIL"},
        {"sql": "create table other.marts.t as select spare from {dim_users}" + dbt_comment("model.other.t")},
        {"sql": "create table other.marts.dim_users__dbt_tmp as select spare from {dim_users}"},
        {"sql": "select distinct spare from {dim_users}" + dbt_comment("model.shop.stg_users")},
        {"sql": "insert into db.audit.t select spare from {dim_users}" + dbt_comment("model.shop.stg_users")},
    ],
)
def test_failures_other_projects_and_macros_keep_it_but_are_no_demand(shop, how):
    before = shop.advice()["summary"]["consumer_queries"]
    shop.ran(**{"sql": "select spare from {dim_users}", "by": "flo", "days": 3, **how})
    advice = shop.advice()
    assert (advice.cuts, advice["summary"]["consumer_queries"]) == (set(), before)


@pytest.mark.parametrize(
    "how",
    [
        {"sql": "select * from {dim_users} limit 100", "days": 3},
        {"sql": "select count(*) from {dim_users}"},
        {"sql": "with u as (select * from {dim_users}) select email from u"},
        {"sql": "select email from {dim_users} limit 0"},
        {"sql": "select * from {dim_users} where 0 = 1"},
        {"sql": "select max(spare) from {dim_users}", "by": "monte_carlo"},
        {"sql": "select spare from {dim_users} where spare is null" + dbt_comment("test.shop.not_null_1")},
        {"sql": "select spare from db.dbt_flo.dim_users"},
        {"sql": "select email from {dim_users} where email = 'spare' -- spare"},
        {"sql": "comment on column {dim_users}.spare is 'x'"},
        {"sql": "alter table {dim_users} modify column spare set tag t = 'x'"},
        {"sql": "select spare from {dim_users}", "days": [450]},
    ],
)
def test_peeks_machinery_and_lookalikes_do_not_keep_it(shop, how):
    shop.ran(**{"by": "flo", **how})
    assert shop.advice().cuts == {SPARE}


@pytest.mark.parametrize("how", [{"by": "flo"}, {"by": "census", "days": 2}, {"by": "tableau", "days": 2}])
def test_a_habit_or_a_tool_is_no_peek(shop, how):
    shop.ran("select * from {dim_users} limit 100", **how)
    assert shop.advice().cuts == set()


@pytest.mark.parametrize("marked", [True, False])
def test_dbts_own_builds_and_tests_keep_nothing(shop, marked):
    shop.model("fct_idle", "select * from {dim_users}")
    shop.built("fct_idle", marked=marked)
    shop.ran(
        "select count(*) as failures from (select spare from {fct_idle}) dbt_internal_test", by="transformer"
    )
    advice = shop.advice()
    assert advice.cuts == {SPARE, "fct_idle"}
    assert advice.of("prune-columns:dim_users")["requires"] == ["retire-model:fct_idle"]


def test_the_builders_account_can_be_a_consumer_too(shop):
    shop.built("dim_users")
    shop.ran("select spare from {dim_users}", by="transformer", days=1)
    assert shop.advice().cuts == set()


@pytest.mark.parametrize(
    ("copy", "table"),
    [
        ("create table db.team.u clone {dim_users}", "db.team.u"),
        ("create schema frozen clone marts", "db.frozen.dim_users"),
        ("create database db2 clone db", "db2.marts.dim_users"),
        ("alter table {dim_users} swap with db.team.u", "db.team.u"),
        ("alter schema db.live swap with db.marts", "db.live.dim_users"),
        ("alter table {dim_users} rename to db.team.u", "db.team.u"),
    ],
)
def test_a_read_of_a_copy_counts_for_the_original(shop, copy, table):
    shop.ran(copy, by="ops", days=1)
    assert shop.advice().cuts == {SPARE}
    shop.ran(f"select spare from {table}", by="flo", days=1)
    assert shop.advice().cuts == set()


@pytest.mark.parametrize(
    "sql",
    [
        "select user_id from {dim_users} where spare = 1",
        "select user_id || spare as user_id from {dim_users}",
        "with unread as (select spare from {dim_users}) select user_id from {dim_users}",
        "select user_id from (select distinct * from {dim_users})",
        "select user_id from (select * from {dim_users} union all select * from {dim_users})",
        "select user_id from (select * from {dim_users} order by 3)",
        "select user_id from db.marts.dim_users qualify row_number() over (order by spare) = 1",
    ],
)
def test_a_live_models_sql_keeps_it(shop, sql):
    shop.model("fct_child", sql)
    shop.ran("select user_id from {fct_child}")
    assert shop.advice().cuts == set()


@pytest.mark.parametrize(
    "sql",
    [
        "select plan, count(*) as n from {stg_users} group by 1",
        "select plan, count(*) as n from {stg_users} group by all",
        "select distinct plan, email as n from {stg_users}",
        "select plan, email as n from {stg_users} union select 'a', 'b'",
        "select upper(email) as plan, plan || 'x' as n from {stg_users} qualify plan = max(plan) over ()",
        "with g as (select plan, count(*) as n from {stg_users} group by plan) select plan, n from g",
    ],
)
def test_a_column_that_shapes_its_own_model_stays(shop, sql):
    shop.model("fct_plans", sql)
    shop.ran("select n from {fct_plans}")
    assert shop.advice().cuts == {SPARE}


@pytest.mark.parametrize(
    "config",
    [
        {"unique_key": ["user_id", "spare"]},
        {"cluster_by": ["spare::date"]},
        {"partition_by": {"field": "spare", "data_type": "date"}},
        {"post-hook": [{"sql": "delete from {{ this }} where spare is null"}]},
        {"event_time": "spare"},
    ],
)
def test_a_setting_that_names_it_keeps_it(shop, config):
    shop.entries["dim_users"]["config"] |= config
    assert shop.advice().cuts == set()


def keyed(shop):
    shop.test("unique_combination_of_columns", "dim_users", combination_of_columns=["email", "spare"])


def referred_to(shop):
    shop.test(
        "relationships", "stg_users", "dim_users", column_name="plan", to="ref('dim_users')", field="spare"
    )


def in_a_singular_test(shop):
    shop.test("assert_sane", "dim_users", sql="select 1 from {{ ref('dim_users') }} where spare < 0")


def in_another_columns_test(shop):
    shop.test("not_null", "dim_users", column_name="email", config={"where": "spare > 0"})


def in_a_unit_test(shop):
    test = {
        "name": "t",
        "expect": {"rows": [{"spare": 1}]},
        "depends_on": {"nodes": ["model.shop.dim_users"]},
    }
    shop.manifest["unit_tests"] = {"unit_test.shop.t": test}


def in_a_semantic_model(shop):
    model = {
        "name": "s",
        "dimensions": [{"name": "spare"}],
        "depends_on": {"nodes": ["model.shop.dim_users"]},
    }
    shop.manifest["semantic_models"] = {"semantic_model.shop.s": model}


def under_a_policy(shop):
    shop.entries["dim_users"]["columns"] = {"SPARE": {"policy_tags": ["p"]}}


def kept_by_meta(shop):
    shop.entries["dim_users"]["columns"] = {"spare": {"config": {"meta": {"advisor": {"keep": True}}}}}


def in_a_skipped_branch(shop):
    raw = "select user_id from {{ ref('dim_users') }} {% if is_incremental() %} where spare > 0 {% endif %}"
    shop.model("fct_child", "select user_id from {dim_users}", raw_code=raw)
    shop.ran("select user_id from {fct_child}")


def in_a_hooks_macro(shop):
    shop.manifest["macros"]["macro.shop.mask"] = {
        "name": "mask",
        "macro_sql": "alter column spare set masking",
    }
    shop.entries["dim_users"]["config"]["post-hook"] = [{"sql": "{{ mask(this) }}"}]


def with_a_child(shop, raw, macro=""):
    shop.manifest["metadata"]["project_name"] = "dbt_shop"
    shop.manifest["macros"]["macro.dbt_shop.more"] = {
        "name": "more",
        "package_name": "dbt_shop",
        "macro_sql": macro,
    }
    shop.configure('own_packages = ["shop"]')
    shop.model("fct_child", "select user_id from {dim_users}", raw_code=raw)
    shop.ran("select user_id from {fct_child}")


def in_a_snapshot(shop):
    shop.model(
        "history", "select * from {dim_users}", resource_type="snapshot", config={"materialized": "snapshot"}
    )


def in_a_view_that_is_never_pruned(shop):
    shop.model("int_view", "select user_id, spare from {dim_users}", config={"materialized": "view"})
    shop.ran("select user_id from {int_view}", by="flo", days=1)


@pytest.mark.parametrize(
    "need",
    [
        *(
            keyed,
            referred_to,
            in_a_singular_test,
            in_another_columns_test,
            in_a_unit_test,
            in_a_semantic_model,
        ),
        *(under_a_policy, kept_by_meta, in_a_skipped_branch, in_a_hooks_macro, in_a_snapshot),
        in_a_view_that_is_never_pruned,
    ],
)
def test_what_the_project_needs_stays(shop, need):
    need(shop)
    assert shop.advice().cuts == set()


def test_a_columns_own_plain_tests_go_with_it(shop):
    shop.test("not_null", "dim_users", column_name="spare")
    shop.test("accepted_values", "dim_users", column_name="spare", values=["spare"])
    assert shop.advice().cuts == {SPARE}


@pytest.mark.parametrize("middle", ["select * from {int_base}", "select user_id, plan from {int_base}"])
def test_a_cut_frees_what_only_fed_it_and_requires_orders_them(shop, middle):
    shop.model("int_base", "select user_id, plan from {stg_users}")
    shop.model("int_middle", middle)
    shop.model("fct_top", "select user_id, upper(plan) as loud from {int_middle}")
    shop.ran("select user_id from {fct_top}")
    advice = shop.advice()
    assert advice.cuts == {SPARE, "fct_top.loud", "int_middle.plan", "int_base.plan"}
    assert advice.of("prune-columns:int_base")["requires"] == ["prune-columns:int_middle"]
    order = [advice.ids.index(f"prune-columns:{name}") for name in ("fct_top", "int_middle", "int_base")]
    assert order == sorted(order)


def test_requires_passes_through_a_views_star(shop):
    shop.model("int_base", "select user_id, plan from {stg_users}")
    shop.model("int_view", "select * from {int_base}", config={"materialized": "view"})
    shop.model("fct_top", "select user_id, plan from {int_view}")
    shop.ran("select user_id from {fct_top}")
    assert shop.advice().of("prune-columns:int_base")["requires"] == ["prune-columns:fct_top"]


def test_an_ephemeral_models_sql_keeps_what_it_names(shop):
    shop.model("int_inline", "select user_id, spare from {dim_users}", config={"materialized": "ephemeral"})
    compiled = "with __dbt__cte__int_inline as (select user_id, spare from db.marts.dim_users) "
    shop.model(
        "fct_top",
        "select * from {int_inline}",
        compiled_code=f"{compiled} select * from __dbt__cte__int_inline",
    )
    shop.ran("select user_id from {fct_top}")
    assert shop.advice().cuts == {"fct_top.spare"}


def test_a_model_read_for_no_column_stays_whole(shop):
    shop.model("int_counted", "select plan from {stg_users}")
    shop.model("fct_count", "select count(*) as n from {int_counted}")
    shop.ran("select n from {fct_count}")
    advice = shop.advice()
    assert advice.cuts == {SPARE}
    assert "at least one" in advice.held["int_counted.plan"]


def test_retiring_takes_what_only_feeds_the_model_and_no_staging_view(shop):
    shop.model("stg_more", "select id from {users}")
    shop.model("int_own", "select id from {stg_more}")
    shop.model("int_shared", "select id from {stg_more}")
    shop.model("fct_a", "select id from {int_own} join {int_shared} using (id)")
    shop.model("fct_b", "select id from {int_shared}")
    advice = shop.advice()
    assert advice.cuts == {SPARE, "fct_a", "fct_b", "int_own", "int_shared"}
    assert advice.of("retire-model:fct_a")["related"] == ["int_own"]
    assert advice.of("retire-model:int_shared")["requires"] == ["retire-model:fct_a", "retire-model:fct_b"]


def test_an_incremental_cut_comes_with_its_alter_table(shop):
    shop.entries["dim_users"]["config"]["materialized"] = "incremental"
    cut = shop.advice().of("prune-columns:dim_users")
    assert cut["statement"].splitlines() == [
        "CREATE TABLE db.marts.dim_users_20260630__before_cut CLONE db.marts.dim_users;",
        "ALTER TABLE db.marts.dim_users DROP COLUMN spare;",
    ]
    assert "cannot be rebuilt" in cut["notes"][0]
    assert "full-refresh" not in str(cut)


def test_sql_comes_from_the_log_when_the_manifest_has_none(shop):
    for name in ("stg_users", "dim_users"):
        shop.built(name)
        del shop.entries[name]["compiled_code"]
    advice = shop.advice()
    assert (advice.cuts, advice["trust"]["warnings"]) == ({SPARE}, [])


def test_usage_gives_the_chain_or_the_proof(shop):
    shop.model("fct_child", "select user_id from {stg_users} where not is_test")
    for dashboard in range(3):
        mark = f'\n-- {{"client":"Metabase","userId":{dashboard},"dashboardId":{dashboard}}}'
        shop.ran("select user_id from {fct_child}" + mark, by="metabase")

    def reason(name):
        (model,) = shop.run("usage", name, "--format", "json").json["models"]
        return model["columns"][0]["reason"]

    assert reason("stg_users.is_test") == "it filters `fct_child`, which is read by 3 people (3 dashboards)"
    assert reason("DIM_USERS.spare").startswith("no consumer in 120 days of log names it")


@pytest.mark.parametrize(
    "sql",
    [
        "insert into {fct_idle} (one) values (1)",
        "create view db.team.mine as select one from {fct_idle}" + dbt_comment("model.shop.fct_idle"),
        "insert into db.audit.old_fct_idle select one from {fct_idle}" + dbt_comment("model.shop.fct_idle"),
    ],
)
def test_writing_to_a_model_or_a_hooks_copy_of_it_keeps_it(shop, sql):
    shop.model("fct_idle", "select 1 as one")
    shop.ran(sql, by="flo", days=1)
    assert shop.advice().cuts == {SPARE}


@pytest.mark.parametrize(
    ("raw", "macro", "cuts"),
    [
        ("where {{ 'spare' if is_incremental() else 'user_id' }} > 0", "", set()),
        ("{{ more() }}", "{% if is_incremental() %} where spare > 0 {% endif %}", set()),
        ("{{ more() }}", "{% if var('strict') %} where spare > 0 {% endif %}", set()),
        ("{% set all = dbt_utils.get_column_values(ref('dim_users'), 'spare') %}", "", set()),
        (
            "{% set q %} select spare from {{ ref('dim_users') }} {% endset %} {% do run_query(q) %}",
            "",
            set(),
        ),
        ("{{ more() }} -- no spare {% do run_query('select 1') %}", "where {{ var('x') }}", {SPARE}),
    ],
)
def test_jinja_that_leaves_no_trace_in_the_compiled_sql_keeps_what_it_spells(shop, raw, macro, cuts):
    with_a_child(shop, "select user_id from {{ ref('dim_users') }} " + raw, macro)
    assert shop.advice().cuts == cuts


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("metricflow_time_spine", {}),
        ("dim_days", {"time_spine": {"standard_granularity_column": "date_day"}}),
    ],
)
def test_the_semantic_layers_time_spine_stays(shop, name, fields):
    shop.model(name, "select current_date as date_day", **fields)
    assert shop.advice().cuts == {SPARE}


@pytest.mark.parametrize("listed", ["", "user_id k"])
def test_what_a_model_names_beside_a_star_of_unknown_columns_is_held(shop, listed):
    shop.source("events", "")
    shop.model(
        "fct_wide", "select u.user_id, u.spare, e.* from {dim_users} u join {events} e on e.k = u.user_id"
    )
    shop.listed("fct_wide", listed)
    shop.ran("select user_id from {fct_wide}")
    advice = shop.advice()
    assert (advice.cuts, SPARE in advice.held) == (set(), True)


def test_a_test_keeps_what_it_spells_through_a_view_whose_other_columns_are_unknown(shop):
    shop.source("events", "")
    sql = "select u.*, e.* from {dim_users} u join {events} e on e.k = u.user_id"
    shop.model("int_wide", sql, config={"materialized": "view"})
    shop.test("no_negatives", "int_wide", sql="select 1 from {{ ref('int_wide') }} where spare < 0")
    shop.ran("select user_id from {int_wide}")
    assert shop.advice().cuts == set()


@pytest.mark.parametrize(("edit", "cuts"), [("where spare > 0", set()), ("-- not spare", {SPARE})])
def test_a_source_that_is_newer_than_its_logged_build_holds_what_it_spells(shop, edit, cuts):
    shop.model("fct_child", "select user_id from {dim_users}")
    shop.built("fct_child")
    shop.entries["fct_child"] |= {"compiled_code": None, "raw_code": f"select user_id from x {edit}"}
    shop.ran("select user_id from {fct_child}")
    assert shop.advice().cuts == cuts


@pytest.mark.parametrize(("field", "requires"), [("spare", ["retire-model:fct_idle"]), ("user_id", [])])
def test_a_cut_waits_only_for_the_retired_tests_that_name_its_column(shop, field, requires):
    shop.model("fct_idle", "select user_id from {stg_users}")
    shop.test("relationships", "fct_idle", "dim_users", column_name="user_id", field=field)
    assert shop.advice().of("prune-columns:dim_users")["requires"] == requires


def test_a_models_own_macro_does_not_keep_it(shop):
    shop.model("fct_idle", "select 1 as one")
    shop.ran("select max(one) from {fct_idle}" + dbt_comment("model.shop.fct_idle"), by="transformer")
    assert shop.advice().cuts == {SPARE, "fct_idle"}


def test_a_read_of_a_versioned_models_plain_name_keeps_it(shop):
    shop.model("dim_plans", "select plan from {stg_users}", alias="dim_plans_v2", version=2)
    shop.manifest["nodes"]["model.shop.dim_plans.v2"] = shop.manifest["nodes"].pop("model.shop.dim_plans")
    shop.ran("select plan from db.marts.dim_plans")
    assert shop.advice().cuts == {SPARE}


def test_a_source_that_points_at_a_model_is_that_model(shop):
    shop.source("again", "user_id email spare")
    shop.entries["again"] |= {"schema": "marts", "identifier": "dim_users"}
    shop.model("stg_again", "select 1 from {again}", compiled_code=None)
    assert shop.advice().cuts == set()


def test_a_foreign_key_keeps_its_target(shop):
    constraint = {"type": "foreign_key", "to": "ref('dim_users')", "to_columns": ["spare"]}
    shop.entries["stg_users"]["columns"] = {"plan": {"constraints": [constraint]}}
    assert shop.advice().cuts == set()


def test_a_table_spelled_out_in_unknown_sql_is_held(shop):
    shop.model("fct_child", "select spare from db.marts.dim_users", compiled_code=None)
    shop.ran("select count(*) from {fct_child}")
    assert shop.advice().cuts == set()


@pytest.mark.parametrize("column", ['"cafe\u0301"', 'u."cafe\u0301"'])
def test_an_accent_that_a_file_decomposed_is_the_same_column(shop, column):
    shop.model("fct_menu", 'select 1 as one, 2 as "caf\u00e9"')
    shop.ran(f"select one, {column} from {{fct_menu}} u")
    assert shop.advice().cuts == {SPARE}


def test_a_model_that_reads_a_clone_keeps_the_original(shop):
    shop.model("fct_original", "select 1 as one")
    shop.ran("create schema frozen clone marts", by="ops", days=1)
    shop.model("fct_child", "select one from db.frozen.fct_original")
    shop.ran("select one from {fct_child}")
    assert shop.advice().cuts == {SPARE}


def test_an_ephemeral_models_columns_are_live_where_a_child_reads_them(shop):
    inner = "select user_id, plan, is_test from {stg_users}"
    shop.model("int_plans", inner, config={"materialized": "ephemeral"})
    sql = f"with __dbt__cte__int_plans as ({inner}) select user_id, plan from __dbt__cte__int_plans"
    source = "select user_id, plan from {{ ref('int_plans') }}"
    shop.model("dim_plans", sql, raw_code=source, depends_on={"nodes": ["model.shop.int_plans"]})
    shop.ran("select user_id, plan from {dim_plans}")
    (model,) = shop.run("usage", "int_plans", "--format", "json").json["models"]
    assert [column["name"] for column in model["columns"] if column["status"] == "live"] == [
        "user_id",
        "plan",
    ]


def test_a_read_before_the_window_is_the_last_read(shop):
    shop.ran("select spare from {dim_users}", by="flo", days=[100])
    (model,) = shop.run("usage", "dim_users.spare", "--format", "json").json["models"]
    assert model["columns"][0]["last_read"] == "2026-03-22"


@pytest.mark.parametrize("rest", ["where false", "left join {stg_users} s on s.user_id = t.user_id"])
def test_an_incremental_model_may_take_its_rows_from_itself(shop, rest):
    sql = f"select t.user_id, t.plan from db.marts.fct_frozen t {rest}"
    shop.model("fct_frozen", sql, config={"materialized": "incremental", "unique_key": "user_id"})
    shop.listed("fct_frozen", "user_id plan")
    shop.ran("select user_id, plan from {fct_frozen}")
    assert shop.advice().cuts == {"dim_users.spare"}
