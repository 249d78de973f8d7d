"""From manifest.json and catalog.json, of schema v5 to dbt 2, to a `Project`. Any field may be null."""

import hashlib
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

from connectors.catalog import CatalogColumn, Table, kind_of
from connectors.dbt.entries import Entry, compiled_sql, depends_on, raw_sql
from connectors.dbt.generic_tests import Guarantees, data_test, find_guarantees
from connectors.dbt.jinja.macros import Macros
from connectors.dbt.jinja.reader import Context
from connectors.dbt.jinja.targets import Targets
from connectors.dbt.recipes import Recipes
from connectors.dbt.references import References
from connectors.dbt.templates import Source, Templates
from connectors.dbt.variables import read_variables
from connectors.names import table_name
from connectors.project import Exposure, Node, NodeKind, Project

_BUILT = (NodeKind.MODEL, NodeKind.SNAPSHOT, NodeKind.SEED, NodeKind.SOURCE)
_SEMANTIC = ("semantic_models", "metrics", "saved_queries")
_WITH_CODE = (NodeKind.MODEL, NodeKind.SNAPSHOT)


def make_project(manifest: Entry, catalog: Entry, root: Path | None) -> Project:
    metadata = manifest["metadata"]
    entries = {**manifest["nodes"], **(manifest.get("sources") or {})}
    built = {id: entry for id, entry in sorted(entries.items()) if entry.get("resource_type") in _BUILT}
    listed = {**(catalog.get("sources") or {}), **(catalog.get("nodes") or {})}
    name = _project_name(metadata, built)
    for entry in built.values():
        _restore_source(entry, root if entry.get("package_name") == name else None)
    columns = {id: entry.get("columns") or {} for id, entry in listed.items()}
    templates = Templates(_context(manifest, built, name, root), built, columns)
    sources = {id: templates.source(e, [p for p in depends_on(e) if p in built]) for id, e in built.items()}
    guarantees = find_guarantees(entries)
    recipes = Recipes(manifest)
    nodes = {id: _node(id, entry, name, guarantees[id], recipes) for id, entry in built.items()}
    nodes = _named_apart({id: _linked(node, built, sources[id]) for id, node in nodes.items()}, name)
    nodes = _with_group_owners(nodes, manifest.get("groups") or {})
    references = References(manifest, nodes, sources, templates)
    tables = (_table(nodes[id].table, entry) for id, entry in listed.items() if id in nodes)
    tests = [id for id, entry in entries.items() if entry.get("resource_type") == "test"]
    return Project(
        name=name,
        adapter=metadata.get("adapter_type"),
        root=root,
        generated_at=_in_utc(metadata.get("generated_at")),
        nodes=nodes,
        disabled={
            id: _node(id, entry, name, Guarantees(), recipes) for id, entry in _disabled(manifest).items()
        },
        data_tests=tuple(data_test(entries[id]) for id in tests),
        naming_macros=recipes.naming_macros(name),
        tests=frozenset([*tests, *(manifest.get("unit_tests") or ())]),
        references=tuple(references.found),
        unknown_refs=tuple(references.unknown),
        exposures=tuple(_exposure(id, entry) for id, entry in (manifest.get("exposures") or {}).items()),
        semantic_layer={id: entry for part in _SEMANTIC for id, entry in (manifest.get(part) or {}).items()},
        tables={table.name: table for table in tables if table.name and table.columns},
    )


def _disabled(manifest: Entry) -> dict[str, Entry]:
    listed = (manifest.get("disabled") or {}).items()
    return {id: entry for id, entries in listed for entry in entries if entry.get("resource_type") in _BUILT}


def _context(manifest: Entry, built: dict[str, Entry], name: str, root: Path | None) -> Context:
    adapter, macros = manifest["metadata"].get("adapter_type"), (manifest.get("macros") or {}).values()
    packages = {name, *(entry.get("package_name") for entry in (*built.values(), *macros))}
    return Context(Macros(macros, name, adapter), Targets(built), adapter, read_variables(root, packages))


def _in_utc(text: str | None) -> datetime | None:
    moment = datetime.fromisoformat(text) if text else None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment and moment.tzinfo else moment


def _exposure(id: str, entry: Entry) -> Exposure:
    name, owner = entry.get("label") or entry.get("name") or id, entry.get("owner") or {}
    email = owner.get("email")  # one address, or several
    contact = owner.get("name") or (", ".join(email) if isinstance(email, list) else email)
    return Exposure(name, tuple(depends_on(entry)), contact or None, entry.get("url"))


def _day(text: str | None) -> date | None:
    """As the YAML has it: dbt adds the zone of whoever parsed it."""
    return date.fromisoformat(text[:10]) if text else None


def _project_name(metadata: Entry, built: Entry) -> str:
    """Before dbt 1.6 the manifest has only the name's MD5."""
    packages = Counter(entry.get("package_name") or "" for entry in built.values())
    hashed = {hashlib.md5(name.encode(), usedforsecurity=False).hexdigest(): name for name in packages}
    likeliest = max(packages, key=packages.__getitem__, default="")
    return str(metadata.get("project_name") or hashed.get(metadata.get("project_id") or "", likeliest))


def _restore_source(entry: Entry, root: Path | None) -> None:
    """Older Fusion writes a placeholder for a model's source."""
    if entry["resource_type"] in _WITH_CODE and raw_sql(entry).strip() in ("", "--placeholder--"):
        path = root / _path(entry.get("original_file_path")) if root else None
        entry["raw_code"] = path.read_text("utf-8-sig", "replace") if path and path.is_file() else ""


def _path(text: str | None) -> str:
    return (text or "").replace("\\", "/")


def _node(id: str, entry: Entry, project: str, guarantees: Guarantees, recipes: Recipes) -> Node:
    config, kind, package = (
        entry.get("config") or {},
        NodeKind(entry["resource_type"]),
        entry.get("package_name") or "",
    )
    materialized = config.get("materialized") or ("view" if kind is NodeKind.MODEL else kind.value)
    is_python = (entry.get("language") or "sql") != "sql"
    is_foreign = kind is NodeKind.MODEL and entry.get("original_file_path") == "" and not raw_sql(entry)
    version = entry.get("version")
    return Node(
        id=id,
        name=_name(entry),
        kind=kind,
        project=package if is_foreign else project,
        package=package,
        table=None if materialized == "ephemeral" else _table_name(entry),
        quoted_table=entry.get("relation_name"),
        ref=_ref(entry),
        materialized=materialized,
        raw_sql=raw_sql(entry),
        compiled_sql=None if is_python else compiled_sql(entry) or None,
        path=_path(entry.get("original_file_path")),
        yaml_path=_path(entry.get("patch_path")).rpartition("://")[2] or None,
        plain_name=None if version is None else entry["name"].lower(),
        is_latest_version=version is not None and str(version) == str(entry.get("latest_version")),
        is_python=is_python,
        is_foreign=is_foreign,
        keys=tuple(sorted(guarantees.keys, key=lambda key: (len(key), key))),
        not_null=frozenset(guarantees.not_null),
        tags=tuple(entry.get("tags") or ()),
        group=entry.get("group") or config.get("group"),
        is_public="public" in (entry.get("access"), config.get("access")),
        has_contract=any((holder.get("contract") or {}).get("enforced") for holder in (entry, config)),
        deprecation_date=_day(entry.get("deprecation_date")),
        description=entry.get("description") or "",
        meta={**(entry.get("meta") or {}), **(config.get("meta") or {})},
        config=config,
        columns=_columns(entry),
        recipe=recipes.of(entry),
    )


def _columns(entry: Entry) -> dict[str, Entry]:
    return {name.strip('"`').lower(): column or {} for name, column in (entry.get("columns") or {}).items()}


def _name(entry: Entry) -> str:
    if entry["resource_type"] == NodeKind.SOURCE:
        return f"{entry.get('source_name')}.{entry['name']}"
    return str(entry["name"]) if entry.get("version") is None else f"{entry['name']}_v{entry['version']}"


def _ref(entry: Entry) -> str:
    if entry["resource_type"] == NodeKind.SOURCE:
        return f"source({entry.get('source_name')!r}, {entry['name']!r})"
    version = "" if entry.get("version") is None else f", v={entry['version']!r}"
    return f"ref({entry['name']!r}{version})"


def _table_name(entry: Entry) -> str:
    physical = entry.get("identifier" if entry["resource_type"] == NodeKind.SOURCE else "alias")
    name = table_name(entry.get("database"), entry.get("schema"), physical or entry["name"])
    return name.replace("`", "").replace('"', "")


def _linked(node: Node, built: dict[str, Entry], source: Source) -> Node:
    """Its parents are dbt's own list, and any `ref` in a branch that this compilation skipped."""
    listed = depends_on(built[node.id])
    named = dict.fromkeys([*listed, *(id for lookup in source.lookups for id in lookup.ids)])
    lacks_source = node.kind in _WITH_CODE and not (node.raw_sql or node.is_foreign)
    return replace(
        node,
        parents=tuple(id for id in named if id in built and id != node.id),
        outside_parents=tuple(id for id in listed if id not in built and id.partition(".")[0] in _BUILT),
        lacks_source=lacks_source or source.is_unreadable,
    )


def _with_group_owners(nodes: dict[str, Node], groups: dict[str, Entry]) -> dict[str, Node]:
    owners = {group.get("name"): group.get("owner") or {} for group in groups.values()}
    for node in list(nodes.values()):
        owner = owners.get(node.group) or {}
        if names := owner.get("name") or owner.get("email"):
            nodes[node.id] = replace(node, group_owners=tuple([names] if isinstance(names, str) else names))
    return nodes


def _named_apart(nodes: dict[str, Node], project: str) -> dict[str, Node]:
    """Of two namesakes, a package's takes the package's name too."""
    names = Counter(node.name for node in nodes.values())
    clashing = (node for node in nodes.values() if names[node.name] > 1 and node.package != project)
    return nodes | {node.id: replace(node, name=f"{node.package}.{node.name}") for node in clashing}


def _table(name: str | None, entry: Entry) -> Table:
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
