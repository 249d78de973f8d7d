"""The manual's examples run, on the demo, and what it says of the product is current."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from inspect import signature
from pathlib import Path

import pytest
import yaml

from connectors.duck import connect
from tests import refresh_docs
from tests.kit import Advice, advisor
from usage_advisor import api
from usage_advisor.cli.app import app
from usage_advisor.config import Config
from usage_advisor.options import Keywords

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a service, or another warehouse's export. Their own tests run them.
NOT_FOR_THE_DEMO = re.compile(r"advisor (sync|weekly|slack(?! --dry-run)|recommend --log (history|jobs)/)")


def blocks(language, pages=PAGES):
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [block for page in pages for block in fence.findall(page.read_text("utf-8"))]


COMMANDS = sorted(
    {
        tuple(shlex.split(line.partition(" >")[0], comments=True)[1:])
        for block in blocks("sh")
        for line in block.splitlines()
        if line.startswith("advisor ") and not NOT_FOR_THE_DEMO.match(line)
    }
)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "demo"
    return folder, advisor("demo", folder)


@pytest.fixture
def in_demo(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo[0], tmp_path / "demo"))


def test_the_demo_tells_its_story(demo, in_demo):
    assert demo[1].status == 0
    assert "synthetic" in demo[1].out
    assert "dim_contacts" in (demo[0] / "report.html").read_text("utf-8")
    advice = Advice(advisor("recommend", "--format", "json").json)
    assert advice["recommendations"][0]["target"] == "dim_contacts"
    assert advice["plan"][-1]["mart_coverage_after"] >= 0.85
    assert advice.cuts == {
        *(
            f"dim_users.{column}"
            for column in ("locale", "signup_referrer", "legacy_plan_code", "device_count")
        ),
        *("int_user_activity.device_count", "fct_product_events.sdk_version"),
        *("fct_ad_attribution", "int_ad_clicks_ranked"),
    }
    assert len({found["rule"] for found in advice["recommendations"]}) >= 14


def test_the_readme_shows_the_demos_real_output(demo):
    (shown,) = blocks("text", PAGES[:1])
    assert shown in demo[1].out


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_documented_command_runs(in_demo, command):
    Path("exports").mkdir()
    shutil.copytree("target", "production")
    Path("columns.csv").write_text(
        "table_catalog,table_schema,table_name,column_name\nanalytics,marts,old,id"
    )
    connect().execute("copy (from 'query_history.parquet' limit 1000) to 'exports/day.csv.gz'")
    if command == ("init",):
        Path("advisor.toml").unlink()
    result = advisor(*command)
    assert result.status == 0, result.err


def test_the_python_example_runs_as_an_unguarded_script(in_demo):
    example = "\n".join(blocks("python"))
    Path("example.py").write_text(example)
    run = subprocess.run([sys.executable, "example.py"], capture_output=True, text=True)
    assert "['locale', 'signup_referrer', 'legacy_plan_code', 'device_count']" in run.stdout, run.stderr


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH")
def test_the_github_recipe_caches_the_store_only_encrypted(tmp_path):
    (recipe,) = blocks("yaml", [ROOT / "docs/report.md"])
    steps = yaml.safe_load(recipe)["jobs"]["advise"]["steps"]
    scripts = {step["id"]: step["run"] for step in steps if "id" in step}
    (cached,) = {step["with"]["path"] for step in steps if step.get("uses", "").startswith("actions/cache")}

    def run(step, key):
        command = ["bash", "-eo", "pipefail", "-c", scripts[step]]
        return subprocess.run(command, cwd=tmp_path, env={**os.environ, "ADVISOR_CACHE_KEY": key}).returncode

    assert run("decrypt", "") != 0
    assert run("decrypt", "right") == 0  # the first run has no cache
    store = tmp_path / ".advisor/usage.duckdb"
    store.parent.mkdir()
    store.write_text("email = 'ada@example.com'")
    assert run("encrypt", "right") == 0
    shutil.rmtree(store.parent)
    assert (tmp_path / cached).is_file()
    assert run("decrypt", "wrong") != 0 and not store.exists()
    assert run("decrypt", "right") == 0 and store.read_text() == "email = 'ada@example.com'"


def test_the_settings_in_the_docs_are_valid():
    assert len(blocks("toml")) >= 4
    for block in blocks("toml"):
        Config.model_validate(tomllib.loads(block))


def test_every_setting_is_documented():
    page = (ROOT / "docs/configuration.md").read_text("utf-8")
    schema = Config.model_json_schema()
    names = {name for part in (schema, *schema["$defs"].values()) for name in part.get("properties", ())}
    assert len(names) >= 60
    assert [name for name in names if not re.search(rf"`\[*{name}\]*`|\n{name} = ", page)] == []


def test_every_command_is_documented():
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    names = [command.name or command.callback.__name__ for command in app.registered_commands]
    assert len(names) >= 15
    assert len(COMMANDS) >= 15
    assert [name for name in names if f"`advisor {name}" not in page] == []


def test_the_apis_reference_is_whole():
    page = (ROOT / "docs/python-api.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `(\w+)\((.*?)\)` \|", page.partition("## One analysis")[0], re.MULTILINE))
    assert rows.keys() == set(api.__all__)
    for name, shown in rows.items():
        assert re.findall(r"(?:^|, )\**(\w+)", shown) == list(signature(getattr(api, name)).parameters)
    assert [option for option in Keywords.__optional_keys__ if f"`{option}`" not in page] == []


@pytest.mark.parametrize("command", app.registered_commands, ids=lambda command: command.callback.__name__)
def test_every_command_is_a_function_with_the_same_options(command):
    function = getattr(api, command.callback.__name__)
    taken = set(signature(function).parameters)
    if "options" in taken:
        taken |= Keywords.__optional_keys__
    assert set(signature(command.callback).parameters) - taken <= {"format", "show_all"}


def test_the_rule_reference_is_current():
    assert refresh_docs.PAGE.read_text("utf-8") == refresh_docs.reference(), "run `make docs`"
    assert len(advisor("rules").out.splitlines()) == refresh_docs.reference().count("\n### ") > 0


def anchors(page):
    text = page.read_text("utf-8")
    headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
    return slugs + re.findall(r'<a id="(.*?)"', text)


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_lead_to_files_and_headings():
    pages = [*PAGES, ROOT / "CHANGELOG.md"]
    links = [(p, link) for p in pages for link in re.findall(r"\]\((?!http)([^)]+)", p.read_text("utf-8"))]
    assert links
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []
