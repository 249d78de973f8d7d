"""The YAML of new columns: what the team wrote about their source, carried over."""

import re
from typing import Any

from connectors.platforms import platform_of
from connectors.project import Node, NodeKind
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.properties import entry_of
from usage_advisor.sql import names

_LABELS = ("meta", "tags", "policy_tags")
# Our own marks, and what a BI tool defines there, are about the original alone.
_NOT_INHERITED = ("advisor", "metrics", "additional_dimensions", "joins")

WARNING = "Deprecated. To be removed on {}."  # no comma or colon, so that any style of YAML takes it
EARLIER_WARNING = re.compile(WARNING.format(r"[\d-]{10}"))


def column_entry(
    models: Models,
    stored: str,
    *origins: tuple[Node, str],
    text: str | None = None,
    data_type: str | None = None,
) -> dict[str, Any]:
    """A copy keeps its description and type; a column that is derived has `text`, and its origins' labels."""
    entry: dict[str, Any] = {
        "name": template.escaped(stored if _is_quoted(models, stored) else stored.lower())
    }
    if _is_quoted(models, stored):
        entry["quote"] = True
    documented = [_documented(models, node, name) for node, name in origins]
    original = str(documented[0].get("description") or "") if documented else ""
    if description := template.escaped(text) if text else EARLIER_WARNING.sub("", original).strip():
        entry["description"] = description
    if data_type := data_type or (_data_type(models, *origins[0]) if origins and not text else None):
        entry["data_type"] = data_type
    for known in documented:
        _merge_labels(entry, known)
        if config := _merge_labels(entry.get("config", {}), known.get("config")):
            entry["config"] = config
    if "policy_tags" in entry:  # BigQuery takes one for a column
        entry["policy_tags"] = entry["policy_tags"][:1]
    return entry


def typed(columns: list[dict[str, Any]], has_contract: bool) -> list[dict[str, Any]]:
    """A contract needs each column's type. Without one, a type is only something more to keep up."""
    if not has_contract:
        return [{key: value for key, value in column.items() if key != "data_type"} for column in columns]
    for column in columns:
        if "data_type" not in column:
            raise Declined(
                f"a contract is enforced on it, and the full type of `{column['name']}` is not known"
            )
    return columns


def _data_type(models: Models, node: Node, name: str) -> str | None:
    """dbt makes the table with a contract's types, so one without its scale would round the values."""
    table = models.project.tables.get(node.table or "")
    listed = table.columns[name].data_type if table and name in table.columns else None
    declared = node.columns.get(name, {}).get("data_type") if node.has_contract else None
    is_whole = listed and listed.lower() not in platform_of(models.dialect).ddl.incomplete_types
    return declared or (listed.lower() if listed and is_whole and '"' not in listed else None)


def inherited(meta: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in meta.items() if key not in _NOT_INHERITED}


def as_text(value: Any) -> Any:
    """The manifest has it rendered, and dbt must not render it again."""
    if isinstance(value, dict):
        return {key: as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_text(item) for item in value]
    return template.escaped(value) if isinstance(value, str) else value


def _documented(models: Models, node: Node, name: str) -> dict[str, Any]:
    """As the YAML has it, so that `doc()` stays a reference; failing that, as the manifest does."""
    entry = entry_of(models.workspace, node) if models.is_own(node) and node.kind is NodeKind.MODEL else None
    if column := entry and entry.column(name):
        return column.data
    known = dict(as_text(node.columns.get(name, {})))
    if known.get("meta") or known.get("tags"):  # dbt repeats them under `config`, and refuses them in both
        known.pop("config", None)
    return known


def _merge_labels(into: dict[str, Any], labels: Any) -> dict[str, Any]:
    for key in _LABELS if isinstance(labels, dict) else ():
        if isinstance(value := labels.get(key), dict):
            if meta := inherited(value):
                into[key] = meta | {name: kept for name, kept in into.get(key, {}).items() if kept}
        elif value:
            into[key] = list(
                dict.fromkeys([*into.get(key, []), *(value if isinstance(value, list) else [value])])
            )
    return into


def _is_quoted(models: Models, stored: str) -> bool:
    return names.identifier(stored, models.dialect).quoted
