"""dbt's semantic layer, from the manifest: a view for each semantic model, and its metrics as content."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from connectors.bi.entries import Document, Entry, Faults
from connectors.bi.record import BiModel, Dashboard, Field, FieldId, Place, Tile, View
from connectors.bi.tool import Site, Tool

_CALL = re.compile(r"""\b(Dimension|TimeDimension|Entity|Metric)\(\s*(?:name\s*=\s*)?["']([\w.]+)""")
_GRAINS = {"nanosecond", "microsecond", "millisecond", "second", "minute", "hour"}
_GRAINS |= {"day", "week", "month", "quarter", "year"}
_MEASURE_KEYS = {"measure", "input_measures", "base_measure", "conversion_measure"}
_METRIC_KEYS = {"metrics", "metric", "numerator", "denominator", "base_metric", "conversion_metric"}


def read(site: Site) -> BiModel:
    return _Layer(site.project.semantic_layer).model()


TOOL = Tool(read=read, view_noun="semantic model", needs_path=False)


class _Layer:
    def __init__(self, definitions: dict[str, dict[str, Any]]) -> None:
        self._faults = Faults()
        self._entries: dict[str, dict[str, Entry]] = defaultdict(dict)  # by kind and name
        for id, value in definitions.items():
            path = str(value.get("original_file_path") or "manifest.json").replace("\\", "/")
            name = str(value.get("name") or id).lower()
            self._entries[id.partition(".")[0]][name] = Entry(value, Document(path))
        self._views: list[View] = []
        self._measures: dict[str, list[FieldId]] = defaultdict(list)
        self._attributes: dict[str, list[FieldId]] = defaultdict(list)  # dimensions and entities
        self._entities: dict[str, set[str]] = defaultdict(set)  # of each view

    def model(self) -> BiModel:
        for name, entry in self._entries["semantic_model"].items():
            with self._faults.caught(str(entry.value)):
                self._add_view(name, entry)
        for name, entry in self._entries["metric"].items():
            with self._faults.caught(str(entry.value)):
                self._add_own_measure(name, entry["type_params"])
        content = (*self._content("metric"), *self._content("saved_query"))
        return BiModel(views=tuple(self._views), dashboards=content, unreadable=tuple(self._faults))

    def _add_view(self, name: str, entry: Entry) -> None:
        fields = []
        for each in (*entry["entities"].items(), *entry["dimensions"].items()):
            fields.append(_field(each["name"].name, each, is_key="entities" in each.keys))
            self._attributes[each["name"].name].append(FieldId(name, each["name"].name))
        for each in entry["measures"].items():
            fields.append(self._measure(name, each["name"].name, each, each))
        entities = (*(each["name"] for each in entry["entities"].items()), entry["primary_entity"])
        self._entities[name] = {each.name for each in entities}
        node = next((each.text for each in entry["depends_on"]["nodes"].items()), None)
        table = entry["node_relation"]["relation_name"].text
        tables = (table,) if table and not node else ()
        self._views.append(
            View(
                name=name,
                place=entry.place,
                fields=tuple(fields),
                node=node,
                tables=tables,
                is_editable=False,
            )
        )

    def _add_own_measure(self, name: str, parameters: Entry) -> None:
        """From dbt 1.12, a simple metric aggregates by itself."""
        aggregation = parameters["metric_aggregation_params"]
        if view := aggregation["semantic_model"].name:
            field = self._measure(view, name, aggregation if aggregation["expr"] else parameters, aggregation)
            self._views.append(View(name=view, place=parameters.place, fields=(field,), is_editable=False))

    def _measure(self, view: str, name: str, source: Entry, aggregation: Entry) -> Field:
        model = self._entries["semantic_model"].get(view)
        time = aggregation["agg_time_dimension"] or (model and model["defaults"]["agg_time_dimension"])
        window = aggregation["non_additive_dimension"]
        needed = [time, window["name"], *window["window_groupings"].items()]
        self._measures[name].append(FieldId(view, name))
        needs = tuple(FieldId(view, each.name) for each in needed if each)
        return _field(name, source, is_measure=True, needs=needs)

    def _content(self, kind: str) -> Iterator[Dashboard]:
        for name, entry in self._entries[kind].items():
            with self._faults.caught(str(entry.value)):
                title = entry["label"].text or name
                tile = Tile(title=title, place=entry.place, fields=self._needs(entry))
                noun = kind.replace("_", " ")
                yield Dashboard(id=f"{kind}.{name}", title=title, place=entry.place, noun=noun, tiles=(tile,))

    def _needs(self, start: Entry) -> tuple[FieldId, ...]:
        """Its own, and those of the metrics that it is made of."""
        fields: list[FieldId] = []
        entries = [start]
        for entry in entries:
            if entry["type_params"]["metric_aggregation_params"]:
                fields += self._measures.get(entry["name"].name, ())
            for kind, name in _mentions(entry):
                if kind != "Metric":
                    fields += self._fields(kind, name, entry.place)
                elif (metric := self._entries["metric"].get(name)) is None:
                    self._faults.add(entry.place, f"there is no metric `{name}`", name)
                elif metric not in entries:
                    entries.append(metric)
        return tuple(dict.fromkeys(fields))

    def _fields(self, kind: str, path: str, place: Place) -> list[FieldId]:
        """A dimension is written after the entities that lead to it, as in `order__state`."""
        *entities, name = path.split("__")
        if entities and name in _GRAINS and name not in self._attributes:
            *entities, name = [*entities]
        found = self._measures.get(path, []) if kind == "Measure" else self._attributes.get(name, [])
        reached = [field for field in found if self._entities[field.view].issuperset(entities[-1:])]
        if not found and name != "metric_time":
            self._faults.add(place, f"no semantic model has `{name}`", name)
        return [
            *(reached or found),
            *(key for entity in entities for key in self._attributes.get(entity, ())),
        ]


def _field(name: str, entry: Entry, **traits: Any) -> Field:
    return Field(name=name, place=entry.place, sql=(entry["expr"].text or name,), is_editable=False, **traits)


def _mentions(entry: Entry) -> Iterator[tuple[str, str]]:
    """The kind and name of what a metric or a saved query refers to."""
    for part in (entry["type_params"], entry["filter"], entry["query_params"]):
        for each in part.strings("metric_aggregation_params"):
            *_, key = (key for key in each.keys if isinstance(key, str) and key != "name")
            if calls := _CALL.findall(each.text):
                yield from ((kind, name.lower()) for kind, name in calls)
            elif key in _METRIC_KEYS:
                yield "Metric", each.name
            elif key in _MEASURE_KEYS:
                yield "Measure", each.name
            elif key in ("entity", "group_by", "base_property", "conversion_property"):
                yield "Dimension", each.name
