"""A manifest's models, snapshots, seeds and sources, as `Node`s."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path

from connectors.dbt.entries import Entry, compiled_sql, depends_on, raw_sql
from connectors.dbt.generic_tests import Guarantees, find_guarantees
from connectors.dbt.recipes import Recipes
from connectors.dbt.templates import Source
from connectors.names import table_name
from connectors.project import Node, NodeKind

_BUILT = (NodeKind.MODEL, NodeKind.SNAPSHOT, NodeKind.SEED, NodeKind.SOURCE)
_WITH_CODE = (NodeKind.MODEL, NodeKind.SNAPSHOT)


def node_entries(manifest: Entry) -> dict[str, Entry]:
    entries = sorted(_entries(manifest).items())
    return {id: entry for id, entry in entries if entry.get("resource_type") in _BUILT}


def make_nodes(
    manifest: Entry, project: str, sources: Mapping[str, Source], recipes: Recipes
) -> dict[str, Node]:
    built, guarantees = node_entries(manifest), find_guarantees(_entries(manifest))
    nodes = {id: _node(id, entry, project, guarantees[id], recipes) for id, entry in built.items()}
    nodes = {id: _linked(node, built, sources[id]) for id, node in nodes.items()}
    return _with_group_owners(_named_apart(nodes, project), manifest.get("groups") or {})


def disabled_nodes(manifest: Entry, project: str, recipes: Recipes) -> dict[str, Node]:
    return {
        id: _node(id, entry, project, Guarantees(), recipes)
        for id, entries in (manifest.get("disabled") or {}).items()
        for entry in entries
        if entry.get("resource_type") in _BUILT
    }


def _entries(manifest: Entry) -> dict[str, Entry]:
    return {**manifest["nodes"], **(manifest.get("sources") or {})}


def restore_source(entry: Entry, root: Path | None) -> None:
    """Older Fusion writes a placeholder for a model's source."""
    if entry["resource_type"] in _WITH_CODE and raw_sql(entry).strip() in ("", "--placeholder--"):
        path = root / _path(entry.get("original_file_path")) if root else None
        entry["raw_code"] = path.read_text("utf-8-sig", "replace") if path and path.is_file() else ""


def _path(text: str | None) -> str:
    return (text or "").replace("\\", "/")


def _node(id: str, entry: Entry, project: str, guarantees: Guarantees, recipes: Recipes) -> Node:
    config, package = entry.get("config") or {}, entry.get("package_name") or ""
    kind = NodeKind(entry["resource_type"])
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


def _day(text: str | None) -> date | None:
    """As the YAML has it: dbt adds the zone of whoever parsed it."""
    return date.fromisoformat(text[:10]) if text else None
