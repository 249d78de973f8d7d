"""`check` on what real dbt compiles, for production and for a CI target."""

from tests.dbt_runner import run_dbt
from tests.kit import advisor

FILES = {
    "profiles.yml": """
shop:
  target: prod
  outputs:
    prod: {type: duckdb, path: db.duckdb, schema: main}
    ci: {type: duckdb, path: ci.duckdb, schema: pr_7}
""",
    "dbt_project.yml": """
name: shop
profile: shop
models:
  shop:
    +schema: "{{ 'marts' if target.name == 'prod' else 'all' }}"
    fct_audit: {+enabled: "{{ target.name == 'prod' }}"}
""",
    "macros/alias.sql": """
{% macro generate_alias_name(alias=none, node=none) -%}
{{ '' if target.name == 'prod' else 'ci__' }}{{ alias or node.name }}
{%- endmacro %}
""",
    "models/stg_users.sql": "select 1 as user_id, 'a' as email, 2 as seats, true as is_test",
    "models/int_users.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('stg_users') }}",
    "models/fct_audit.sql": "select user_id, is_test from {{ ref('stg_users') }}",
    "models/dim_users.sql": """
{{ config(schema='gold' if target.name == 'prod' else 'all') }}
select user_id, email, seats from {{ ref('int_users') }} {% if target.name == 'ci' %} limit 5 {% endif %}
""",
    "models/schema.yml": "models: [{name: dim_users, columns: [{name: seats, data_tests: [not_null]}]}]",
}


def test_a_ci_target_changes_nothing_and_hides_no_break(shop):
    folder = shop.folder
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    run_dbt(folder, "run", "docs generate --target-path production", "compile --target ci")
    shop.ran("select email, sum(seats) from db.main_gold.dim_users group by 1", days=3)
    shop.ran("select user_id from db.main_marts.fct_audit", days=3)
    assert (
        advisor("digest", "--dbt", "production", "--log", shop.write_log(), "--out", "usage.digest").status
        == 0
    )

    def check():
        return advisor("check", "--base", "production", "--digest", "usage.digest", "--format", "json").json

    unchanged = check()
    assert unchanged["removals"] + unchanged["cannot_tell"] + unchanged["may_change"] == []

    (folder / "models/stg_users.sql").write_text("select 1 as user_id, 'a' as address, 'two' as seats")
    run_dbt(folder, "compile --target ci")
    assert {each["id"]: each["dependents"][-1] for each in check()["removals"]} == {
        "removed-column:int_users.email": "the model `dim_users`",
        "removed-column:stg_users.is_test": "the model `fct_audit`",
        "changed-type:dim_users.seats": "ed",
    }
