"""A kept answer always equals a fresh one."""

import shutil
from random import Random

import pytest

from tests.kit import Shop, advisor, with_users
from usage_advisor import pipeline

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
    lambda shop, column: shop.configure(f"{SETTINGS}[thresholds]\ncoverage_target = 0.{column[1:]}"),
    lambda shop, column: write(shop, "names.csv", f"tool,id,name\nlooker,7,{column}"),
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


def ask():
    questions = (["recommend"], ["usage", "fct_wide"], ["usage", "--reader", "flo"])
    return [advisor(*question, "--catalog", "objects.csv", "--format", "json").json for question in questions]


def test_whichever_input_changes(shop, monkeypatch):
    analyses, run = [], pipeline.run
    monkeypatch.setattr(pipeline, "run", lambda inputs: analyses.append(1) or run(inputs))
    before = ask()
    for number, change in enumerate(Random(0).sample(CHANGES, len(CHANGES)), 1):
        change(shop, f"c{number}")
        after = ask()
        analyses.clear()
        assert (ask(), analyses) == (after, []), "it was not kept"
        shutil.rmtree(".advisor/usage-answers")
        assert ask() == after != before, number
        before = after


def test_other_options_and_a_damaged_answer(shop):
    whole = ask()
    assert (
        advisor("recommend", "--catalog", "objects.csv", "--format", "json", "--days", "7").json != whole[0]
    )
    for path in (shop.folder / ".advisor/usage-answers").glob("[0-9a-f]*"):
        assert path.stat().st_mode & 0o077 == 0
        path.write_bytes(path.read_bytes().replace(b"fct_idle", b"fct_wide"))
    assert ask() == whole
