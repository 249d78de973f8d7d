"""The files from which a project is read."""

from collections.abc import Iterator
from pathlib import Path

from connectors.codeowners import codeowners_paths
from connectors.dbt.artifacts import find_manifest
from connectors.dbt.variables import project_settings

_FOLDERS = {
    "model-paths": "models",
    "snapshot-paths": "snapshots",
    "seed-paths": "seeds",
    "macro-paths": "macros",
    "test-paths": "tests",
}


def project_files(path: Path) -> Iterator[Path]:
    """Files and folders, which need not exist. `path` is what `read_project` is given."""
    folders = [path.resolve()]
    if manifest := find_manifest(path):
        yield from (manifest, manifest.with_name("catalog.json"), manifest.with_name("catalog.json.gz"))
        folders += manifest.resolve().parents[:2]
    for root in dict.fromkeys(folder for folder in folders if (folder / "dbt_project.yml").is_file()):
        yield from (root / "dbt_project.yml", *sorted(root.glob("dbt_packages/*/dbt_project.yml")))
        yield from codeowners_paths(root)
        settings = project_settings(root)
        for setting, default in _FOLDERS.items():
            listed = settings.get(setting)
            yield from (root / str(name) for name in (listed if isinstance(listed, list) else [default]))
