"""Finding and opening a project's manifest.json and catalog.json."""

import csv
import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from connectors.dbt import WRITE_CATALOG
from connectors.dbt.environment import dbt_environment, dbt_flag
from connectors.dbt.manifest import make_project
from connectors.dbt.variables import project_settings
from connectors.errors import InputError
from connectors.project import Node, NodeKind, Project

_HOW_TO_MAKE = f"Run {WRITE_CATALOG} against production, and give the project, its target folder or the file."


def find_manifest(path: Path) -> Path | None:
    """The manifest of a project, of a target folder, or the file itself."""
    if path.is_file():
        return path
    target = dbt_flag("TARGET_PATH", dbt_environment(path)) or project_settings(path).get("target-path")
    folders = (path, path / str(target or "target"))
    return next(filter(None, (_existing(folder / "manifest.json") for folder in folders)), None)


def read_project(path: Path) -> Project:
    manifest_path = find_manifest(path)
    if not manifest_path:
        raise InputError(f"There is no manifest.json at {path}. {_HOW_TO_MAKE}")
    manifest = _read_artifact(manifest_path, "manifest")
    catalog_path = _existing(manifest_path.with_name("catalog.json"))
    catalog = _read_artifact(catalog_path, "catalog") if catalog_path else {}
    folders = (path, *manifest_path.resolve().parents[:2])
    root = next((folder.resolve() for folder in folders if (folder / "dbt_project.yml").is_file()), None)
    try:
        return make_project(manifest, catalog, root)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{manifest_path}, or the catalog beside it, is not laid out as dbt writes it ({error!r}). "
            f"{_HOW_TO_MAKE}"
        ) from None


def seed_columns(project: Project, node: Node) -> list[str]:
    """As its file has them now, if that is at hand."""
    path = project.root / node.path if project.root else None
    if not (node.kind is NodeKind.SEED and node.package == project.name and path and path.is_file()):
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        header = next(csv.reader(file, delimiter=node.config.get("delimiter") or ","), [])
    return [name.strip().lower() for name in header]


def _existing(path: Path) -> Path | None:
    return next((p for p in (path, path.with_name(path.name + ".gz")) if p.is_file()), None)


def _read_artifact(path: Path, kind: str) -> dict[str, Any]:
    try:
        content = path.read_bytes()
        artifact = json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}. {_HOW_TO_MAKE}") from None
    metadata = artifact.get("metadata") if isinstance(artifact, dict) else None
    version = str(metadata.get("dbt_schema_version") or kind) if isinstance(metadata, dict) else ""
    if kind not in version or not isinstance(artifact.get("nodes"), dict):
        raise InputError(f"{path} is not a dbt {kind}. {_HOW_TO_MAKE}")
    return dict(artifact)
