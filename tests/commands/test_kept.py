"""A kept answer always equals a fresh one."""

import os
import pickle
from datetime import timedelta
from pathlib import Path
from random import Random

import pytest

from reports import html
from tests.kit import LAST_DAY, Shop, advisor, with_users
from usage_advisor import api, kept, pickles, pipeline
from usage_advisor.advice import findings
from usage_advisor.answers import Analysis
from usage_advisor.assistant import questions
from usage_advisor.options import Options
from usage_advisor.rewrite import rewrite
from usage_advisor.weekly.round import compared

SETTINGS = """scan = ["app"]
other_projects = ["finance"]
bi = [{tool = "lightdash"}]
actors.names = "names.csv"
"""
LOOKER = """\n-- Looker Query Context '{"user_id":7}'"""


def write(shop, name, text):
    (shop.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (shop.folder / name).write_text(text)


def finance(shop, column):
    other = Shop(shop.folder / "finance")
    other.manifest["metadata"]["project_name"] = "finance"
    other.model("stg_fees", f"select {column} from db.marts.fct_wide", folder="fees", package_name="finance")
    other.write_project()


def the_store(shop, column):
    shop.ran(f"select {column} from {{fct_wide}}", by="flo", days=1)
    advisor("import", shop.write_log())


def the_manifest(shop, column):
    shop.entries["fct_wide"].setdefault("columns", {})[column] = {"meta": {"advisor": {"keep": True}}}
    shop.write_project()


def dbts_catalog(shop, column):
    shop.listed("fct_idle", "plan", size=2**40 * int(column[1:]))
    shop.write_project()


def a_models_file(shop, column):
    write(
        shop,
        "models/marts/fct_branch.sql",
        f"select c0 from {{{{ ref('fct_wide') }}}} {{% if var('x') %}} where {column} {{% endif %}}",
    )


def a_linked_folder(shop, column):
    write(shop, f"library/{column}.py", f"select {column} from fct_wide")
    if not (link := shop.folder / "app/library").exists():
        link.symlink_to("../library")
        (link / "loop").symlink_to("../app")


def a_lightdash_chart(shop, column):
    chart = f"slug: {column}\nname: {column}\ntableName: fct_wide\n"
    write(shop, f"lightdash/charts/{column}.yml", f"{chart}metricQuery:\n  dimensions: [fct_wide_{column}]")


def the_settings(shop, column):
    shop.configure(f"{SETTINGS}[thresholds]\ncoverage_target = 0.{column[1:]}")


def the_names(shop, column):
    write(shop, "names.csv", f"tool,id,name\nlooker,7,{column}")


CHANGES = [
    a_linked_folder,
    a_lightdash_chart,
    the_store,
    the_manifest,
    dbts_catalog,
    a_models_file,
    finance,
    lambda shop, column: write(shop, f"app/{column}.py", f"select {column} from fct_wide"),
    lambda shop, column: shop.write_objects(("db.team.v", "VIEW", f"select {column} from {{fct_wide}}")),
    the_settings,
    the_names,
    lambda shop, column: write(shop, "CODEOWNERS", f"* @{column}"),
    lambda shop, column: advisor("dismiss", "prune-columns:dim_users", "--reason", column),
]


@pytest.fixture
def shop(shop):
    with_users(shop).model(
        "fct_wide", f"select {', '.join(f'plan as c{n}' for n in range(20))} from {{stg_users}}"
    )
    shop.model("fct_idle", "select plan from {stg_users}")
    shop.model("fct_branch", "select c0 from {fct_wide}", raw_code="--placeholder--")
    shop.ran("select c0 from {fct_branch}")
    shop.ran("select plan from {stg_users}" + LOOKER, by=("looker", "ana", "bo"))
    shop.configure(SETTINGS)
    write(shop, "app/empty.py", "")
    write(shop, "names.csv", "tool,id,name\n")
    shop.write_objects(("db.team.v", "BASE TABLE", ""))
    for change in (a_models_file, finance, the_manifest, the_store, a_linked_folder):
        change(shop, "c0")
    return shop


CATALOG = ("--catalog", "objects.csv")


def ask():
    questions = (["recommend"], ["usage", "fct_wide"], ["usage", "--reader", "flo"])
    printed = [advisor(*question, *CATALOG, "--format", "json").json for question in questions]
    return [*printed, compared(Analysis(Options.of({"catalog": "objects.csv"})))]


def fresh_answer(kept, question, make, shared=()):
    return make()


def kept_files(folder):
    return list(folder.glob(".advisor/usage-answers/[0-9a-f]*"))


@pytest.fixture
def steps(monkeypatch):
    """The costly ones that have run."""
    names = []

    def watch(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: names.append(name) or real(*given))

    watch(pipeline, "run")
    watch(findings, "run_rules")
    watch(pipeline, "summarise")
    return names


def test_whichever_input_changes(shop, steps, monkeypatch):
    before = ask()
    for number, change in enumerate(Random(0).sample(CHANGES, len(CHANGES)), 1):
        change(shop, f"c{number}")
        steps.clear()
        fresh = ask()
        sums_again = change in (the_store, the_settings, the_names)
        expected = ["run", "summarise", "run_rules"] if sums_again else ["run", "run_rules"]
        assert (fresh != before, steps) == (True, expected), number
        assert (ask(), steps) == (fresh, expected), "it was not kept"
        before = fresh
    monkeypatch.setattr(kept.Kept, "answer", fresh_answer)
    assert Analysis(Options.of({"catalog": "objects.csv"})).advice().model_dump(mode="json") == before[0]


def test_edits_and_the_page_are_the_same_from_kept_findings(tmp_path, monkeypatch, steps):
    monkeypatch.chdir(api.demo(tmp_path / "demo").project)
    advice = api.recommend()
    ids = {item.rule: item.id for item in advice.recommendations if item.has_edit}.values()

    def answers(analysis):
        applied = [analysis.apply(id, write=False, force=True) for id in ids]
        return applied, list(rewrite(analysis, [], None)), html.render(compared(analysis))

    steps.clear()
    known = questions.Known(Analysis(Options.of({})))
    assert questions.who_reads(known, "dim_users").asks
    assert questions.advice(known).items
    assert steps == []
    from_kept = answers(api.analyze())
    assert (steps, len(ids) > 5) == (["run"], True)
    monkeypatch.setattr(kept.Kept, "answer", fresh_answer)
    assert answers(api.analyze()) == from_kept


def test_a_week_that_is_remembered_later_is_compared_with(shop, steps):
    assert ask()[-1].since_last_week is None
    api.weekly(sync=False, catalog="objects.csv", as_of=LAST_DAY - timedelta(7))
    fresh = ask()
    steps.clear()
    assert (ask(), steps) == (fresh, [])
    assert fresh[-1].since_last_week.previous_end == LAST_DAY - timedelta(7)


def test_an_input_that_changes_meanwhile_leaves_nothing_kept(shop):
    analysis = api.analyze(catalog="objects.csv")
    write(shop, "app/late.py", "select c9 from fct_wide")
    before = kept_files(shop.folder)
    analysis.advice()
    assert kept_files(shop.folder) == before


def test_other_options_and_a_damaged_answer(shop):
    whole = ask()
    assert advisor("recommend", *CATALOG, "--format", "json", "--days", "7").json != whole[0]
    for _ in range(2):
        assert [each.name for each in api.usage(select="fct_i*", catalog="objects.csv").models] == [
            "fct_idle"
        ]
    for path in kept_files(shop.folder):
        assert path.stat().st_mode & 0o077 == 0
        path.write_bytes(path.read_bytes().replace(b"fct_idle", b"fct_wide"))
    assert ask() == whole


class Planted:
    def __reduce__(self):
        return os.mkdir, ("planted",)


def test_a_planted_answer_runs_no_code(shop, monkeypatch):
    with monkeypatch.context() as forger:
        forger.setattr(pickles, "dumps", lambda *_: pickle.dumps(Planted()))
        fresh = api.usage("fct_wide", catalog="objects.csv")
    assert kept_files(shop.folder)
    assert api.usage("fct_wide", catalog="objects.csv") == fresh
    assert not Path("planted").exists()


def test_no_secret_of_any_input_is_kept(shop):
    statement = "copy into @out from {fct_wide} credentials = (aws_secret_key = 'hunter2hunter2')"
    shop.ran(statement, by="flo")
    advisor("import", shop.write_log())
    shop.entries["fct_idle"]["config"]["post-hook"] = [{"sql": shop.sql(statement)}]
    shop.write_project()
    write(shop, "app/job.py", "connect(password='hunter2hunter2').run('select c3 from fct_wide')")
    ask()
    files = kept_files(shop.folder)
    assert len(files) > 5
    assert not any(b"hunter2" in path.read_bytes() for path in files)
