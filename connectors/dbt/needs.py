"""What a dbt project relies on besides its models' compiled SQL: keys, tests, hooks, metrics, Jinja."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from connectors.project import SNAPSHOT_COLUMNS, Need, Node

Entry = dict[str, Any]

_REF = re.compile(r"""\bref\(\s*(?:['"][^'"]+['"]\s*,\s*)?['"]([^'"]+)['"]""")
_JINJA_TAG = re.compile(r"(\{%.*?%\}|\{\{.*?\}\}|\{#.*?#\})", re.DOTALL)
_BLOCK = re.compile(r"\{%[-+]?\s*(\w+)")
_INTROSPECTS = re.compile(r"\b(run_query|load_result|get_(column_values|single_value|query_results\w*))\s*\(")
# Tags, and the blocks whose text is captured rather than compiled.
_ALL_JINJA = re.compile(r"\{%[-+]?\s*(?:set\s+\w+\s*-?%|call\b).*?end(?:set|call)|\{[%{].*?[%}]\}", re.DOTALL)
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
    macros = _Macros(manifest.get("macros") or {}, project_name)
    by_word = defaultdict(list)
    for node in nodes.values():
        for word in {node.name.lower(), (node.table or "").rpartition(".")[2], node.id.split(".")[2].lower()}:
            by_word[word].append(node.id)

    def mentioned(text: str) -> set[str]:
        return {id for word in set(re.findall(r"\w+", text.lower())) for id in by_word.get(word, ())}

    for id, entry in manifest["nodes"].items():
        kind = entry.get("resource_type")
        if id in nodes:
            yield from _own_needs(nodes[id], macros)
            if hooks := macros.expanded(_strings([nodes[id].config.get(hook) for hook in _HOOKS])):
                for other in sorted({id, *mentioned(hooks)}):
                    yield Need(other, f"a hook of `{nodes[id].name}`", hooks, id, bool(_STAR.search(hooks)))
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
            used = {*_depends_on(entry), *(mentioned(text) if kind == "operation" else ())}
            is_total = bool(_COMPARES_ROWS.search(text) and _STAR.search(text))
            yield from (
                Need(other, f"the {what} `{entry.get('name')}`", text, None, is_total)
                for other in sorted(used)
            )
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


class _Macros:
    def __init__(self, macros: dict[str, Entry], project_name: str):
        self.bodies: dict[str, str] = defaultdict(str)
        for macro in macros.values():
            package = str(macro.get("package_name"))
            if package == project_name or not package.startswith("dbt"):  # dbt's own name no column of ours
                self.bodies[str(macro.get("name")).removeprefix("default__")] += macro.get("macro_sql") or ""

    def called_by(self, text: str) -> list[str]:
        """The bodies of the macros that the text calls, however indirectly."""
        found: dict[str, str] = {}
        pending = [text] if self.bodies else []
        while pending:
            for name in re.findall(r"(\w+)\s*\(", pending.pop()):
                if name in self.bodies and name not in found:
                    found[name] = self.bodies[name]
                    pending.append(found[name])
        return list(found.values())

    def expanded(self, text: str) -> str:
        return " ".join([text, *self.called_by(text)]).strip()


def _own_needs(node: Node, macros: _Macros) -> Iterator[Need]:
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
    if _INTROSPECTS.search(macros.expanded(node.raw_sql)):
        what = f"a query that `{node.name}` runs as it compiles"
        text = macros.expanded(" ".join(_ALL_JINJA.findall(node.raw_sql)))
        yield from (Need(id, what, text, node.id) for id in node.parents)
    skipped = list(_skipped_branches(node.raw_sql, node.compiled_sql or ""))
    for body in macros.called_by(node.raw_sql):
        if re.search(r"is_incremental|target\.", body):
            skipped.append(body)
        elif "var(" in body:
            skipped += _skipped_branches(body, node.compiled_sql or "")
    if text := macros.expanded(" ".join(skipped)):
        what = f"a branch of Jinja in `{node.name}` that may be compiled another way"
        is_total = bool(_STAR.search(text) and _COMPARES_ROWS.search(text))
        yield from (Need(id, what, text, node.id, is_total) for id in (node.id, *node.parents))


def _skipped_branches(raw: str, compiled: str) -> Iterator[str]:
    """The inside of `{% if %}` blocks, less the SQL that this compilation shows to be there anyway."""
    if "if" not in raw:
        return
    compiled = " ".join(compiled.split())
    conditions: list[str] = []
    variables = ""
    for index, piece in enumerate(_JINJA_TAG.split(raw)):
        block = match[1] if index % 2 and (match := _BLOCK.match(piece)) else None
        if block == "if":
            conditions.append(piece)
        elif block == "endif":
            conditions = conditions[:-1]
        elif conditions and not piece.startswith("{#"):
            # A short piece may stand in the compiled SQL by chance.
            is_compiled = len(piece.split()) > 8 and " ".join(piece.split()) in compiled
            if not is_compiled or "is_incremental" in "".join(conditions):
                yield piece
                if index % 2:  # it may use a name that was set further up
                    yield variables
                    variables = ""
        elif index % 2 and not piece.startswith("{#") and re.search(r"\sif\s", piece):
            yield piece  # `{{ 'a' if is_incremental() else 'b' }}`
        elif block == "set":
            variables += piece


def _generic_test_needs(entry: Entry, macros: _Macros) -> Iterator[Need]:
    """A test of one column goes with that column. Whatever else it spells, it needs."""
    owner, arguments, name = _tested_node(entry), _arguments(entry), entry["test_metadata"].get("name")
    what = f"a `{name}` test"
    others = {key: value for key, value in arguments.items() if key not in ("model", "column_name")}
    column = str(arguments.get("column_name") or entry.get("column_name") or "")
    if not re.fullmatch(r'\w*|["`][^"`]+["`]', column) or name in _KEY_TESTS:
        others["expression"] = column
    text = f"{_strings(others)} {(entry.get('config') or {}).get('where') or ''}"
    text += macros.bodies.get(f"test_{name}", "")
    # Such as dbt_utils.equality: it compares or counts all columns.
    is_total = not column and bool(re.search(r"equality|table_column", str(name)))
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
