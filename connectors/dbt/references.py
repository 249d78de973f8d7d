"""What a dbt project relies on besides its models' compiled SQL: keys, tests, hooks, metrics, Jinja."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain

from connectors.dbt.entries import Entry, compiled_sql, depends_on, raw_sql, strings
from connectors.dbt.generic_tests import generic_test_references
from connectors.dbt.jinja import Macros, picks_table, without_comments
from connectors.project import SNAPSHOT_COLUMNS, Node, NodeKind, ProjectReference

_REF = re.compile(r"""\bref\(\s*(?:['"][^'"]+['"]\s*,\s*)?['"]([^'"]+)['"]""")
# Settings that cannot name a column. Any other may, whichever adapter it belongs to.
_PLAIN_SETTINGS = {"alias", "schema", "database", "materialized", "tags", "meta", "docs", "group", "access"}
_PLAIN_SETTINGS |= {
    "on_schema_change",
    "on_configuration_change",
    "incremental_strategy",
    "grants",
    "column_types",
}
_PLAIN_SETTINGS |= {"target_schema", "target_database", "strategy", "labels", "query_tag", "static_analysis"}
_HOOKS = ("pre-hook", "post-hook", "pre_hook", "post_hook", "sql_header")
_STAR = re.compile(r"(select|distinct|,|\.)\s*\*", re.IGNORECASE)
_COMPARES_ROWS = re.compile(r"\b(union|except|minus|intersect|insert|distinct\s*\*)", re.IGNORECASE)
_INSERTS_BY_POSITION = re.compile(r"\binto\s+\{\{([^}]*)\}\}\s*\(?\s*(?:values|select|with)\b", re.IGNORECASE)
_EXPORTS = re.compile(
    r"\b(copy\s+into\s+[@'\"]|export\s+data\b|unload\b|call\s+(?!statement)[\w.`\"{} -]+\(|"
    r"create\s[\w\s]{0,40}\b(stream|view)\s|clone\s)"
    r"[^;]{0,2000}?\bthis\b(?!\.(name|identifier|table))|\bthis\b[^;]{0,200}\bto\s+share\b",
    re.IGNORECASE,
)
_TABLE_NAME = re.compile(r"\b(?:from|join)\s+(?:\S+\.)?[`\"]?(\w+)", re.IGNORECASE)
_ENABLED_AT_TIMES = re.compile(r"\benabled\s*=[^,]*(var\(|target\.)")
_POLICY = re.compile(r"policy|policies", re.IGNORECASE)


def parents_of(entries: dict[str, Entry]) -> dict[str, tuple[str, ...]]:
    """dbt's own list, plus any `ref` in a branch that this compilation skipped."""
    by_name = defaultdict(list)
    for id, entry in entries.items():
        if entry["resource_type"] != "source":
            by_name[entry["name"]].append(id)
    parents = {}
    for id, entry in entries.items():
        listed = [parent for parent in depends_on(entry) if parent in entries]
        names = _REF.findall(without_comments(raw_sql(entry)))
        hidden = [other for name in names if set(by_name[name]).isdisjoint(listed) for other in by_name[name]]
        parents[id] = tuple(parent for parent in dict.fromkeys(listed + hidden) if parent != id)
    return parents


def find_references(manifest: Entry, nodes: dict[str, Node], project_name: str) -> Iterator[ProjectReference]:
    macros = Macros(manifest.get("macros") or {}, project_name)
    by_word = defaultdict(list)
    for node in nodes.values():
        for word in {node.name.lower(), (node.table or "").rpartition(".")[2], node.id.split(".")[2].lower()}:
            by_word[word].append(node.id)

    def mentioned(text: str) -> set[str]:
        return {id for word in set(re.findall(r"\w+", text.lower())) for id in by_word.get(word, ())}

    for id, entry in manifest["nodes"].items():
        kind = entry.get("resource_type")
        if id in nodes:
            yield from _own_needs(nodes[id])
            yield from _jinja_needs(nodes[id], nodes, macros)
            if hooks := macros.expanded(strings([nodes[id].config.get(hook) for hook in _HOOKS])):
                yield from _hook_needs(nodes[id], hooks, mentioned)
            if entry.get("time_spine") or nodes[id].name == "metricflow_time_spine":
                yield ProjectReference(id, "the semantic layer's calendar", "", None, True)
            holders = (entry, *nodes[id].columns.values())
            if constraints := strings([holder.get("constraints") for holder in holders]):
                for other in sorted({id, *mentioned(constraints)}):
                    yield ProjectReference(
                        other, f"a constraint of `{nodes[id].name}`", constraints, owner=id
                    )
        elif kind == "test" and entry.get("test_metadata"):
            yield from generic_test_references(entry, macros)
        else:
            what = {"test": "singular test", "operation": "project hook"}.get(kind, kind)
            text = macros.expanded(f"{raw_sql(entry)} {compiled_sql(entry)}")
            names = text if kind == "operation" else " ".join(_TABLE_NAME.findall(text))
            yield from (
                ProjectReference(other, f"the {what} `{entry.get('name')}`", text, None, _compares_rows(text))
                for other in sorted({*depends_on(entry), *mentioned(names)}) or [""]
            )
    for entry in filter(_is_enabled_at_times, chain(*(manifest.get("disabled") or {}).values())):
        text, what = macros.expanded(raw_sql(entry)), f"`{entry.get('name')}`, which is enabled at times"
        for other in sorted(mentioned(" ".join(_REF.findall(text)))):
            yield ProjectReference(other, what, text, None, bool(_STAR.search(text)))
    for section in ("unit_tests", "semantic_models", "metrics", "functions"):
        for entry in (manifest.get(section) or {}).values():
            text = strings(
                {k: v for k, v in entry.items() if k != "config"}, with_keys=section == "unit_tests"
            )
            what = f"the {section[:-1].replace('_', ' ')} `{entry.get('name')}`"
            # A unit test's rows may stand in fixture files, which the manifest only names.
            is_total = any(
                part.get("fixture") for part in (*(entry.get("given") or ()), entry.get("expect") or {})
            )
            used = {*depends_on(entry), *mentioned(" ".join(_REF.findall(text)))}
            yield from (ProjectReference(other, what, text, None, is_total) for other in sorted(used))
    for macro in (manifest.get("macros") or {}).values():
        if macro.get("package_name") == project_name:
            text = macro.get("macro_sql") or ""
            for other in sorted(mentioned(" ".join(_REF.findall(text)))):
                yield ProjectReference(other, f"the macro `{macro.get('name')}`", text)


def _own_needs(node: Node) -> Iterator[ProjectReference]:
    for key in node.keys:
        yield ProjectReference(node.id, "its key", " ".join(key), owner=node.id)
    for setting, value in node.config.items():
        if value and setting not in _PLAIN_SETTINGS and setting not in _HOOKS and (text := strings(value)):
            for id in (node.id, *node.parents) if node.kind is NodeKind.SNAPSHOT else (node.id,):
                yield ProjectReference(id, f"the `{setting}` of `{node.name}`", text, owner=node.id)
    if node.kind is NodeKind.SNAPSHOT:
        yield ProjectReference(
            node.id, "dbt, to keep the snapshot", " ".join(SNAPSHOT_COLUMNS), owner=node.id
        )
    for name, column in node.columns.items():
        meta = {**(column.get("meta") or {}), **((column.get("config") or {}).get("meta") or {})}
        if any(value and _POLICY.search(setting) for setting, value in {**column, **meta}.items()):
            yield ProjectReference(node.id, "a policy", name, owner=node.id)
    if text := strings(_naming_columns(node.meta)):
        yield ProjectReference(node.id, f"the `meta` of `{node.name}`", text, owner=node.id)


def _naming_columns(meta: object) -> list[object]:
    """The values of such keys as Elementary's `timestamp_column` and Lightdash's `sql`."""
    if isinstance(meta, dict):
        return [v if re.search(r"column|sql", k) else _naming_columns(v) for k, v in meta.items()]
    return list(map(_naming_columns, meta)) if isinstance(meta, list) else []


def _jinja_needs(node: Node, nodes: dict[str, Node], macros: Macros) -> Iterator[ProjectReference]:
    if text := macros.introspection(node.raw_sql):
        what = f"a query that `{node.name}` runs as it compiles"
        yield from (ProjectReference(id, what, text, node.id) for id in node.parents)
    compiled = node.compiled_sql or ""
    if not (text := macros.skipped(node.raw_sql, compiled)):
        return
    what = f"a branch of Jinja in `{node.name}` that may be compiled another way"
    yield from (
        ProjectReference(id, what, text, node.id, _compares_rows(text)) for id in (node.id, *node.parents)
    )
    in_sight = re.sub(r"--.*", "", compiled).lower()
    for parent in (nodes[id] for id in node.parents if compiled):
        name = parent.id.split(".")[-1 if parent.kind is NodeKind.SOURCE else 2]
        if picks_table(text, name) and not re.search(rf"{re.escape(_short_name(parent))}\b", in_sight):
            whole = f"{node.raw_sql} {compiled}"
            yield ProjectReference(parent.id, what, whole, node.id, bool(_STAR.search(whole)))


def _hook_needs(node: Node, hooks: str, mentioned: Callable[[str], set[str]]) -> Iterator[ProjectReference]:
    what = f"a hook of `{node.name}`"
    targets = " ".join(_INSERTS_BY_POSITION.findall(hooks))
    # In a macro, the model goes by the name of an argument.
    is_own = re.search(r"(^|\s)\w+(\s|$)", targets)
    filled = {*mentioned(targets), *([node.id] if is_own else ())}
    for other in sorted({node.id, *mentioned(hooks)}):
        yield ProjectReference(other, what, hooks, node.id, other in filled or bool(_STAR.search(hooks)))
    if export := _EXPORTS.search(hooks):  # its reader is outside the log, and would outlast the model
        yield ProjectReference(
            node.id, f"{what} that hands it on", hooks, None, "select" not in export[0].lower()
        )


def _is_enabled_at_times(entry: Entry) -> bool:
    setting = f"enabled={(entry.get('unrendered_config') or {}).get('enabled')},{raw_sql(entry)}"
    return entry.get("resource_type") in ("model", "snapshot") and bool(_ENABLED_AT_TIMES.search(setting))


def _short_name(node: Node) -> str:
    return (node.table or node.name.lower()).rpartition(".")[2]


def _compares_rows(sql: str) -> bool:
    return bool(_STAR.search(sql) and _COMPARES_ROWS.search(sql))
