"""The wheel, as a user would install it."""

import ast
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
PACKAGES = ("usage_advisor", "connectors", "reports")


def test_the_wheel_holds_every_file_and_runs_the_demo_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (path.relative_to(ROOT) for package in PACKAGES for path in (ROOT / package).rglob("*"))
    own = (
        f for f in files if "__pycache__" not in f.parts and not f.name.endswith(".d.ts")
    )  # lint writes it
    assert shipped == {f.as_posix() for f in own if (ROOT / f).is_file()}

    script = "from usage_advisor import cli; print(cli.__file__); cli.main()"
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output(
        [sys.executable, "-c", script, "demo"], cwd=tmp_path, env=environment, text=True
    )
    assert printed.startswith(str(tmp_path / "site"))
    assert "promote-join:stg_salesforce__contacts" in printed
    assert "dim_contacts" in (tmp_path / "advisor-demo/report.html").read_text("utf-8")


def test_every_library_that_is_imported_is_declared():
    imported = set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = (
        project["dependencies"] + project["optional-dependencies"]["mcp"]
    )  # only `advisor mcp` imports it
    names = {plain(requirement) for requirement in declared}
    provided = {
        module for module, owners in packages_distributions().items() if names & {*map(plain, owners)}
    }
    assert imported - {*sys.stdlib_module_names, *PACKAGES} <= provided


def plain(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")
