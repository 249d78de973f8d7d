"""manifest.json and catalog.json, from schema v5 to dbt 2. Any field may be missing or null."""

import csv
import gzip
import hashlib
import json
import zlib
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from connectors.catalog import CatalogColumn, Table, kind_of
from connectors.dbt.entries import raw_sql
from connectors.dbt.generic_tests import find_keys
from connectors.dbt.references import find_references, parents_of
from connectors.errors import InputError
from connectors.names import table_name
from connectors.project import Node, NodeKind, Project

_KINDS = ("model", "snapshot", "seed", "source")
_HOW_TO_MAKE = (
    "Run `dbt docs generate` against production, and give the project, its target folder or the file."
)


def find_manifest(path: Path) -> Path | None:
    """The manifest of a project, of a target folder, or the file itself."""
    if path.is_file():
        return path
    folders = (path, path / _target_path(path))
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
        return _project(manifest, catalog, root)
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


def _target_path(folder: Path) -> str:
    import yaml

    try:
        return str(yaml.safe_load((folder / "dbt_project.yml").read_bytes())["target-path"])
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return "target"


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


def _project(manifest: dict[str, Any], catalog: dict[str, Any], root: Path | None) -> Project:
    metadata = manifest["metadata"]
    entries = {**manifest["nodes"], **(manifest.get("sources") or {})}
    built = {id: entry for id, entry in entries.items() if entry.get("resource_type") in _KINDS}
    name = _project_name(metadata, built)
    for entry in built.values():
        _restore_source(entry, root if entry.get("package_name") == name else None)
    keys, parents = find_keys(entries), parents_of(built)
    nodes = {id: _node(id, entry, name, keys.get(id, ()), parents[id]) for id, entry in sorted(built.items())}
    names = Counter(node.name for node in nodes.values())
    for id, node in nodes.items():
        if names[node.name] > 1 and node.package != name:
            nodes[id] = replace(node, name=f"{node.package}.{node.name}")
    generated_at = datetime.fromisoformat(metadata["generated_at"]) if metadata.get("generated_at") else None
    if generated_at and generated_at.tzinfo:
        generated_at = generated_at.astimezone(UTC).replace(tzinfo=None)
    listed = {**(catalog.get("sources") or {}), **(catalog.get("nodes") or {})}
    tables = (_table(nodes[id].table, entry) for id, entry in listed.items() if id in nodes)
    return Project(
        name=name,
        adapter=metadata.get("adapter_type"),
        root=root,
        generated_at=generated_at,
        nodes=nodes,
        tests=frozenset(id for id, entry in entries.items() if entry.get("resource_type") == "test")
        | frozenset(manifest.get("unit_tests") or ()),
        references=tuple(find_references(manifest, nodes, name)),
        exposures={
            id: exposure.get("label") or exposure.get("name") or exposure_id
            for exposure_id, exposure in (manifest.get("exposures") or {}).items()
            for id in (exposure.get("depends_on") or {}).get("nodes") or ()
        },
        tables={table.name: table for table in tables if table.name and table.columns},
    )


def _project_name(metadata: dict[str, Any], built: dict[str, Any]) -> str:
    """Before dbt 1.6 the manifest has only the name's MD5."""
    packages = Counter(entry.get("package_name") or "" for entry in built.values())
    hashed = {hashlib.md5(name.encode(), usedforsecurity=False).hexdigest(): name for name in packages}
    likeliest = max(packages, key=packages.__getitem__, default="")
    return str(metadata.get("project_name") or hashed.get(metadata.get("project_id") or "", likeliest))


def _restore_source(entry: dict[str, Any], root: Path | None) -> None:
    """Older Fusion writes a placeholder for a model's source."""
    if entry["resource_type"] in ("model", "snapshot") and raw_sql(entry).strip() in ("", "--placeholder--"):
        path = root / (entry.get("original_file_path") or "") if root else None
        entry["raw_code"] = path.read_text("utf-8-sig", "replace") if path and path.is_file() else ""


def _node(
    id: str, entry: dict[str, Any], project: str, keys: tuple[tuple[str, ...], ...], parents: tuple[str, ...]
) -> Node:
    config, kind, name = entry.get("config") or {}, entry["resource_type"], entry["name"]
    materialized = config.get("materialized") or ("view" if kind == "model" else kind)
    physical = entry.get("identifier") if kind == "source" else entry.get("alias")
    table = (
        table_name(entry.get("database"), entry.get("schema"), physical or name)
        .replace("`", "")
        .replace('"', "")
    )
    ref = f"ref({name!r})"
    if kind == "source":
        ref, name = f"source({entry.get('source_name')!r}, {name!r})", f"{entry.get('source_name')}.{name}"
    elif (version := entry.get("version")) is not None:
        ref, name = f"ref({name!r}, v={version!r})", f"{name}_v{version}"
    is_sql = (entry.get("language") or "sql") == "sql"
    is_foreign = kind == "model" and entry.get("original_file_path") == "" and not raw_sql(entry)
    return Node(
        id=id,
        name=name,
        kind=NodeKind(kind),
        project=entry.get("package_name") or "" if is_foreign else project,
        is_python=not is_sql,
        is_foreign=is_foreign,
        lacks_source=kind in ("model", "snapshot") and not (raw_sql(entry) or is_foreign),
        package=entry.get("package_name") or "",
        table=None if materialized == "ephemeral" else table,
        quoted_table=entry.get("relation_name"),
        ref=ref,
        materialized=materialized,
        raw_sql=entry.get("raw_code") or entry.get("raw_sql") or "",
        compiled_sql=(entry.get("compiled_code") or entry.get("compiled_sql") or None) if is_sql else None,
        path=(entry.get("original_file_path") or "").replace("\\", "/"),
        yaml_path=(entry.get("patch_path") or "").replace("\\", "/").rpartition("://")[2] or None,
        parents=parents,
        keys=keys,
        tags=tuple(entry.get("tags") or ()),
        group=entry.get("group") or config.get("group"),
        is_public="public" in (entry.get("access"), config.get("access")),
        has_contract=any((holder.get("contract") or {}).get("enforced") for holder in (entry, config)),
        description=entry.get("description") or "",
        meta={**(entry.get("meta") or {}), **(config.get("meta") or {})},
        config=config,
        columns={
            name.strip('"`').lower(): column or {} for name, column in (entry.get("columns") or {}).items()
        },
    )


def _table(name: str | None, entry: dict[str, Any]) -> Table:
    """Named as its node is: the catalog may have been generated for another target."""
    metadata, stats = entry.get("metadata") or {}, entry.get("stats") or {}
    listed = sorted((entry.get("columns") or {}).items(), key=lambda pair: pair[1].get("index") or 0)
    names = {spelling for spelling, _ in listed}
    size = (stats.get("bytes") or stats.get("num_bytes") or {}).get("value")
    return Table(
        name=name or "",
        columns={
            spelling.lower(): CatalogColumn(spelling, column.get("type") or "")
            for spelling, column in listed
            if "." not in spelling
            or spelling.partition(".")[0] not in names  # BigQuery lists a struct's fields
        },
        kind=kind_of(metadata.get("type")),
        size_bytes=int(size) if isinstance(size, int | float) else None,
        spelling=tuple(filter(None, (metadata.get(part) for part in ("database", "schema", "name")))),
    )
