"""A manifest's entries, whichever version of dbt wrote them."""

from collections.abc import Iterator
from typing import Any

Entry = dict[str, Any]

# Settings that cannot name a column. Any other may, whichever adapter it belongs to.
PLAIN_SETTINGS = {
    *(
        "alias",
        "schema",
        "database",
        "target_schema",
        "target_database",
        "materialized",
        "strategy",
        "enabled",
        "full_refresh",
    ),
    *("tags", "labels", "query_tag", "meta", "docs", "group", "access", "grants", "column_types"),
    *("on_schema_change", "on_configuration_change", "incremental_strategy", "static_analysis"),
}
_NOT_NAMES = ("description", "label", "type", "data_type", "granularity")


def texts(value: object, *, with_keys: bool = False) -> Iterator[str]:
    """The strings in a setting, however they are nested."""
    if isinstance(value, dict):
        for key, part in value.items():
            if key not in _NOT_NAMES:
                yield from texts([key if with_keys else None, part], with_keys=with_keys)
    elif isinstance(value, list):
        for part in value:
            yield from texts(part, with_keys=with_keys)
    elif isinstance(value, str) and value:
        yield value


def strings(value: object, *, with_keys: bool = False) -> str:
    return " ".join(texts(value, with_keys=with_keys))


def depends_on(entry: Entry) -> list[str]:
    return list(dict.fromkeys((entry.get("depends_on") or {}).get("nodes") or ()))


def raw_sql(entry: Entry) -> str:
    return str(entry.get("raw_code") or entry.get("raw_sql") or "")


def compiled_sql(entry: Entry) -> str:
    return str(entry.get("compiled_code") or entry.get("compiled_sql") or "")
