"""LookML's dashboards, which are YAML, and its data tests, as saved content."""

from collections.abc import Iterator

from connectors.bi import entries
from connectors.bi.entries import Entry, UnreadableError
from connectors.bi.looker import liquid
from connectors.bi.looker.syntax import Node
from connectors.bi.looker.views import OWN_MODELS, queried_fields
from connectors.bi.record import BiModel, Dashboard, Tile, Unreadable

_LISTS = (
    "fields",
    "field",
    "dimensions",
    "measures",
    "pivots",
    "fill_fields",
    "sorts",
    "subtotals",
    "based_on",
)


def read_dashboards(text: str, path: str) -> BiModel:
    try:
        return BiModel(dashboards=tuple(map(_dashboard, entries.parse(text, path).items())))
    except UnreadableError as error:
        return BiModel(unreadable=(Unreadable(place=error.place, problem=error.problem, text=text),))


def read_test(test: Node) -> Dashboard:
    tiles = (
        Tile(title=test.name, place=q.place, dataset=q.name, fields=tuple(queried_fields(q, q.name)))
        for q in test.all("explore_source")
    )
    return Dashboard(id=test.name, title=test.value, place=test.place, noun="data test", tiles=tuple(tiles))


def _dashboard(entry: Entry) -> Dashboard:
    elements = [*entry["elements"].items(), *entry["filters"].items()]
    tiles = [_tile(query, each) for each in elements for query in each["merged_queries"].items() or [each]]
    return Dashboard(
        id=entry["dashboard"].text,
        title=entry["title"].text or entry["dashboard"].text,
        place=entry.place,
        tiles=tuple(tile for tile in tiles if tile.fields and tile.scope not in OWN_MODELS),
    )


def _tile(query: Entry, element: Entry) -> Tile:
    parts = [query, *_calculations(query["dynamic_fields"])]
    ids = [liquid.field_id(name.split()[0], "") for part in parts for name in _names(part) if name.strip()]
    for part in parts:
        ids += liquid.named_fields(f"{part['expression'].text} {part['filter_expression'].text}", "")
    return Tile(
        title=element["title"].text or element["name"].text,
        place=query.place,
        dataset=query["explore"].name or None,
        scope=query["model"].name or None,
        fields=tuple(id for id in dict.fromkeys(ids) if id.view),  # the rest are its own calculations
        shown=tuple(liquid.field_id(each.text, "") for each in query["fields"].items() if "." in each.text),
    )


def _calculations(entry: Entry) -> list[Entry]:
    is_json = isinstance(entry.value, str)
    return (entries.parse(entry.text, entry.place.path) if is_json else entry).items()


def _names(entry: Entry) -> Iterator[str]:
    yield from (item.text for key in _LISTS for item in entry[key].items())
    yield from (each.key for each in entry["filters"].children())
    yield from (each.text for each in entry["listen"].strings())
    yield from (each["field_name"].text for each in entry["join_fields"].items())
