import json
import os
import re
import shutil
from dataclasses import dataclass

import pytest
import yaml

from connectors.duck import connect
from tests.kit import Advice
from tests.sync.doubles import EMULATOR, BigQueryDouble, SnowflakeDouble, serving
from tests.sync.seeds import bigquery_views, snowflake_views
from usage_advisor.cli import main
from usage_advisor.demo import write_demo


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def advisor(capfd):
    def run(*arguments, status=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        result = Result(stop.value.code or 0, *capfd.readouterr())
        assert result.status == status, result
        assert "horse" not in result.out + result.err, "a password or token was printed"
        return result

    return run


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture
def project(demo, tmp_path, monkeypatch):
    """The demo's dbt project as the working folder, out of reach of the tester's own settings."""
    folder = shutil.copytree(
        demo.project,
        tmp_path / "project",
        ignore=shutil.ignore_patterns("*.parquet", "seeds", "advisor.toml"),
    )
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "1000")
    for name in [
        *(name for name in os.environ if re.match("DBT_(ENGINE|PROFILE|TARGET)", name)),
        "GOOGLE_APPLICATION_CREDENTIALS",
    ]:
        monkeypatch.delenv(name, raising=False)
    return folder


class Site:
    """A dbt project whose profile points at a warehouse's double."""

    def __init__(self, kind, folder, double, target, views):
        self.kind, self.folder, self.double, self.target, self.views = kind, folder, double, target, views
        manifest = json.loads((folder / "target/manifest.json").read_text())
        manifest["metadata"]["adapter_type"] = kind
        for node in manifest["nodes"].values():
            if node.get("compiled_code"):  # built on DuckDB, whose quotes mean otherwise here
                node["compiled_code"] = node["compiled_code"].replace('"', "")
        (folder / "target/manifest.json").write_text(json.dumps(manifest))
        if kind == "snowflake":
            catalog = json.loads((folder / "target/catalog.json").read_text())
            for entry in catalog["nodes"].values():
                entry["columns"] = {name.upper(): column for name, column in entry["columns"].items()}
            (folder / "target/catalog.json").write_text(json.dumps(catalog))
        self.profile()
        self.configure()

    def profile(self, **changes):
        target = {key: value for key, value in {**self.target, **changes}.items() if value is not None}
        profiles = {"quillbeam": {"target": "prod", "outputs": {"prod": target}}}
        (self.folder / "profiles.yml").write_text(yaml.safe_dump(profiles))

    def configure(self, **settings):
        lines = (
            f"{key} = {json.dumps(value)}\n" for key, value in {"days_per_chunk": 400, **settings}.items()
        )
        (self.folder / "advisor.toml").write_text(f"[{self.kind}]\n" + "".join(lines))

    def load(self, rows, **more):
        views = self.views(rows, self.folder, **more)
        self.double.load(views)
        return views

    def advice(self, advisor, *arguments):
        return Advice(json.loads(advisor("recommend", "--format", "json", *arguments).out))

    def stored(self, sql="select coalesce(sum(queries), 0) from runs"):
        with connect(str(self.folder / ".advisor/usage.duckdb"), read_only=True) as db:
            rows = db.execute(sql).fetchall()
        return rows[0][0] if len(rows) == 1 == len(rows[0]) else rows


@pytest.fixture(scope="session")
def snowflake_double(tmp_path_factory):
    if not EMULATOR.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("The Snowflake emulator's environment, .venv-emulator, is missing.")
    double = SnowflakeDouble(tmp_path_factory.mktemp("snowflake"))
    yield double
    double.close()


@pytest.fixture
def snowflake(project, snowflake_double):
    return Site("snowflake", project, snowflake_double, snowflake_double.target, snowflake_views)


@pytest.fixture
def bigquery(project):
    double = BigQueryDouble()
    with serving(double.answer) as url:
        target = {
            "type": "bigquery",
            "method": "oauth-secrets",
            "token": "right-horse",
            "project": "analytics",
        }
        yield Site("bigquery", project, double, {**target, "api_endpoint": url}, bigquery_views)


@pytest.fixture(params=["snowflake", "bigquery"])
def site(request):
    return request.getfixturevalue(request.param)
