"""What differs only by target is no change, unless the setting or the macro behind it changed."""

import pytest

MOVED = ["removed-model:dim_users"]
BY_TARGET = "{{ 'marts' if target.name == 'prod' else 'ci' }}"


def macro(pr, name, sql):
    pr.shop.manifest["macros"][f"macro.shop.{name}"] = {
        "name": name,
        "package_name": "shop",
        "macro_sql": f"{{% macro {name}() %}}{sql}{{% endmacro %}}",
    }


@pytest.mark.parametrize(
    ("setting", "failures"), [(BY_TARGET, []), (BY_TARGET.replace("marts", "gold"), MOVED)]
)
def test_a_schema_that_the_project_sets(pr, setting, failures):
    entry = pr.shop.entries["dim_users"]
    entry |= {"config": {"schema": "marts"}, "unrendered_config": {"schema": BY_TARGET}}
    pr.deploy()
    entry |= {"schema": "ci", "config": {"schema": "ci"}, "unrendered_config": {"schema": setting}}
    assert pr.failures() == failures


@pytest.mark.parametrize(("schema", "failures"), [("marts", []), ("gold", MOVED)])
def test_a_schema_that_the_model_sets_which_dbt_keeps_only_rendered(pr, schema, failures):
    def compile(production, rendered):
        source = (
            f"{{% set s = '{production}' if target.name == 'prod' else 'ci' %}}{{{{ config(schema=s) }}}}"
        )
        settings = {"config": {"schema": rendered}, "unrendered_config": {"schema": rendered}}
        pr.shop.entries["dim_users"] |= {
            "raw_code": f"{source} -- {rendered}",
            "schema": rendered,
            **settings,
        }

    compile("marts", "marts")
    pr.deploy()
    compile(schema, "ci")
    assert pr.failures() == failures


@pytest.mark.parametrize(
    ("part", "key"), [("schema", "schema"), ("alias", "alias"), ("database", "database")]
)
def test_a_naming_macro(pr, part, key):
    macro(pr, f"generate_{part}_name", "{{ target.name }}")
    pr.deploy().shop.entries["dim_users"][key] = "ci"
    assert pr.failures() == []
    macro(pr, f"generate_{part}_name", "x_{{ target.name }}")
    assert pr.failures() == MOVED


@pytest.mark.parametrize(("after", "failures"), [("{{ target.name == 'prod' }}", []), (False, MOVED)])
def test_a_model_that_is_disabled(pr, after, failures):
    pr.shop.entries["dim_users"]["unrendered_config"] = {"enabled": "{{ target.name == 'prod' }}"}
    entry = pr.deploy().shop.manifest["nodes"].pop("model.shop.dim_users")
    pr.shop.manifest["disabled"] = {entry["unique_id"]: [entry | {"unrendered_config": {"enabled": after}}]}
    assert pr.failures() == failures
    pr.edit("stg_users", "select id as user_id, spare from {users}")
    assert ("removed-column:stg_users.email" in pr.failures()) == (not failures)


def test_an_unedited_model_that_compiles_otherwise(pr):
    entry = pr.shop.entries["dim_users"]
    entry |= {"raw_code": "{{ pick() }}", "depends_on": entry["depends_on"] | {"macros": ["macro.shop.pick"]}}
    macro(pr, "pick", "{% if target.name == 'prod' %} a {% endif %}")
    pr.deploy()
    entry["compiled_code"] += " limit 10"
    assert pr.notes() == []
    entry["compiled_code"] = pr.shop.sql("select user_id from {stg_users}")
    assert pr.notes() == ["compiled-otherwise:dim_users"]
    macro(pr, "pick", "{% if target.name == 'prod' %} b {% endif %}")
    assert pr.failures() == ["removed-column:dim_users.email"]


def test_a_variable_that_takes_a_column_away(pr):
    pr.shop.entries["dim_users"]["raw_code"] = "select {{ var('columns') }} from {{ ref('stg_users') }}"
    pr.deploy().shop.entries["dim_users"]["compiled_code"] = pr.shop.sql("select user_id from {stg_users}")
    assert pr.failures() == ["removed-column:dim_users.email"]


def test_a_requoted_table(pr):
    pr.shop.entries["dim_users"]["relation_name"] = "db.marts.dim_users"
    pr.deploy().shop.entries["dim_users"]["relation_name"] = 'db.marts."DIM_USERS"'
    assert pr.failures() == []
    pr.shop.entries["dim_users"]["relation_name"] = 'db.marts."dim_users"'
    assert pr.failures() == MOVED


def test_a_renamed_model_says_to_what(pr):
    entry = pr.deploy().shop.manifest["nodes"].pop("model.shop.dim_users")
    pr.shop.model("dim_people", entry["raw_code"])
    assert pr.result().removals[0].title == "`dim_users` was renamed to `dim_people`"


def test_a_new_version_that_takes_over_the_table(pr):
    nodes = pr.deploy().shop.manifest["nodes"]
    entry = nodes.pop("model.shop.dim_users")
    narrower = {"raw_code": "select 1", "compiled_code": pr.shop.sql("select user_id from {stg_users}")}
    nodes["model.shop.dim_users.v1"] = entry | {"version": 1, "alias": "dim_users_v1"}
    nodes["model.shop.dim_users.v2"] = entry | {"version": 2, **narrower}
    assert pr.failures() == ["removed-column:dim_users.email"]


def test_a_base_for_another_target_cannot_tell_of_a_change(pr):
    pr.shop.entries["dim_users"]["schema"] = "dbt_ana"
    assert pr.deploy().failures() == []
    pr.edit("dim_users", "select user_id from {stg_users}")
    (change,) = pr.result().cannot_tell
    assert (change.id, "--base" in change.remedy) == ("other-target:dim_users", True)


def test_an_edit_of_productions_own_branch_is_named(pr):
    entry = pr.shop.entries["dim_users"]
    entry["raw_code"] += " {% if target.name == 'prod' %} limit 1 {% endif %}"
    pr.deploy()
    entry["raw_code"] = entry["raw_code"].replace("limit 1", "limit 2")
    assert pr.notes() == ["changed-sql:dim_users"]


def test_children_follow_a_model_that_moves_unless_they_spell_its_table(pr):
    pr.shop.model("fct_plans", "select plan from {stg_users}")
    pr.shop.entries["fct_plans"]["raw_code"] += " {{ env_var('X') }}"
    pr.shop.model("fct_spelled", "select plan from db.staging.stg_users")
    pr.deploy().shop.entries["stg_users"] |= {"alias": "people", "config": {"alias": "people"}}
    for name in ("fct_plans", "dim_users"):
        entry = pr.shop.entries[name]
        entry["compiled_code"] = entry["compiled_code"].replace("stg_users", "people")
    (change,) = pr.result().removals
    assert (change.id, change.dependents) == ("removed-model:stg_users", ["the model `fct_spelled`"])


@pytest.mark.parametrize(
    ("source", "failures"),
    [
        ("user_id {% if target.name == 'ci' %}, email {% endif %}, spare", ["unchecked-model:dim_users"]),
        ("user_id, email {% if target.name == 'ci' %}, spare {% endif %}", []),
        ("user_id, {% if target.name == 'ci' %} email {% else %} '' as email {% endif %}, spare", []),
    ],
)
def test_a_used_column_that_production_may_not_get(pr, source, failures):
    pr.deploy().shop.entries["dim_users"]["raw_code"] = f"select {source} from {{{{ ref('stg_users') }}}}"
    assert pr.failures() == failures


def test_a_model_that_production_may_not_get(pr):
    entry = pr.deploy().shop.entries["dim_users"]
    entry["raw_code"] = "{{ config(enabled=target.name == 'ci') }}" + entry["raw_code"]
    assert pr.failures() == ["unchecked-model:dim_users"]
