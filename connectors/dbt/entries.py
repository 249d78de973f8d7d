"""A manifest's entries, whichever version of dbt wrote them."""

from typing import Any

Entry = dict[str, Any]


def strings(value: object, *, with_keys: bool = False) -> str:
    if isinstance(value, dict):
        kept = {
            k: v
            for k, v in value.items()
            if k not in ("description", "label", "type", "data_type", "granularity")
        }
        value = [*(value if with_keys else ()), *kept.values()]
    if isinstance(value, list):
        return " ".join(filter(None, (strings(part, with_keys=with_keys) for part in value)))
    return value if isinstance(value, str) else ""


def depends_on(entry: Entry) -> list[str]:
    return list(dict.fromkeys((entry.get("depends_on") or {}).get("nodes") or ()))


def raw_sql(entry: Entry) -> str:
    return str(entry.get("raw_code") or entry.get("raw_sql") or "")


def compiled_sql(entry: Entry) -> str:
    return str(entry.get("compiled_code") or entry.get("compiled_sql") or "")
