"""What a dbt project relies on besides its models' compiled SQL: keys, tests, hooks, metrics, Jinja."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from connectors.dbt.jinja import Macros, picks_table
from connectors.project import SNAPSHOT_COLUMNS, Need, Node

Entry = dict[str, Any]

_REF = re.compile(r"""\bref\(\s*(?:['"][^'"]+['"]\s*,\s*)?['"]([^'"]+)['"]""")
_KEY_TESTS = {
    "unique": "column_name",
    "expect_column_values_to_be_unique": "column_name",
    "unique_combination_of_columns": "combination_of_columns",
    "expect_compound_columns_to_be_unique": "column_list",
}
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
_INSERTS_BY_POSITION = re.compile(r"\binto\s+\{\{[^}]*\}\}\s*\(?\s*(values|select|with)\b", re.IGNORECASE)
_EXPORTS = re.compile(
    r"\b(copy\s+into\s+[@'\"]|export\s+data\b|unload\b|call\s+(?!statement)[\w.`\"{} -]+\(|"
    r"create\s[\w\s]{0,40}\b(stream|view)\s|clone\s)"
    r"[^;]{0,2000}?\bthis\b|\bthis\b[^;]{0,200}\bto\s+share\b",
    re.IGNORECASE,
)
_TABLE_NAME = re.compile(r"\b(?:from|join)\s+(?:\S+\.)?[`\"]?(\w+)", re.IGNORECASE)
_ENABLED_AT_TIMES = re.compile(r"\benabled\s*=[^,]*(var\(|target\.)")
_SUBTRACTS_ROWS = re.compile(
    r"\b(except|minus|intersect)(\s+(distinct|all))?[\s(]+select\s+\*", re.IGNORECASE
)
_POLICY = re.compile(r"policy|policies", re.IGNORECASE)


def parents_of(entries: dict[str, Entry]) -> dict[str, tuple[str, ...]]:
    """dbt's own list, plus any `ref` in a branch that this compilation skipped."""
    by_name = defaultdict(list)
    for id, entry in entries.items():
        if entry["resource_type"] != "source":
            by_name[entry["name"]].append(id)
    parents = {}
    for id, entry in entries.items():
        listed = [parent for parent in _depends_on(entry) if parent in entries]
        names = _REF.findall(re.sub(r"(?s)\{#.*?#\}", "", _raw(entry)))
        hidden = [other for name in names if set(by_name[name]).isdisjoint(listed) for other in by_name[name]]
        parents[id] = tuple(parent for parent in dict.fromkeys(listed + hidden) if parent != id)
    return parents


def find_keys(entries: dict[str, Entry]) -> dict[str, tuple[tuple[str, ...], ...]]:
    keys: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for id, entry in entries.items():
        config = entry.get("config") or {}
        test = entry.get("test_metadata") or {}
        if test.get("name") in _KEY_TESTS and not config.get("where") and (owner := _tested_node(entry)):
            keys[owner].add(
                _names(_arguments(entry).get(_KEY_TESTS[test["name"]]) or entry.get("column_name"))
            )
        # With these strategies `unique_key` names a batch of rows, and a snapshot's repeats over time.
        is_batch = config.get("incremental_strategy") in ("delete+insert", "insert_overwrite", "append")
        if entry.get("resource_type") == "model" and not is_batch:
            keys[id].add(_names(config.get("unique_key")))
        for constraint in entry.get("constraints") or ():
            if constraint.get("type") in ("primary_key", "unique"):
                keys[id].add(_names(constraint.get("columns")))
        for name, column in (entry.get("columns") or {}).items():
            if any(
                c.get("type") in ("primary_key", "unique") for c in (column or {}).get("constraints") or ()
            ):
                keys[id].add(_names(name))
    return {
        id: tuple(sorted(filter(None, found), key=lambda key: (len(key), key))) for id, found in keys.items()
    }


def find_needs(manifest: Entry, nodes: dict[str, Node], project_name: str) -> Iterator[Need]:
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
            if hooks := macros.expanded(_strings([nodes[id].config.get(hook) for hook in _HOOKS])):
                yield from _hook_needs(nodes[id], hooks, mentioned(hooks))
            if entry.get("time_spine") or nodes[id].name == "metricflow_time_spine":
                yield Need(id, "the semantic layer's calendar", "", None, True)
            holders = (entry, *nodes[id].columns.values())
            if constraints := _strings([holder.get("constraints") for holder in holders]):
                for other in sorted({id, *mentioned(constraints)}):
                    yield Need(other, f"a constraint of `{nodes[id].name}`", constraints, owner=id)
        elif kind == "test" and entry.get("test_metadata"):
            yield from _generic_test_needs(entry, macros)
        else:
            what = {"test": "singular test", "operation": "project hook"}.get(kind, kind)
            text = macros.expanded(f"{_raw(entry)} {_compiled(entry)}")
            names = text if kind == "operation" else " ".join(_TABLE_NAME.findall(text))
            yield from (
                Need(other, f"the {what} `{entry.get('name')}`", text, None, _compares_rows(text))
                for other in sorted({*_depends_on(entry), *mentioned(names)}) or [""]
            )
    for entry in filter(_is_enabled_at_times, chain(*(manifest.get("disabled") or {}).values())):
        text, what = macros.expanded(_raw(entry)), f"`{entry.get('name')}`, which is enabled at times"
        for other in sorted(mentioned(" ".join(_REF.findall(text)))):
            yield Need(other, what, text, None, bool(_STAR.search(text)))
    for section in ("unit_tests", "semantic_models", "metrics", "functions"):
        for entry in (manifest.get(section) or {}).values():
            text = _strings(
                {k: v for k, v in entry.items() if k != "config"}, with_keys=section == "unit_tests"
            )
            what = f"the {section[:-1].replace('_', ' ')} `{entry.get('name')}`"
            # A unit test's rows may stand in fixture files, which the manifest only names.
            is_total = any(
                part.get("fixture") for part in (*(entry.get("given") or ()), entry.get("expect") or {})
            )
            used = {*_depends_on(entry), *mentioned(" ".join(_REF.findall(text)))}
            yield from (Need(other, what, text, None, is_total) for other in sorted(used))
    for macro in (manifest.get("macros") or {}).values():
        if macro.get("package_name") == project_name:
            text = macro.get("macro_sql") or ""
            for other in sorted(mentioned(" ".join(_REF.findall(text)))):
                yield Need(other, f"the macro `{macro.get('name')}`", text)


def _own_needs(node: Node) -> Iterator[Need]:
    for key in node.keys:
        yield Need(node.id, "its key", " ".join(key), owner=node.id)
    for setting, value in node.config.items():
        if value and setting not in _PLAIN_SETTINGS and setting not in _HOOKS and (text := _strings(value)):
            for id in (node.id, *node.parents) if node.kind == "snapshot" else (node.id,):
                yield Need(id, f"the `{setting}` of `{node.name}`", text, owner=node.id)
    if node.kind == "snapshot":
        yield Need(node.id, "dbt, to keep the snapshot", " ".join(SNAPSHOT_COLUMNS), owner=node.id)
    for name, column in node.columns.items():
        meta = {**(column.get("meta") or {}), **((column.get("config") or {}).get("meta") or {})}
        if any(value and _POLICY.search(setting) for setting, value in {**column, **meta}.items()):
            yield Need(node.id, "a policy", name, owner=node.id)
    if text := _strings(_naming_columns(node.meta)):
        yield Need(node.id, f"the `meta` of `{node.name}`", text, owner=node.id)


def _naming_columns(meta: object) -> list[object]:
    """The values of such keys as Elementary's `timestamp_column` and Lightdash's `sql`."""
    if isinstance(meta, dict):
        return [v if re.search(r"column|sql", k) else _naming_columns(v) for k, v in meta.items()]
    return list(map(_naming_columns, meta)) if isinstance(meta, list) else []


def _jinja_needs(node: Node, nodes: dict[str, Node], macros: Macros) -> Iterator[Need]:
    if text := macros.introspection(node.raw_sql):
        what = f"a query that `{node.name}` runs as it compiles"
        yield from (Need(id, what, text, node.id) for id in node.parents)
    compiled = node.compiled_sql or ""
    if not (text := macros.skipped(node.raw_sql, compiled)):
        return
    what = f"a branch of Jinja in `{node.name}` that may be compiled another way"
    yield from (Need(id, what, text, node.id, _compares_rows(text)) for id in (node.id, *node.parents))
    in_sight = re.sub(r"--.*", "", compiled).lower()
    for parent in (nodes[id] for id in node.parents if compiled):
        name = parent.id.split(".")[-1 if parent.kind == "source" else 2]
        if picks_table(text, name) and not re.search(rf"{re.escape(_short_name(parent))}\b", in_sight):
            whole = f"{node.raw_sql} {compiled}"
            yield Need(parent.id, what, whole, node.id, bool(_STAR.search(whole)))


def _hook_needs(node: Node, hooks: str, mentioned: set[str]) -> Iterator[Need]:
    what = f"a hook of `{node.name}`"
    for other in sorted({node.id, *mentioned}):
        yield Need(
            other, what, hooks, node.id, bool(_STAR.search(hooks) or _INSERTS_BY_POSITION.search(hooks))
        )
    if export := _EXPORTS.search(hooks):  # its reader is outside the log, and would outlast the model
        yield Need(node.id, f"{what} that hands it on", hooks, None, "select" not in export[0].lower())


def _is_enabled_at_times(entry: Entry) -> bool:
    setting = f"enabled={(entry.get('unrendered_config') or {}).get('enabled')},{_raw(entry)}"
    return entry.get("resource_type") in ("model", "snapshot") and bool(_ENABLED_AT_TIMES.search(setting))


def _short_name(node: Node) -> str:
    return (node.table or node.name.lower()).rpartition(".")[2]


def _compares_rows(sql: str) -> bool:
    return bool(_STAR.search(sql) and _COMPARES_ROWS.search(sql))


def _generic_test_needs(entry: Entry, macros: Macros) -> Iterator[Need]:
    """A test of one column goes with that column. Whatever else it spells, it needs."""
    owner, arguments, name = _tested_node(entry), _arguments(entry), entry["test_metadata"].get("name")
    what = f"a `{name}` test"
    others = {key: value for key, value in arguments.items() if key not in ("model", "column_name")}
    column = str(arguments.get("column_name") or entry.get("column_name") or "")
    if not re.fullmatch(r'\w*|["`][^"`]+["`]', column) or name in _KEY_TESTS:
        others["expression"] = column
    sql = " ".join([*macros.called_by(f"test_{name}()"), re.sub(r"'[^']*'", "", _compiled(entry))])
    if column:
        sql = re.sub(rf"(?i)(?<!\w){re.escape(column)}(?!\w)", "", sql)
    given = macros.expanded(_strings(list(others.values()), with_keys=True))
    text = f"{given} {(entry.get('config') or {}).get('where') or ''} {sql if name != 'unique' else ''}"
    # Such as dbt_utils.equality: it compares or counts all columns.
    is_total = not column and bool(
        re.search(r"equality|table_column", str(name)) or _SUBTRACTS_ROWS.search(sql)
    )
    if name == "relationships":
        yield from (
            Need(id, what, text, owner)
            for id in _depends_on(entry)
            if id != owner or len(_depends_on(entry)) == 1
        )
        text = f"{(entry.get('config') or {}).get('where') or ''}"
    elif name in ("accepted_values", "not_null"):
        text = f"{others.get('expression') or ''} {(entry.get('config') or {}).get('where') or ''}"
    else:
        yield from (
            Need(id, what, f"{text} {column}", owner, is_total) for id in _depends_on(entry) if id != owner
        )
    if owner and (text.strip() or is_total):
        yield Need(owner, what, text, owner, is_total)


def _tested_node(test: Entry) -> str | None:
    """Before dbt 1.5 there is no `attached_node`, and the tested node is the one in the `model` argument."""
    if test.get("attached_node"):
        return str(test["attached_node"])
    names = re.findall(r"""['"]([^'"]+)['"]""", str(_arguments(test).get("model") or ""))
    parents = _depends_on(test)
    return next(
        (id for id in parents if names and id.endswith(f".{names[-1]}")), parents[-1] if parents else None
    )


def _arguments(test: Entry) -> Entry:
    arguments = (test.get("test_metadata") or {}).get("kwargs") or {}
    return {**arguments, **(arguments.get("arguments") or {})}


def _names(value: str | Iterable[str] | None) -> tuple[str, ...]:
    """Column names, or nothing if any is an expression."""
    parts = value.split(",") if isinstance(value, str) else value or ()
    names = tuple(str(part).strip().strip('"`').lower() for part in parts)
    return names if all(re.fullmatch(r"[\w$]+( \w+)*", name) for name in names) else ()


def _strings(value: object, *, with_keys: bool = False) -> str:
    if isinstance(value, dict):
        kept = {
            k: v
            for k, v in value.items()
            if k not in ("description", "label", "type", "data_type", "granularity")
        }
        value = [*(value if with_keys else ()), *kept.values()]
    if isinstance(value, list):
        return " ".join(filter(None, (_strings(part, with_keys=with_keys) for part in value)))
    return value if isinstance(value, str) else ""


def _depends_on(entry: Entry) -> list[str]:
    return list(dict.fromkeys((entry.get("depends_on") or {}).get("nodes") or ()))


def _raw(entry: Entry) -> str:
    return str(entry.get("raw_code") or entry.get("raw_sql") or "")


def _compiled(entry: Entry) -> str:
    return str(entry.get("compiled_code") or entry.get("compiled_sql") or "")
