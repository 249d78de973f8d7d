"""Remake the demo's dbt artifacts after a change to its project: `python -m tests.refresh_demo`."""

import gzip
import json
import shutil
import tempfile
from pathlib import Path

from tests.dbt_runner import run_dbt
from usage_advisor.demo import ARTIFACTS, PROJECT

# What tells of the machine or the run, and not of the project.
LOCAL_METADATA = ("user_id", "invocation_id", "invocation_started_at", "run_started_at", "env")
LOCAL_FIELDS = ("root_path", "created_at")


def build_artifacts(folder):
    """Build a copy of the project in `folder`, and return its artifacts, fit to ship, by name."""
    shutil.copytree(PROJECT, folder, dirs_exist_ok=True)
    run_dbt(folder, "seed", "build --exclude-resource-type seed", "docs generate")
    manifest, catalog = (
        json.loads((folder / "target" / name).read_bytes()) for name in ("manifest.json", "catalog.json")
    )
    for section in ("macros", "docs"):
        manifest[section] = {
            key: entry for key, entry in manifest[section].items() if entry["package_name"] == "quillbeam"
        }
    for section in ("nodes", "sources", "exposures", "macros"):
        for entry in manifest[section].values():
            for field in LOCAL_FIELDS:
                entry.pop(field, None)
    for field in LOCAL_METADATA:
        manifest["metadata"].pop(field, None)
        catalog["metadata"].pop(field, None)
    return {"manifest.json": manifest, "catalog.json": catalog}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, artifact in build_artifacts(Path(scratch)).items():
            (ARTIFACTS / f"{name}.gz").write_bytes(gzip.compress(json.dumps(artifact).encode(), mtime=0))
