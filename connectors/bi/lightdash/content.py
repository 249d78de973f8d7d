"""Charts and dashboards, as `lightdash download` writes them."""

import re
from collections.abc import Iterator

from connectors.bi.entries import Entry, Faults
from connectors.bi.lightdash.views import Views
from connectors.bi.record import Dashboard, Field, FieldId, Origin, Tile, View

_ID_KEYS = {"dimensions", "metrics", "fieldId", "dimensionId", "baseMetricId", "timeDimensionId"}
_REFERENCE = re.compile(r"\$\{\s*(\w+\.[\w.]+)\s*\}")


class Content:
    def __init__(self, code: list[Entry], views: Views, faults: Faults) -> None:
        self._views, self._faults = views, faults
        self.calculations: list[View] = []
        self.dashboards: list[Dashboard] = []
        self._charts: dict[str, list[Tile]] = {}
        self._shown: set[str] = set()
        for entry in code:
            with faults.caught():
                if "metricQuery" in entry or "sql" in entry:
                    self._charts.setdefault(entry["slug"].text, []).extend(self._chart(entry))
        for entry in code:
            with faults.caught():
                if "tiles" in entry:
                    self.dashboards.append(self._dashboard(entry))
        self.dashboards += (
            Dashboard(id=slug, title=tiles[0].title, place=tiles[0].place, noun="chart", tiles=tuple(tiles))
            for slug, tiles in self._charts.items()
            if tiles and slug not in self._shown
        )

    def _chart(self, entry: Entry) -> list[Tile]:
        title, query = entry["name"].text, entry["metricQuery"]
        if not query:
            return [
                Tile(title=title, place=entry.place, sql=sql) for sql in self._views.sql(entry["sql"], "")
            ]
        explore = query["exploreName"].name or entry["tableName"].name
        custom = [*query["additionalMetrics"].items(), *query["customDimensions"].items()]
        own = {each["name"].name for each in query["tableCalculations"].items()}
        own |= {id for each in custom for id in _own_ids(each)}
        fields = [
            *self._with_ids(query, own, explore),
            *(field for each in custom for field in self._calculation(each, entry["slug"].name, explore)),
            *self._referenced(query, own),
        ]
        return [Tile(title=title, place=entry.place, dataset=explore, fields=tuple(dict.fromkeys(fields)))]

    def _with_ids(self, holder: Entry, own: set[str], explore: str) -> Iterator[FieldId]:
        for each in holder.strings("values"):
            key = each.keys[-2] if isinstance(each.keys[-1], int) else each.key
            if key in _ID_KEYS and each.name not in own:
                yield from self._views.with_id(each.name) or [
                    FieldId(explore, each.name.removeprefix(f"{explore}_"))
                ]

    def _referenced(self, query: Entry, own: set[str]) -> Iterator[FieldId]:
        """By table calculations, and by the filters of custom metrics."""
        names = [
            name for each in query["tableCalculations"].strings() for name in _REFERENCE.findall(each.text)
        ]
        names += [each.text for each in query.strings("values") if each.key == "fieldRef"]
        for name in names:
            if name.lower().replace(".", "_") not in own and not name.startswith(("lightdash.", "ld.")):
                yield self._views.field(name, "")

    def _calculation(self, entry: Entry, chart: str, explore: str) -> Iterator[FieldId]:
        table = entry["table"].name or explore
        if entry["baseDimensionName"]:
            yield self._views.field(entry["baseDimensionName"].text, table)
        if sql := self._views.sql(entry["sql"], table):
            field = Field(
                name=f"{entry['name'].name} of {chart}",
                place=entry.place,
                sql=sql,
                origin=Origin.SAVED,
                is_measure="additionalMetrics" in entry.keys,
                is_editable=False,
            )
            self.calculations.append(View(name=table, place=entry.place, fields=(field,), is_editable=False))
            yield FieldId(table, field.name)

    def _dashboard(self, entry: Entry) -> Dashboard:
        tiles: list[Tile] = []
        for slug in (tile["properties"]["chartSlug"] for tile in entry["tiles"].items()):
            self._shown.add(slug.text)
            tiles += self._charts.get(slug.text, ())
            if slug and slug.text not in self._charts:
                self._faults.add(slug.place, f"its chart `{slug.text}` was not downloaded")
        targets = (each for each in entry["filters"].walk("values") if isinstance(each.value, dict))
        for target in targets:
            if target["fieldId"] and not target["isSqlColumn"]:
                fields = tuple(self._with_ids(target, set(), target["tableName"].name))
                tiles.append(Tile(title="a filter", place=target.place, fields=fields))
        return Dashboard(
            id=entry["slug"].text, title=entry["name"].text, place=entry.place, tiles=tuple(tiles)
        )


def _own_ids(custom: Entry) -> tuple[str, str]:
    return custom["id"].name, f"{custom['table'].name}_{custom['name'].name}"
