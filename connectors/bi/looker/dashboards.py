"""LookML's dashboards, which are YAML, and its data tests, as saved content."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from connectors.bi.looker import liquid
from connectors.bi.looker.syntax import Node
from connectors.bi.looker.views import queried_fields
from connectors.bi.record import Dashboard, FieldId, Place, Tile, Unreadable

_LINE = "__line__"
_LISTS = ("fields", "dimensions", "measures", "pivots", "fill_fields", "sorts", "subtotals")

Entry = dict[str, Any]


class _Loader(yaml.BaseLoader):
    """Every value is text, and each mapping has its line."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return {**super().construct_mapping(node, deep), _LINE: node.start_mark.line + 1}


def read_dashboards(text: str, path: str) -> list[Dashboard] | Unreadable:
    try:
        documents = [each for each in yaml.load_all(text, _Loader) if each]
        entries = [entry for each in documents for entry in (each if isinstance(each, list) else [each])]
        return [_dashboard(entry, path) for entry in entries]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        return Unreadable(
            place=Place(path, mark.line + 1 if mark else 1), problem="it is not YAML", text=text
        )
    except (TypeError, AttributeError, KeyError):
        return Unreadable(place=Place(path, 1), problem="it is not laid out as a dashboard is", text=text)


def read_test(test: Node) -> Dashboard:
    tiles = (
        Tile(title=test.name, place=q.place, dataset=q.name, fields=tuple(queried_fields(q, q.name)))
        for q in test.all("explore_source")
    )
    return Dashboard(id=test.name, title=test.value, place=test.place, noun="data test", tiles=tuple(tiles))


def _dashboard(entry: Entry, path: str) -> Dashboard:
    elements = [*(entry.get("elements") or ()), *(entry.get("filters") or ())]
    tiles = [
        _tile(query, element, path)
        for element in elements
        for query in element.get("merged_queries") or [element]
    ]
    return Dashboard(
        id=str(entry["dashboard"]),
        title=str(entry.get("title") or entry["dashboard"]),
        place=Place(path, entry[_LINE]),
        tiles=tuple(tile for tile in tiles if tile.fields),
    )


def _tile(query: Entry, element: Entry, path: str) -> Tile:
    calculations = _calculations(query)
    names = [*_names(query), *(name for each in calculations for name in _names(each))]
    expressions = (
        each.get(key) for each in (query, *calculations) for key in ("expression", "filter_expression")
    )
    ids = [liquid.field_id(name.split()[0], "") for name in names if name.strip()]
    ids += (id for text in expressions if text for id in liquid.named_fields(text, ""))
    fields: list[FieldId] = [id for id in dict.fromkeys(ids) if id.view]  # the rest are its calculations
    return Tile(
        title=str(element.get("title") or element.get("name") or ""),
        place=Place(path, query[_LINE]),
        dataset=query.get("explore", "").lower() or None,
        scope=query.get("model", "").lower() or None,
        fields=tuple(fields),
        shown=tuple(liquid.field_id(name, "") for name in query.get("fields") or () if "." in name),
    )


def _calculations(query: Entry) -> list[Entry]:
    found = query.get("dynamic_fields") or []
    if isinstance(found, str):
        with suppress(ValueError):
            return list(json.loads(found))
    return list(found)


def _names(entry: Entry) -> Iterator[str]:
    for key in (*_LISTS, "field", "based_on"):
        value = entry.get(key) or []
        yield from [value] if isinstance(value, str) else value
    yield from entry.get("filters") or ()
    listeners = entry.get("listen") or []
    for listener in listeners if isinstance(listeners, list) else [listeners]:
        yield from (name for name in (listener or {}).values() if isinstance(name, str))
    yield from (each["field_name"] for each in entry.get("join_fields") or ())
