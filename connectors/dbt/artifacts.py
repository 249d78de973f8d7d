"""Opening a project's manifest.json and catalog.json."""

import csv
import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from connectors.dbt import WRITE_CATALOG
from connectors.dbt.files import find_manifest, plain_or_zipped
from connectors.dbt.manifest import make_project
from connectors.errors import InputError
from connectors.project import Node, NodeKind, Project

_HOW_TO_MAKE = f"Run {WRITE_CATALOG} against production, and give the project, its target folder or the file."


def read_project(path: Path) -> Project:
    manifest_path = find_manifest(path)
    if not manifest_path:
        raise InputError(f"There is no manifest.json at {path}. {_HOW_TO_MAKE}")
    manifest = _read_artifact(manifest_path, "manifest")
    catalog_path = plain_or_zipped(manifest_path.with_name("catalog.json"))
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
