"""The keys that tests and constraints declare, and the columns that a generic test needs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from connectors.dbt.entries import Entry, compiled_sql, depends_on, strings
from connectors.dbt.jinja import Macros
from connectors.project import ProjectReference

_KEY_TESTS = {
    "unique": "column_name",
    "expect_column_values_to_be_unique": "column_name",
    "unique_combination_of_columns": "combination_of_columns",
    "expect_compound_columns_to_be_unique": "column_list",
}

_SUBTRACTS_ROWS = re.compile(
    r"\b(except|minus|intersect)(\s+(distinct|all))?[\s(]+select\s+\*", re.IGNORECASE
)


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


def generic_test_references(entry: Entry, macros: Macros) -> Iterator[ProjectReference]:
    """A test of one column goes with that column. Whatever else it spells, it needs."""
    owner, arguments, name = _tested_node(entry), _arguments(entry), entry["test_metadata"].get("name")
    what = f"a `{name}` test"
    others = {key: value for key, value in arguments.items() if key not in ("model", "column_name")}
    column = str(arguments.get("column_name") or entry.get("column_name") or "")
    if not re.fullmatch(r'\w*|["`][^"`]+["`]', column) or name in _KEY_TESTS:
        others["expression"] = column
    sql = " ".join([*macros.called_by(f"test_{name}()"), re.sub(r"'[^']*'", "", compiled_sql(entry))])
    if column:
        sql = re.sub(rf"(?i)(?<!\w){re.escape(column)}(?!\w)", "", sql)
    where = str((entry.get("config") or {}).get("where") or "")
    given = macros.expanded(strings(list(others.values()), with_keys=True))
    text = f"{given} {where} {sql if name != 'unique' else ''}"
    # Such as dbt_utils.equality: it compares or counts all columns.
    is_total = not column and bool(
        re.search(r"equality|table_column", str(name)) or _SUBTRACTS_ROWS.search(sql)
    )
    if name == "relationships":
        yield from (
            ProjectReference(id, what, text, owner)
            for id in depends_on(entry)
            if id != owner or len(depends_on(entry)) == 1
        )
        text = where
    elif name in ("accepted_values", "not_null"):
        text = f"{others.get('expression') or ''} {where}"
    else:
        yield from (
            ProjectReference(id, what, f"{text} {column}", owner, is_total)
            for id in depends_on(entry)
            if id != owner
        )
    if owner and (text.strip() or is_total):
        yield ProjectReference(owner, what, text, owner, is_total)


def _tested_node(test: Entry) -> str | None:
    """Before dbt 1.5 there is no `attached_node`, and the tested node is the one in the `model` argument."""
    if test.get("attached_node"):
        return str(test["attached_node"])
    names = re.findall(r"""['"]([^'"]+)['"]""", str(_arguments(test).get("model") or ""))
    parents = depends_on(test)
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
