"""The fields that a saved Looker query needs. Its filters' values are never kept."""

import json
import re
from collections.abc import Iterable, Iterator

from connectors.bi.entries import Entry
from connectors.bi.looker.views import OWN_MODELS
from connectors.bi.record import FieldId, Place, Tile

_LISTS = ("fields", "pivots", "fill_fields", "subtotals", "sorts")
_NAME = re.compile(r"(\w+)\.(\w+)(?: .*)?")  # a sort goes on with its direction
_REFERENCE = re.compile(r"\$\{(\w+\.\w+)")


def tiles_of(query: Entry, title: str, place: Place) -> Iterator[Tile]:
    """A calculation's own name has no dot, and so is no field."""
    names = [each.text for key in _LISTS for each in query[key].items()]
    names += [each.key for each in query["filters"].children()]
    names += _REFERENCE.findall(query["filter_expression"].text)
    names += _calculated_from(decoded(query["dynamic_fields"]))
    yield from tile_of(query["model"], query["view"], names, title, place)


def tile_of(model: Entry, explore: Entry, names: Iterable[str], title: str, place: Place) -> Iterator[Tile]:
    if is_of_warehouse(model):
        fields = field_ids(names)
        yield Tile(
            title=title, place=place, dataset=explore.name or None, scope=model.name or None, fields=fields
        )


def is_of_warehouse(model: Entry) -> bool:
    return model.name not in OWN_MODELS


def field_ids(names: Iterable[str]) -> tuple[FieldId, ...]:
    matches = (_NAME.fullmatch(name.strip().lower()) for name in names)
    return tuple(dict.fromkeys(FieldId(found[1], found[2]) for found in matches if found))


def decoded(entry: Entry) -> Entry:
    """Looker sends some JSON inside a string."""
    if not isinstance(entry.value, str):
        return entry
    try:
        return Entry(json.loads(entry.text or "null"), entry.document, entry.keys)
    except (ValueError, RecursionError):
        raise entry.error("is not valid JSON") from None


def _calculated_from(calculations: Entry) -> Iterator[str]:
    for each in calculations.items():
        yield from (
            each["based_on"].text,
            *(argument.text for argument in each["args"].items()[:1] if isinstance(argument.value, str)),
        )
        yield from (filter.key for filter in each["filters"].children())
        for key in ("expression", "filter_expression"):
            yield from _REFERENCE.findall(each[key].text)
