"""`advisor deprecate`, and what `weekly` then says."""

import json

import pytest
import yaml

from tests.dbt_runner import run_dbt
from tests.follow.conftest import day
from tests.kit import Advice, advisor, dbt_comment
from usage_advisor import api

RETIRE, PRUNE = "retire-model:rpt_old", "prune-columns:dim_users"
WARNING = "Deprecated. To be removed on 2026-08-04."
DATES = {"deprecated_on": "2026-06-30", "remove_on": "2026-08-04"}
SCHEMA = """\
version: 2

models:
  # Ours.
  - name: dim_users
    columns:
      - name: spare  # why?
        description: Left over.

      - name: email
"""


def test_it_marks_and_keeps_the_rest_as_it_is(team):
    team.write_yaml(SCHEMA.replace("\n", "\r\n"))
    preview = team.command("deprecate", RETIRE, PRUNE, "--diff")
    assert preview.out.startswith("--- a/models") and "Deprecated" not in team.yaml.read_text()
    assert "all of `db.marts.rpt_old`, on" in team.command("deprecate", RETIRE, PRUNE).out
    marked = team.yaml.read_bytes()
    assert marked.decode().replace("'", '"').split("\r\n")[3:] == [
        "  # Ours.",
        "  - name: dim_users",
        "    columns:",
        "      - name: spare  # why?",
        f"        description: {WARNING} Left over.",
        "        config:",
        "          meta:",
        "            advisor:",
        '              deprecated_on: "2026-06-30"',
        '              remove_on: "2026-08-04"',
        "",
        "      - name: email",
        "  - name: rpt_old",
        "    deprecation_date: 2026-08-04",
        "    config:",
        "      meta:",
        "        advisor:",
        '          deprecated_on: "2026-06-30"',
        "",
    ]
    assert "already" in team.command("deprecate", RETIRE, PRUNE, ago=-3).err
    assert team.yaml.read_bytes() == marked
    team.command("deprecate", RETIRE, PRUNE, "--on", "2026-09-01")
    assert team.yaml.read_bytes() == marked.replace(b"2026-08-04", b"2026-09-01")


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("name: spare", ""),
        ("{name: spare, description: Old, config: {}}", " Old"),
        ("{name: spare, config: {meta: {advisor: {keep: false}}}}", ""),
        ("name: SPARE\n        description:\n        config:", ""),
        ("name: spare\n        description: ''\n        meta:\n          pii: false", ""),
        ("name: spare\n        description: '{{ doc(\"x\") }}'", ' {{ doc("x") }}'),
        ("name: spare\n        description: |  # note\n          A\n          B", " A\nB"),
        ("name: spare\n        description: >-\n          A\n          B", " A B"),
        ("name: spare\n        description: *shared", " Shared"),
    ],
)
def test_any_style_of_entry_is_marked(team, column, text):
    head = "models:\n  - name: dim_users\n    description: &shared Shared\n    columns:\n      - "
    team.write_yaml(head + column + "\n")
    assert team.command("deprecate", PRUNE).status == 0
    (model,) = yaml.safe_load(team.yaml.read_text())["models"]
    (marked,) = model["columns"]
    assert marked["description"].strip() == WARNING + text and model["description"] == "Shared"
    assert DATES.items() <= marked.get("config", marked)["meta"]["advisor"].items()


def test_it_is_all_or_nothing(team):
    shared = "      - {name: spare, meta: &m {a: 1}}\n      - {name: email, meta: *m}\n"
    team.write_yaml(before := "models:\n  - name: dim_users\n    columns:\n" + shared)
    refused = team.command("deprecate", RETIRE, PRUNE)
    assert refused.status == 2 and "anchors" in refused.err and team.yaml.read_text() == before


def test_what_cannot_be_deprecated_is_refused(team):
    team.ran("select plan, account_id from {stg_users}")
    (other, *_) = [r["id"] for r in team.advice()["recommendations"] if r["category"] == "promote"]
    assert "nothing to deprecate" in team.command("deprecate", other).err
    assert f"Did you mean `{RETIRE}`" in team.command("deprecate", RETIRE + "s").err
    assert "no time to object" in team.command("deprecate", RETIRE, "--on", day(0)).err
    assert not list(team.folder.rglob("models/**/*.yml"))


def test_it_takes_a_provisional_group(team):
    for name in ("rpt_a", "rpt_b"):
        team.model(name, "select plan from {rpt_old}")
    advice = team.command("recommend", "--format", "json", ago=110).json
    assert Advice(advice).of(RETIRE)["is_provisional"]
    team.command("deprecate", advice["groups"][0]["id"], ago=110)
    assert "".join(path.read_text() for path in team.folder.rglob("*.yml")).count("deprecation_date") == 3


def test_the_notice_goes_to_those_who_peeked_and_to_monitors_that_will_fail(team):
    team.configure('[actors.kinds]\n"watch*" = "monitor"\n')
    team.ran("select * from {dim_users} limit 10", by="pia", days=[12])
    team.ran("select count(spare) from {dim_users}", by="watchdog")
    team.ran("select count(email) from {dim_users}", by="watchman")
    told = team.command("deprecate", PRUNE).err
    assert "pia, who last looked at `dim_users`" in told and "watchdog, who monitors `spare` of" in told
    assert "watchman" not in told and "ana" not in told


def marked(team, since=40, due=5):
    dates = {"deprecated_on": str(day(since)), "remove_on": str(day(due))}
    team.entries["rpt_old"] |= {"deprecation_date": f"{day(due)}T00:00:00-08:00", "meta": {"advisor": dates}}
    team.entries["dim_users"]["columns"] = {"spare": {"config": {"meta": {"advisor": dates}}}}


def states(team, ago=0):
    return {each.model: each.state for each in team.week(ago).deprecations}


def test_it_waits_and_is_then_ready(team):
    marked(team)
    assert states(team, 6) == {"rpt_old": "waiting", "dim_users": "waiting"}
    assert states(team, 0) == {"rpt_old": "ready", "dim_users": "ready"}


def test_a_read_since_is_named_and_a_peek_is_none(team):
    marked(team)
    team.ran("select plan from {rpt_old}", by="zoe", days=[20])
    team.ran("select * from {dim_users} limit 10", by="pia", days=[12])
    found = {each.model: (each.state, each.readers) for each in team.week(0).deprecations}
    assert found == {"rpt_old": ("read", ["zoe"]), "dim_users": ("ready", [])}


def test_it_is_not_ready_if_the_cut_is_held_or_the_log_has_a_gap(team):
    marked(team)
    team.entries["rpt_old"]["access"] = "public"
    assert states(team) == {"rpt_old": "blocked", "dim_users": "ready"}
    team.rows = [row for row in team.rows if not str(day(30)) < row["START_TIME"] < str(day(20))]
    assert states(team)["dim_users"] == "blocked"


def test_a_date_that_was_set_by_hand_is_followed_too(team):
    team.entries["rpt_old"]["deprecation_date"] = f"{day(3)}T00:00:00Z"
    assert states(team) == {"rpt_old": "ready"}


def test_the_comments_that_dbt_persists_keep_nothing(team):
    marked(team)
    mark = dbt_comment("model.shop.dim_users")
    for sql in (
        "comment on column {dim_users}.spare is 'Deprecated.'",
        'alter table {dim_users} alter "SPARE" comment $$Deprecated.$$',
    ):
        team.ran(sql + mark, by="transformer", days=40)
    assert states(team)["dim_users"] == "ready"


PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\n"
    "models: {+materialized: table, +persist_docs: {columns: true}}",
    "profiles.yml": "shop: {target: prod, outputs: {prod: {type: duckdb, path: db.duckdb, schema: marts,"
    " config_options: {autoinstall_known_extensions: false}}}}",
    "models/dim_users.sql": "select 1 as user_id, 'a' as email, 2 as spare, 3 as bare",
    "models/old/rpt_old.sql": "select user_id from {{ ref('dim_users') }}",
    "models/fct_sales_v1.sql": "select 1 as amount",
    "models/fct_sales_v2.sql": "select 1 as amount, 2 as tax",
    "models/schema.yml": """\
version: 2
models:
  - name: dim_users
    columns:
      - name: spare
        description: "Left over."
        meta: {unit: none}
  - name: fct_sales
    latest_version: 2
    columns:
      - name: tax
        description: The tax.
    versions:
      - v: 1
      - v: 2
""",
}


def test_real_dbt_builds_the_marks_and_the_cut_then_follows(team):
    for path, text in PROJECT.items():
        (team.folder / path).parent.mkdir(exist_ok=True, parents=True)
        (team.folder / path).write_text(text)
    team.ran("select amount from db.marts.fct_sales_v2")
    options = "--log", team.write_log(), "--dialect", "duckdb"
    run_dbt(team.folder, "run", "docs generate")
    cuts = [RETIRE, PRUNE, "retire-model:fct_sales_v1", "prune-columns:fct_sales_v2"]

    def as_of_the_log():
        path = team.folder / "target/manifest.json"
        manifest = json.loads(path.read_text())
        manifest["metadata"]["generated_at"] = f"{day(0)}T01:00:00Z"
        path.write_text(json.dumps(manifest))
        return manifest["nodes"]

    as_of_the_log()
    done = advisor("deprecate", *cuts, *options, "--as-of", day(40))
    assert done.status == 0, done.err
    run_dbt(team.folder, "build", "docs generate")
    nodes = as_of_the_log()
    assert nodes["model.shop.fct_sales.v2"]["deprecation_date"] is None
    assert nodes["model.shop.fct_sales.v2"]["columns"]["tax"]["description"].endswith(". The tax.")
    report = api.report(log=options[1], dialect="duckdb")
    assert {each.id: each.state for each in report.deprecations} == dict.fromkeys(cuts, "ready")
    assert advisor("apply", RETIRE, PRUNE, *options).status == 0
    run_dbt(team.folder, "build")


VIEW = """\
view: users {
  sql_table_name: db.marts.dim_users ;;
  dimension: email { sql: ${TABLE}.email ;; }
  dimension: spare {
    sql: ${TABLE}.spare ;;
  }
}
"""


def test_it_hides_the_bi_field_which_keeps_nothing(team):
    (view := team.folder / "looker/users.view.lkml").parent.mkdir()
    view.write_text(VIEW)
    team.configure('[[bi]]\ntool = "looker"\npath = "looker"\n')
    for _ in range(2):
        assert team.command("deprecate", PRUNE).status == 0
        before, spare = view.read_text().split("dimension: spare")
        assert spare.count("hidden: yes") == 1 and "hidden" not in before
    assert "dim_users.spare" in team.advice().cuts
