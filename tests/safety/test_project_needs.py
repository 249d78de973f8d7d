"""What hooks, tests, skipped Jinja and production's own builds need, beyond the compiled SQL."""

import pytest

from tests.kit import dbt_comment

SPARE = "dim_users.spare"
READ = "select user_id from {{ ref('dim_users') }} "


def macro(shop, name, body):
    shop.manifest["macros"][f"macro.shop.{name}"] = {"name": name, "package_name": "shop", "macro_sql": body}


def child(shop, raw, **settings):
    shop.model("fct_child", "select user_id from {dim_users}", raw_code=raw, **settings)
    shop.ran("select user_id from {fct_child}", by="ana")


@pytest.mark.parametrize(
    ("dialect", "hook"),
    [
        ("snowflake", "copy into @exports/feed from THIS"),
        ("snowflake", "copy into 's3://b/feed' from (select * from THIS)"),
        ("bigquery", "export data options(uri='gs://b/*', format='CSV') as select * from THIS"),
        ("snowflake", "call db.ops.push_to_crm('THIS')"),
        ("snowflake", "create stream if not exists db.ops.s on table THIS"),
        ("snowflake", "grant select on table THIS to share partner"),
    ],
)
def test_a_model_that_its_own_hook_exports_is_not_retired(make, dialect, hook):
    shop = make(dialect)
    config = {"post-hook": [{"sql": hook.replace("THIS", "{{ this }}")}]}
    shop.model("exp_feed", "select user_id, email from {stg_users}", config=config)
    shop.built("exp_feed")
    shop.ran(hook.replace("THIS", "{exp_feed}") + dbt_comment("model.shop.exp_feed"), by="transformer")
    assert "exp_feed" not in shop.advice().cuts


@pytest.mark.parametrize("days", [10, [0, 30, 60, 90]], ids=["manifest-is-stale", "monthly-run-with-vars"])
def test_what_production_builds_read_in_the_log_is_kept(make, days):
    shop = make()
    child(shop, READ)
    shop.manifest["metadata"]["generated_at"] = "2026-06-15T01:00:00Z"
    shop.built("dim_users")
    shop.built("fct_child", days=range(10, 120))
    shop.built("fct_child", sql="select user_id from {dim_users} where spare > 0", days=days)
    assert SPARE not in shop.advice().cuts


@pytest.mark.parametrize("condition", ["target.name == 'dev'", "is_incremental()", "var('backfill', false)"])
def test_a_column_passed_to_a_macro_with_a_skipped_branch(make, condition):
    shop = make()
    macro(
        shop,
        "recent",
        "{% macro recent(c) %}{% if " + condition + " %} where {{ c }} > 0 {% endif %}{% endmacro %}",
    )
    child(shop, READ + "{{ recent('spare') }}")
    assert SPARE not in shop.advice().cuts


@pytest.mark.parametrize(
    ("raw", "name", "body"),
    [
        (
            "{% set f %} where spare > 0 {% endset %}"
            + READ
            + "{% if not is_incremental() %}{{ f }}{% endif %}",
            "x",
            "",
        ),
        (READ + "{{ more() }}", "snowflake__more", "{% if is_incremental() %} where spare > 0 {% endif %}"),
        (READ + "{{ more() }}", "more", "{% if flags.FULL_REFRESH %} where spare > 0 {% endif %}"),
        (READ + "where true {% for t in var('skip', []) %} and spare <> '{{ t }}' {% endfor %}", "x", ""),
        (
            "{% set on = [] %}{% set _ = on.append('spare') %}{% set first = on[0] %}"
            + READ
            + "{% if is_incremental() %} where {{ first }} > 0 {% endif %}",
            "x",
            "",
        ),
    ],
    ids=["set-block", "dispatched", "other-condition", "empty-loop", "list"],
)
def test_other_skipped_jinja(make, raw, name, body):
    shop = make()
    macro(shop, "more", "{{ return(adapter.dispatch('more')()) }}")
    macro(shop, name, body)
    child(shop, raw)
    assert SPARE not in shop.advice().cuts


def test_a_branch_that_only_picks_the_table(make):
    shop = make()
    for name in "fct_history", "fct_recent":
        shop.model(name, "select user_id, plan from {stg_users}", key="user_id")
    raw = (
        "select user_id, plan from {% if is_incremental() %} {{ ref('fct_recent') }}"
        " {% else %} {{ ref('fct_history') }} {% endif %}"
    )
    shop.model(
        "fct_all",
        "select user_id, plan from {fct_recent}",
        raw_code=raw,
        config={"materialized": "incremental"},
    )
    shop.entries["fct_all"]["depends_on"]["nodes"].append("model.shop.fct_history")
    shop.ran("select user_id, plan from {fct_all}")
    assert "fct_history.plan" not in shop.advice().cuts


@pytest.mark.parametrize(
    ("macros", "arguments", "compiled"),
    [
        (
            {"test_chk": "select * from {{ model }} where {{ is_active() }}", "is_active": "spare > 0"},
            {},
            "where spare > 0",
        ),
        (
            {
                "test_chk": "{{ adapter.dispatch('test_chk')(model) }}",
                "snowflake__test_chk": "where spare > 0",
            },
            {},
            "where spare > 0",
        ),
        ({}, {"expression": "{{ var('ts') }} > 0"}, "where not (spare > 0)"),
        ({}, {"rules": {"spare": "> 0"}}, "where not (spare > 0)"),
        (
            {"test_chk": "select * from {{ model }} except select * from {{ other }}"},
            {"other": "db.old.u"},
            "except select * from db.old.u",
        ),
    ],
    ids=["helper-macro", "dispatched", "var", "dict-keys", "whole-rows"],
)
def test_what_a_generic_test_reads(make, macros, arguments, compiled):
    shop = make()
    for name, body in macros.items():
        macro(shop, name, body)
    shop.test("chk", "dim_users", **arguments)
    list(shop.manifest["nodes"].values())[-1]["compiled_code"] = (
        f"select * from db.marts.dim_users {compiled}"
    )
    assert SPARE not in shop.advice().cuts


def test_a_singular_test_that_spells_the_table(make):
    shop = make()
    shop.test(
        "t",
        "stg_users",
        sql="select 1 from {{ ref('stg_users') }} join db.marts.dim_users u using (user_id) where spare < 0",
    )
    assert SPARE not in shop.advice().cuts


def test_elementarys_timestamp_column_in_meta(make):
    shop = make()
    shop.entries["dim_users"]["config"]["meta"] = {"elementary": {"timestamp_column": "spare"}}
    shop.test("volume_anomalies", "dim_users")
    assert SPARE not in shop.advice().cuts


def test_a_hook_that_inserts_the_unknown_member_by_position(make):
    shop = make()
    shop.entries["dim_users"]["config"]["post-hook"] = [
        {"sql": "insert into {{ this }} values (-1, 'unknown', null)"}
    ]
    shop.built("dim_users")
    shop.ran(
        "insert into {dim_users} values (-1, 'unknown', null)" + dbt_comment("model.shop.dim_users"),
        by="transformer",
    )
    assert SPARE not in shop.advice().cuts


@pytest.mark.parametrize(
    ("dialect", "materialized", "sql"),
    [
        ("bigquery", "model", "select * from ml.predict(model {thing}, (select email from {dim_users}))"),
        ("bigquery", "table_function", "select email from {thing}(1)"),
        ("snowflake", "function", "select {thing}(email) from {dim_users}"),
    ],
)
def test_a_model_that_is_called_is_not_retired(make, dialect, materialized, sql):
    shop = make(dialect)
    shop.model("thing", "select email from {stg_users}", config={"materialized": materialized})
    shop.ran(sql)
    assert "thing" not in shop.advice().cuts


def test_a_model_that_this_compilation_disabled(make):
    shop = make()
    raw = "{{ config(enabled=var('year_end', false)) }} select spare from {{ ref('dim_users') }}"
    shop.manifest["disabled"] = {
        "model.shop.fct_year": [{"resource_type": "model", "name": "fct_year", "raw_code": raw}]
    }
    assert SPARE not in shop.advice().cuts


def test_what_only_replaced_builds_read_is_cut(make):
    shop = make()
    child(shop, READ)
    shop.built("dim_users")
    shop.built("fct_child", sql="select user_id from {dim_users} where spare > 0", days=range(10, 120))
    shop.built("fct_child", days=10)
    assert shop.advice().cuts == {SPARE}


@pytest.mark.parametrize(
    "hook",
    [
        "grant select on {{ this }} to role reporter",
        "alter view {{ this }} set comment = 'x'",
        "insert into db.ops.audit (model) values ('{{ this }}')",
    ],
)
def test_an_ordinary_hook_keeps_no_model(make, hook):
    shop = make()
    shop.model("fct_idle", "select user_id from {stg_users}", config={"post-hook": [{"sql": hook}]})
    assert shop.advice().cuts == {SPARE, "fct_idle"}


def test_a_macro_that_always_compiles_alike_a_columns_own_test_and_a_model_switched_off_keep_nothing(make):
    shop = make()
    macro(shop, "tidy", "{% if target.type == 'bigquery' %} trim({{ c }}) {% else %} {{ c }} {% endif %}")
    shop.entries["dim_users"]["raw_code"] = (
        "select user_id, email, {{ tidy('spare') }} from {{ ref('stg_users') }}"
    )
    shop.test("is_positive", "dim_users", column_name="spare")
    list(shop.manifest["nodes"].values())[-1]["compiled_code"] = "select * from dim_users where SPARE < 0"
    shop.test("has_type", "dim_users", column_name="email")
    list(shop.manifest["nodes"].values())[-1]["compiled_code"] = "select 'EMAIL' union all select 'SPARE'"
    raw = "{{ config(enabled=false) }} select spare from {{ ref('dim_users') }}"
    shop.manifest["disabled"] = {
        "model.shop.fct_old": [{"resource_type": "model", "name": "fct_old", "raw_code": raw}]
    }
    assert shop.advice().cuts == {SPARE}


@pytest.mark.parametrize("case", ["ran-on-the-last-day", "daily-sql-was-just-edited"])
def test_what_a_monthly_build_reads_is_kept(make, case):
    shop = make()
    child(shop, READ)
    shop.built("dim_users")
    monthly = "select user_id from {dim_users} where spare > 0"
    if case == "ran-on-the-last-day":
        shop.built("fct_child")
        shop.built("fct_child", sql=monthly, days=[0, 30, 60, 90])
    else:
        shop.built("fct_child", sql="select d.user_id from {dim_users} d", days=range(5, 120))
        shop.built("fct_child", days=5)
        shop.built("fct_child", sql=monthly, days=[10, 40, 70, 100])
    assert SPARE not in shop.advice().cuts


@pytest.mark.parametrize(
    "hook",
    [
        "insert into {{ var('audit_table') }} values ('{{ this }}', current_timestamp)",
        "insert into {{ source('ops', 'audit') }} select '{{ this.name }}', current_timestamp",
        "call ops.log_run('{{ this.name }}', '{{ invocation_id }}')",
        "{{ grant_it() }}",
    ],
    ids=["insert-var", "insert-source", "call", "comment"],
)
def test_an_audit_hook_keeps_nothing(make, hook):
    shop = make()
    macro(shop, "grant_it", "{# Call from a post-hook (see README) #} grant select on {{ this }} to role r")
    shop.model("fct_idle", "select user_id from {stg_users}")
    for name in "dim_users", "fct_idle":
        shop.entries[name]["config"]["post-hook"] = [{"sql": hook}]
    assert shop.advice().cuts == {SPARE, "fct_idle"}


@pytest.mark.parametrize(
    "body", ["{{ target.schema }}.clean({{ c }})", "datediff(day, {{ c }}, '{{ run_started_at }}')"]
)
def test_a_macro_without_a_branch_does_not_keep_the_column_that_it_defines(make, body):
    shop = make()
    macro(shop, "m", "{% macro m(c) %}" + body + "{% endmacro %}")
    raw = "select user_id, email, {{ m('spare') }} as spare from {{ ref('stg_users') }}"
    shop.entries["dim_users"]["raw_code"] = raw
    assert SPARE in shop.advice().cuts


def test_a_build_that_was_reverted_months_ago_holds_nothing(make):
    shop = make()
    child(shop, READ)
    shop.built("dim_users")
    shop.built("fct_child")
    shop.built("fct_child", sql="select user_id from {dim_users} where spare > 0", days=[110])
    assert SPARE in shop.advice().cuts


@pytest.mark.parametrize(
    "sql",
    [
        "create or replace transient table db.ci_pr_12.fct_idle clone {fct_idle}",
        "insert into db.ops.audit (model, n) select 'fct_idle', count(*) from {fct_idle}",
    ],
    ids=["dbt-clone-in-ci", "row-count-hook"],
)
def test_dbts_own_statement_does_not_keep_a_dead_model(make, sql):
    shop = make()
    shop.model("fct_idle", "select user_id from {stg_users}")
    shop.built("dim_users")
    shop.built("fct_idle")
    shop.ran(sql + dbt_comment("model.shop.fct_idle"), by="transformer", days=[50])
    assert "fct_idle" in shop.advice().cuts


@pytest.mark.parametrize(
    ("tested", "loaded_at"), [("spare", "email"), ("email", "spare"), ("email", "email")]
)
def test_a_source_that_names_a_model_needs_what_it_checks(make, tested, loaded_at):
    shop = make()
    shop.source("again", "user_id email spare")
    shop.entries["again"].update(schema="marts", identifier="dim_users", loaded_at_field=loaded_at)
    shop.test("not_null", "again", column_name=tested)
    assert (SPARE in shop.advice().cuts) == (tested == loaded_at)
