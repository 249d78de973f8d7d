"""What other compilations of a model read is kept, going by real dbt; and little else is."""

import json

import pytest
from sqlglot import exp, parse_one
from sqlglot.optimizer.pushdown_projections import pushdown_projections
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

from connectors.dbt.artifacts import read_project
from tests.dbt_runner import run_dbt
from tests.kit import needs_shared
from tests.unread_trial import PROJECTS, trial

COLUMNS = ["id", "a", "b", "c", "amount_usd", "amount_eur", "idle"]
TABLES = ("users", "plans", "stg_one", "stg_two")
USERS = "select id from {{ ref('users') }} u "
BOTH = USERS + "join {{ ref('plans') }} p using (id) "
IF = "{% if var('other', false) %}"
MACROS = """
{% macro recent(c) %}{{ return(adapter.dispatch('recent')(c)) }}{% endmacro %}
{% macro default__recent(c) %}{% if var('other', false) %} where idle > 0 {% endif %}{% endmacro %}
{% macro duckdb__recent(c) %}{% if target.name == 'other' %} where {{ c }} > 0 {% endif %}{% endmacro %}
{% macro pick() %}{% if var('other', false) %}{{ return('a') }}{% endif %}{{ return('id') }}{% endmacro %}
{% macro add(items, item) %}{% if var('other', false) %}{% do items.append(item) %}{% endif %}{% endmacro %}
{% macro perhaps() %}{% if var('other', false) %}{{ caller() }}{% endif %}{% endmacro %}
{% macro lookup(name) %}{{ return(ref(name)) }}{% endmacro %}
{% macro countdown(n, c) %}{% if n > 0 %}{{ countdown(n - 1, c) }}{% else %}{{ recent(c) }}{% endif %}
{% endmacro %}
"""
# Each model's source, and all that it may keep besides `id`.
CASES = {
    "branch": (USERS + IF + " where a > 0 -- not idle\n {# nor idle #} {% endif %}", "users.a"),
    "qualified": (BOTH + IF + " where p.a > 0 {% endif %}", "plans.a"),
    "other_cte": (
        "with p as (select id from {{ ref('plans') }}), u as (" + USERS + IF + " where a > 0 {% endif %})"
        " select id from u join p using (id)",
        "users.a",
    ),
    "computed": (
        "with u as (select id, a + b as total from {{ ref('users') }}) select id from u "
        + (IF + " where total > 0 {% endif %}"),
        "users.a users.b",
    ),
    "taken": (
        "select id from {{ ref('users') }} {% if not var('other', false) %}\n where id > 0\n"
        " {% else %} where b > 0 {% endif %}",
        "users.b",
    ),
    "never": (
        USERS + "{% if target.type == 'bigquery' or not execute %} where idle > 0 {% endif %}",
        "",
    ),
    "dispatched": (USERS + "{{ recent('b') }}", "users.b"),
    "recursive": (USERS + "{{ countdown(2, 'b') }}", "users.b"),
    "returned": (USERS + "where {{ pick() }} > 0", "users.a"),
    "inline": (USERS + "where {{ 'a' if var('other', false) else 'id' }} > 0", "users.a"),
    "mutated": (
        "{% set on = ['id'] %}{% do add(on, 'c') %}" + USERS + "where {{ on | join(' + ') }} > 0",
        "users.c",
    ),
    "namespace": (
        "{% set ns = namespace(c='id') %}{% for x in var('listed', []) %}{% set ns.c = 'b' %}{% endfor %}"
        + (USERS + "where {{ ns.c }} > 0"),
        "users.b",
    ),
    "looked_up": (
        "{% set by = {'prod': 'id', 'other': 'c'} %}" + USERS + "where {{ by[target.name] }} > 0",
        "users.c",
    ),
    "looked_up_with_get": (
        "{% set by = {'other': 'c'} %}" + USERS + "where {{ by.get(target.name, 'id') }} > 0",
        "users.c",
    ),
    "handed_on": (USERS + "{% set m = adapter.dispatch('recent') %}{{ m('b') }}", "users.b"),
    "formatted": (
        USERS + "where {{ 'amount_%s' % var('currency', 'usd') }} > 0",
        "users.amount_usd users.amount_eur",
    ),
    "renamed_by_a_list": (
        "select x from (select id, a from {{ ref('users') }}) t (x, y) " + IF + " where y > 0 {% endif %}",
        "users.a",
    ),
    "caller": (USERS + "{% call perhaps() %} where c > 0 {% endcall %}", "users.c"),
    "half_a_name": (
        USERS + "where amount_{{ var('currency', 'usd') }} > 0",
        "users.amount_usd users.amount_eur",
    ),
    "project_variable": (USERS + IF + " where {{ var('watermark') }} > 0 {% endif %}", "users.c"),
    "environment": (USERS + "{% if env_var('NEVER_SET', '') %} where a > 0 {% endif %}", "users.a"),
    "picked": (
        "select id, a from "
        + IF
        + "{{ ref('plans') }}{% else %}{{ ref('users') }}{% endif %} t where t.b > 0",
        "users.a users.b plans.a plans.b",
    ),
    "picked_through_a_star": (
        "with t as (select * from {{ lookup('plans' if var('other', false) else 'users') }}) select a from t",
        "users.a plans.a",
    ),
    "joined": (USERS + IF + " join {{ ref ('plans') }} p using (id) where p.a > 0 {% endif %}", "plans.a"),
    "spelled_out": (
        USERS + IF + " where id in (select c from memory.main.plans) {% endif %}",
        "plans.c users.c",
    ),
    "looped": (
        "{% for n in ['one', 'two'] %}{% if loop.first or var('other', false) %}"
        "{{ 'union all' if not loop.first }} select b from {{ ref('stg_' ~ n) }} {% endif %}{% endfor %}",
        "stg_one.b stg_two.b",
    ),
    "by_prefix": ("select c from {{ ref('stg_' ~ var('which', 'one')) }}", "stg_one.c stg_two.c"),
}
OTHER = "--target other --vars " + json.dumps(
    {"other": True, "listed": [1], "currency": "eur", "which": "two"}, separators=(",", ":")
)


@pytest.fixture(scope="module")
def compilations(tmp_path_factory):
    root = tmp_path_factory.mktemp("jinja")
    sources = dict.fromkeys(TABLES, "select " + ", ".join(f"1 as {column}" for column in COLUMNS))
    sources |= {f"m_{name}": source for name, (source, _) in CASES.items()}
    target = {"type": "duckdb", "path": ":memory:"}
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\nvars: {watermark: c}",
        "profiles.yml": json.dumps(
            {"shop": {"target": "prod", "outputs": {"prod": target, "other": target}}}
        ),
        "macros/all.sql": MACROS,
        **{f"models/{name}.sql": source for name, source in sources.items()},
    }
    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    run_dbt(root, "compile", f"compile --target-path other {OTHER}")
    return read_project(root), read_project(root / "other")


def read_by(sql):
    """By sqlglot's optimizer, which shares no code with the product."""
    schema = {"memory": {"main": {table: dict.fromkeys(COLUMNS, "int") for table in TABLES}}}
    tree = pushdown_projections(qualify(parse_one(sql, "duckdb"), schema=schema, dialect="duckdb"))
    return {
        f"{source.name}.{column.name}"
        for scope in traverse_scope(tree)
        for column in scope.columns
        if isinstance(source := scope.sources.get(column.table), exp.Table)
    }


def kept_by(project, id):
    return {
        f"{project.nodes[reference.node].name}.{column}"
        for reference in project.references
        if reference.owner == id and reference.node != id
        for column in COLUMNS
        if reference.is_total or column in reference.text.split()
    }


@pytest.mark.parametrize("case", CASES)
def test_a_model_keeps_what_another_compilation_reads_and_little_else(compilations, case):
    id = f"model.shop.m_{case}"
    project, other = compilations
    kept = kept_by(project, id) | read_by(project.nodes[id].compiled_sql)
    assert read_by(other.nodes[id].compiled_sql) <= kept
    assert {column for column in kept if not column.endswith(".id")} <= set(CASES[case][1].split())


def test_only_a_ref_that_cannot_be_worked_out_is_unknown(compilations):
    [unknown] = compilations[0].unknown_refs
    assert (unknown.owner, unknown.candidates) == ("model.shop.m_by_prefix", ("model.shop.stg_two",))


def project_with(make, raw, **fields):
    shop = make()
    shop.model("dim_plans", "select user_id, plan from {stg_users}")
    shop.model("fct_child", "select user_id from {dim_users}", raw_code=raw, **fields)
    shop.ran("select user_id from {fct_child}", by="ana")
    return shop


READ = "select user_id from {{ ref('dim_users') }} "


@pytest.mark.parametrize(
    "jinja",
    [
        "{% if spare %}",
        "{% if x %}{{ " + "(" * 5000 + "spare" + ")" * 5000 + " }}{% endif %}",
        "{% set a = x ~ 'spare' %}" + "{% set a = a ~ a %}" * 60 + "{{ a }}",
        "{% for a in x %}" * 30 + "spare" + "{% endfor %}" * 30,
    ],
    ids=["unclosed", "deep", "doubling", "loops"],
)
def test_jinja_that_cannot_be_followed_is_a_doubt(make, jinja):
    shop = project_with(make, READ + jinja)
    assert read_project(shop.write_project()).nodes["model.shop.fct_child"].lacks_source
    assert "dim_users.spare" not in shop.advice().cuts


@pytest.mark.parametrize(
    "jinja",
    [
        "{% set a = ['spare'] %}{% do a.append(a) %}",
        "{% set a = var('x', 'spare') %}" + "{% set a = a | f(a) %}" * 60,
    ],
    ids=["cycle", "doubling"],
)
def test_a_value_that_repeats_its_own_parts_is_followed(make, jinja):
    shop = project_with(make, READ + jinja + "{% if is_incremental() %} where {{ a }} {% endif %}")
    assert not read_project(shop.write_project()).nodes["model.shop.fct_child"].lacks_source
    assert "dim_users.spare" not in shop.advice().cuts


@pytest.mark.parametrize(("taken", "is_cut"), [("max(user_id)", True), ("max(plan)", False)])
def test_a_watermark_in_a_branch_that_leaves_a_bracket_open(make, taken, is_cut):
    shop, rest = make(), "select user_id, plan from {stg_users}) select * from final"
    raw = (
        f"{{% if is_incremental() %}} with latest as (select {taken} from {{{{ this }}}}), final as ("
        "{% else %} with final as ({% endif %}" + rest.replace("{stg_users}", "{{ ref('stg_users') }}")
    )
    shop.model("fct_child", f" with final as ({rest}", raw_code=raw)
    shop.ran("select user_id from {fct_child}", by="ana")
    assert ("fct_child.plan" in shop.advice().cuts) == is_cut


@pytest.mark.parametrize(
    ("raw", "fields"),
    [
        (READ + "{% set r = adapter.get_relation(this.database, 'marts', 'dim_plans') %}", {}),
        (READ + "{{ from_a_package('dim_plans') }}", {}),
        (READ + "{% if flags.FULL_REFRESH %} join identifier('db.marts.dim_plans') {% endif %}", {}),
        (READ + "{% if var('x', 0) %} join {{ ref(var('t', 'dim_plans')) }} {% endif %}", {}),
        (READ, {"config": {"post-hook": [{"sql": "call refresh('db.marts.dim_plans')"}]}}),
        ("{{ config(post_hook='analyze marts.dim_plans' if target.name == 'x' else []) }}" + READ, {}),
        ("def model(dbt, session): return session.table('marts.dim_plans')", {"language": "python"}),
    ],
    ids=["get-relation", "macro-argument", "string", "default", "hook", "other-targets-hook", "python"],
)
def test_a_model_that_is_spelled_with_nothing_to_explain_it_stays(make, raw, fields):
    assert "dim_plans" not in project_with(make, raw, **fields).advice().cuts


@pytest.mark.parametrize(
    "raw",
    [
        READ + "{# {{ ref('dim_plans') }} #}{% if is_incremental() %} -- as in dim_plans\n{% endif %}",
        READ + "{% if is_incremental() %} where email <> 'dim_plans' {% endif %}",
        READ + "{% if target.type == 'bigquery' %} join {{ ref('dim_plans') }} {% endif %}",
        READ + "{% do log('not dim_plans') %}",
    ],
    ids=["comment", "compared", "other-warehouse", "logged"],
)
def test_a_mention_that_is_explained_keeps_nothing(make, raw):
    assert {"dim_plans", "dim_users.spare"} <= project_with(make, raw).advice().cuts


@pytest.mark.parametrize(
    ("branch", "is_kept"),
    [
        ("where hash(*) > 0", True),
        ("where hash(u.*) > 0", True),
        ("where to_json(u) is not null", True),
        ("natural join {{ this }}", True),
        ("where array_construct(email, *) is null", True),
        ("pivot (count(email) for user_id in (1))", True),
        ("where email in (select c from {{ ref('dim_users') }} as t (a, b, c))", True),
        ("where 0 < (select count(*) from {{ this }})", False),
    ],
)
def test_a_branch_that_takes_in_whole_rows_keeps_every_column(make, branch, is_kept):
    shop = project_with(make, READ + "u {% if is_incremental() %} " + branch + " {% endif %}")
    assert ("dim_users.spare" not in shop.advice().cuts) == is_kept


@pytest.mark.parametrize(("items", "is_kept"), [(", *", True), (", 2 * 3 as six", False)])
def test_a_star_in_a_branch_passes_every_column_on(make, items, is_kept):
    raw = READ.replace("user_id", "user_id {% if var('wide', false) %}" + items + "{% endif %}")
    assert ("dim_users.spare" not in project_with(make, raw).advice().cuts) == is_kept


@pytest.mark.parametrize(
    ("column", "is_kept"),
    [("config.get('meta').since", True), ("model.meta.since", True), ("'email'", False)],
)
def test_a_branch_may_take_its_column_from_the_models_settings(make, column, is_kept):
    raw = READ + "{% if is_incremental() %} where {{ " + column + " }} > 0 {% endif %}"
    shop = project_with(make, raw, config={"meta": {"since": "spare"}})
    assert ("dim_users.spare" not in shop.advice().cuts) == is_kept


@pytest.mark.parametrize(("name", "is_sure"), [("run_query('show tables')[0][1]", True), ("var('t')", False)])
def test_a_ref_to_what_the_warehouse_returns_can_only_be_a_parent(make, name, is_sure):
    raw = READ + "{% if is_incremental() %} join {{ ref(" + name + ") }} using (email) {% endif %}"
    assert ("dim_plans" in project_with(make, raw).advice().sure_cuts) == is_sure


@pytest.mark.parametrize(
    ("items", "is_kept"),
    [("top 9 *", True), ("distinct on (email) *", True), ("user_id, t", True), ("user_id", False)],
)
def test_a_word_in_a_branch_reaches_a_table_only_through_a_cte_that_may_pass_it_on(make, items, is_kept):
    raw = f"with u as (select {items} from {{{{ ref('dim_users') }}}} t) select user_id from u "
    raw += "{% if is_incremental() %} where spare > 0 {% endif %}"
    assert ("dim_users.spare" not in project_with(make, raw).advice().cuts) == is_kept


@pytest.mark.parametrize(("raw", "is_kept"), [(READ, True), (READ + "{{ '' if var('feeds') }}", False)])
def test_a_variable_that_spells_a_model_keeps_it_unless_its_use_explains_it(make, raw, is_kept):
    shop = project_with(make, raw)
    target = shop.write_project()
    (shop.folder / "dbt_project.yml").write_text("name: shop\nvars: {shop: {feeds: [marts.dim_plans]}}")
    assert any(each.node == "model.shop.dim_plans" for each in read_project(target).references) == is_kept


@needs_shared
@pytest.mark.parametrize("name", ["fivetran_jira", "fivetran_salesforce", "fivetran_zendesk"])
def test_most_unread_columns_of_a_real_project_are_found(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    outcome = trial(PROJECTS / name, tmp_path)
    assert len(outcome.found) >= 0.6 * len(outcome.unread)
    assert outcome.cuts.isdisjoint(outcome.read)


SETTINGS = (
    "{% macro settings() %}{% set all = [] %}{% for a in "
    + str(list(range(600)))
    + " %}{% set b = a ~ 'x' %}{% endfor %}{% do all.append('plan') %}{{ return(all) }}{% endmacro %}"
)


@pytest.mark.parametrize("first", ["", "{% do settings().append('spare') %}"])
def test_a_costly_macro_gives_each_model_the_same_whatever_another_did_to_its_result(make, first):
    shop = make()
    shop.manifest["macros"]["macro.shop.settings"] = {"name": "settings", "macro_sql": SETTINGS}
    shop.model("dim_users", "select user_id, email, plan, spare from {stg_users}", key="user_id")
    branch = "{% if is_incremental() %} where {{ settings() | join(' and ') }} {% endif %}"
    for name, table, start in (("fct_a", "stg_users", first), ("fct_b", "dim_users", "")):
        sql = f"select email from {{{table}}}"
        shop.model(name, sql, raw_code=start + shop.jinja(sql) + branch)
        shop.ran(f"select email from {{{name}}}", days=9)
    assert shop.advice().cuts == {"dim_users.spare"}
