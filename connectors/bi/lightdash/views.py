"""Lightdash's tables as views, and their joins as datasets."""

import re
from collections import defaultdict
from collections.abc import Iterator

from connectors.bi.entries import Entry, Faults
from connectors.bi.lightdash.tables import Definition, Kind, Table
from connectors.bi.record import OWN_TABLE, Dataset, Field, FieldId, Join, Origin, View, field_mark
from connectors.bi.templated import column, plain_texts

_INTERVALS = (
    *("raw", "year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"),
    *("year_num", "quarter_num", "month_num", "week_num", "day_of_week_index", "day_of_month_num"),
    *("day_of_year_num", "hour_of_day_num", "minute_of_hour_num", "day_of_week_name", "month_name"),
    "quarter_name",
)
_INTERVAL = re.compile(rf"(.+?)_(?:{'|'.join(_INTERVALS)})")
_REFERENCE = re.compile(r"\$\{\s*([^{}]+?)\s*\}")
_VALUE = re.compile(r"\$\{\s*(?:lightdash|ld)\.[^{}]*\}")  # a parameter or a user's attribute, always quoted
_IN_A_LINK = re.compile(r"\brow\.(\w+\.\w+)")


def reference(text: str, table: str) -> FieldId:
    *qualifier, name = text.strip().lower().split(".", 1)
    return FieldId(qualifier[0] if qualifier else table, name)


def without_interval(name: str) -> str:
    found = _INTERVAL.fullmatch(name)
    return found[1] if found else name


class Views:
    def __init__(self, tables: list[Table], faults: Faults) -> None:
        self._faults = faults
        self.views: list[View] = []
        self.datasets: list[Dataset] = []
        self._names: dict[str, set[str]] = defaultdict(set)  # of the fields under each table or alias
        self._listed: set[str] = set()  # the names in lists, which a cut must edit
        readable = []
        for table in tables:
            with faults.caught(f"{table.name} {table.entry.value}"):
                self._names[table.name].update(table.definitions)
                self._listed.update(_listed_names(table))
                readable.append(table)
        for table in readable:
            with faults.caught(f"{table.name} {table.entry.value}"):
                self.datasets += self._datasets(table)
        for table in readable:
            with faults.caught(f"{table.name} {table.entry.value}"):
                self.views.append(self._view(table))

    def field(self, text: str, table: str) -> FieldId:
        """A date's intervals, such as `paid_at_month`, count as the date."""
        field = reference(text, table)
        names, plain = self._names.get(field.view, ()), without_interval(field.name)
        return FieldId(field.view, plain) if field.name not in names and plain in names else field

    def with_id(self, id: str) -> list[FieldId]:
        """A chart writes `<table>_<field>`, and either part may hold underscores."""
        id = id.lower()
        splits = ((id[: gap.start()], id[gap.end() :]) for gap in re.finditer("_", id))
        fields = (
            self.field(f"{table}.{name}", table)
            for table, rest in splits
            if table in self._names
            for name in dict.fromkeys([rest, rest.replace("__", ".")])
        )
        return [field for field in fields if field.name in self._names[field.view]]

    def sql(self, entry: Entry, table: str, own: str = OWN_TABLE) -> tuple[str, ...]:
        def mark(found: re.Match[str]) -> str:
            return own if found[1] == "TABLE" else field_mark(self.field(found[1], table))

        texts = plain_texts(_VALUE.sub("NULL", entry.text), entry.place, self._faults, table)
        return tuple(_REFERENCE.sub(mark, text) for text in texts)

    def _view(self, table: Table) -> View:
        source = table.setting("sql_from")
        queries = tuple(f"SELECT * FROM {text}" for text in self.sql(source, table.name))
        keys = {each.name for each in table.setting("primary_key").items()}
        needs = [*self._filtered(table, "default_filters", "required_filters")]
        needs += [
            self.field(each.text, table.name)
            for each in table.setting("default_time_dimension")["field"].items()
        ]
        return View(
            name=table.name,
            place=(table.written or table.entry).place,
            fields=tuple(self._field(table, each, each.name in keys) for each in table.definitions.values()),
            node=table.node.id if table.node and not source else None,
            queries=queries,
            needs=tuple(needs),
            is_editable=table.written is not None or not table.entry["meta"],
        )

    def _filtered(self, table: Table, *keys: str) -> Iterator[FieldId]:
        for key in keys:
            yield from self._filters(table.setting(key), table.name)

    def _filters(self, filters: Entry, table: str) -> tuple[FieldId, ...]:
        keys = (each.key for item in filters.items() for each in item.children())
        return tuple(self.field(key, table) for key in keys if key != "required")

    def _field(self, table: Table, definition: Definition, is_key: bool) -> Field:
        settings, name = definition.settings, definition.name
        written = table.written_definitions.get(name)
        is_plain = definition.kind is Kind.COLUMN and not settings["sql"] and name not in self._listed
        is_date = settings["type"].name in ("date", "timestamp") and definition.kind is not Kind.METRIC
        intervals = {*_INTERVALS, *(each.name for each in settings["time_intervals"].items())}
        return Field(
            name=name,
            place=(written or definition).settings.place,
            sql=self._value(table, definition),
            filters=self._filters(settings["filters"], table.name),
            needs=tuple(self._needs(table, definition)),
            other_names=tuple(f"{name}_{each}" for each in sorted(intervals)) if is_date else (),
            origin=Origin.GENERATED if is_plain else Origin.WRITTEN,
            is_measure=definition.kind is Kind.METRIC,
            is_key=is_key,
            is_editable=written is not None,
        )

    def _value(self, table: Table, definition: Definition) -> tuple[str, ...]:
        sql = self.sql(definition.settings["sql"], table.name)
        if definition.kind is Kind.COLUMN:
            own = ".".join([column(definition.name.split(".")[0]), *definition.name.split(".")[1:]])
            # Its entry goes with a column of its name, even one that its own SQL does not read.
            return (*sql, own) if not sql or definition.name in table.columns else sql
        host = definition.column
        return sql or ((field_mark(FieldId(table.name, host["name"].name)),) if host else ())

    def _needs(self, table: Table, definition: Definition) -> Iterator[FieldId]:
        settings, host = definition.settings, definition.column
        if host and host["name"].name.strip('"`') != definition.name:
            yield FieldId(table.name, host["name"].name.strip('"`'))
        named = (*settings["distinct_keys"].items(), *settings["default_time_dimension"]["field"].items())
        yield from (self.field(each.text.strip("${}"), table.name) for each in named)
        for link in (
            *settings["urls"].strings(),
            *settings["image"].strings(),
            *settings["richText"].strings(),
        ):
            yield from (self.field(name, table.name) for name in _IN_A_LINK.findall(link.text))

    def _datasets(self, table: Table) -> Iterator[Dataset]:
        keys = ("joins", "sql_filter", "sql_where")
        if any(table.setting(key) for key in keys):
            yield self._dataset(table.name, table, *map(table.setting, keys))
        for explore in table.setting("explores").children():
            yield self._dataset(explore.key.lower(), table, *(explore[key] for key in keys), explore=explore)

    def _dataset(
        self, name: str, table: Table, joins: Entry, *conditions: Entry, explore: Entry | None = None
    ) -> Dataset:
        for join in joins.items():
            self._names[join["alias"].name or join["join"].name].update(self._names[join["join"].name])
        place = (table.written or table.entry).place
        own = (
            [
                each
                for key in ("default_filters", "required_filters")
                for each in self._filters(explore[key], table.name)
            ]
            if explore
            else []
        )
        added = explore["additional_dimensions"].children() if explore else []
        sql = [*conditions, *(each["sql"] for each in added)]
        return Dataset(
            name=name,
            place=place,
            view=table.name,
            alias=table.name,
            joins=tuple(
                Join(
                    view=join["join"].name,
                    alias=join["alias"].name or join["join"].name,
                    place=place,
                    sql=self.sql(join["sql_on"], table.name, table.name),
                )
                for join in joins.items()
            ),
            sql=tuple(text for each in sql for text in self.sql(each, table.name, table.name)),
            needs=tuple(own),
        )


def _listed_names(table: Table) -> Iterator[str]:
    for view, item in table.lists(table.entry):
        name = reference(item.text.removeprefix("-"), view).name
        yield from (name, without_interval(name))
