"""Superset's export, as a zip or a folder: datasets, charts and dashboards."""

import json
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from connectors.bi.entries import Entry, Faults, UnreadableError, parse, text_at
from connectors.bi.files import MAX_FILE_MB, paths_under
from connectors.bi.record import BiModel, Dashboard, Field, FieldId, Origin, Place, Tile, View
from connectors.bi.templated import column, plain_texts
from connectors.bi.tool import Site, Tool

MAX_UNZIPPED_MB = 500

_KINDS = ("datasets", "charts", "dashboards")  # not `databases`, which may hold passwords
_FIELD_KEYS = {"groupby", "columns", "all_columns", "x_axis", "column_name", "metric", "metrics"}
_VALUE_KEYS = ("comparator", "val", "label", "viz_type", "verbose_name", "extra_form_data")


def read(site: Site) -> BiModel:
    export = _Export(site)
    for path, text in _files(site, export.faults):
        export.add(path, text)
    return export.model()


TOOL = Tool(read=read)


def _files(site: Site, faults: Faults) -> Iterator[tuple[str, str]]:
    start = site.settings.path or Path()
    is_one = (site.folder / start.expanduser()).is_file()
    patterns = ("*.yaml", "*.yml", "*.zip")
    for path in [start.expanduser().as_posix()] if is_one else paths_under(site.folder, start, *patterns):
        with faults.caught():
            if is_one or path.endswith(".zip"):
                yield from _unzipped(site.folder, path, faults)
            elif _kind(path):
                yield path, text_at(site.folder, path)


def _unzipped(folder: Path, path: str, faults: Faults) -> Iterator[tuple[str, str]]:
    try:
        with zipfile.ZipFile(folder / path) as archive:
            members = [member for member in archive.infolist() if _kind(member.filename)]
            if sum(member.file_size for member in members) > MAX_UNZIPPED_MB << 20:
                raise UnreadableError(Place(path), f"it unzips to over {MAX_UNZIPPED_MB} MB")
            for member in members:
                inner = f"{path}/{member.filename}"
                if member.file_size > MAX_FILE_MB << 20:
                    faults.add(Place(inner), f"it is over {MAX_FILE_MB} MB")
                else:
                    yield inner, archive.read(member).decode("utf-8-sig")
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error):
        raise UnreadableError(Place(path), "it is not a whole zip file as Superset exports it") from None


def _kind(path: str) -> str | None:
    file = PurePosixPath(path)
    if file.suffix not in (".yaml", ".yml") or file.name.startswith("."):
        return None
    if file.name == "metadata.yaml" and file.parent.name not in _KINDS:
        return "metadata"
    return next((part for part in reversed(file.parts[-3:-1]) if part in _KINDS), None)


@dataclass(frozen=True)
class _Dataset:
    view: str
    names: set[str]  # of its columns and metrics


class _Export:
    def __init__(self, site: Site) -> None:
        self.faults = Faults()
        self._site = site
        self._entries: dict[str | None, list[Entry]] = defaultdict(list)
        self._datasets: dict[str, _Dataset] = {}  # by uuid
        self._charts: dict[str, list[Tile]] = defaultdict(list)  # by uuid; two exports may hold one chart
        self._views: list[View] = []
        self._shown: set[str] = set()
        self._calculations = 0

    def add(self, path: str, text: str) -> None:
        with self.faults.caught(text):
            entry = parse(text, path)
            if _kind(path) != "metadata" and not entry["uuid"].text:
                raise entry.error("has no `uuid`")
            self._entries[_kind(path)].append(entry)

    def model(self) -> BiModel:
        if not self._entries["datasets"]:
            self.faults.add(Place(str(self._site.settings.path)), "it holds no dataset of a Superset export")
        seen: Counter[str] = Counter()
        for entry in self._entries["datasets"]:
            with self.faults.caught(entry.document.text):
                name = entry["table_name"].name
                seen[name] += 1
                self._add_dataset(entry, name if seen[name] == 1 else f"{name} ({seen[name]})")
        for entry in self._entries["charts"]:
            with self.faults.caught(entry.document.text):
                self._charts[entry["uuid"].text].append(self._chart(entry))
        content = [*self._dashboards(), *self._loose_charts()]
        kinds = [
            entry.value.get("type") for entry in self._entries["metadata"] if isinstance(entry.value, dict)
        ]
        return BiModel(
            views=tuple(self._views),
            dashboards=tuple(content),
            unreadable=tuple(self.faults),
            has_all_content="assets" in kinds,
        )

    def _add_dataset(self, entry: Entry, name: str) -> None:
        fields = [
            *(self._field(name, each, each["column_name"]) for each in entry["columns"].items()),
            *(self._field(name, each, each["metric_name"]) for each in entry["metrics"].items()),
        ]
        is_virtual = bool(entry["sql"].text.strip())
        parts = [entry[key].text for key in ("catalog", "schema", "table_name")]
        table = ".".join(part for part in parts if part and "{{" not in part)
        self._views.append(
            View(
                name=name,
                place=entry["sql" if is_virtual else "table_name"].place,
                fields=tuple(fields),
                tables=() if is_virtual else (table,),
                queries=self._sql(entry["sql"], name),
                is_editable=False,
            )
        )
        self._datasets[entry["uuid"].text] = _Dataset(name, {field.name for field in fields})

    def _field(self, view: str, entry: Entry, name: Entry) -> Field:
        expression = entry["expression"]
        is_synced = expression.name in ("", "count(*)")
        return Field(
            name=name.name,
            place=name.place,
            sql=self._sql(expression, view) if expression.name else (column(name.text),),
            origin=Origin.GENERATED if is_synced else Origin.WRITTEN,
            is_measure=name.key == "metric_name",
            is_editable=False,
        )

    def _sql(self, entry: Entry, view: str) -> tuple[str, ...]:
        return plain_texts(entry.text, entry.place, self.faults, view)

    def _dataset(self, uuid: Entry) -> _Dataset:
        if uuid.text not in self._datasets:
            raise uuid.error("names a dataset that the export lacks")
        return self._datasets[uuid.text]

    def _chart(self, entry: Entry) -> Tile:
        """Its settings differ by the kind of chart, so any that is a field's name counts."""
        dataset, title = self._dataset(entry["dataset_uuid"]), entry["slice_name"].text
        settings = [*_settings(entry["params"]), *_settings(entry["query_context"])]
        names = [each.name for each in settings if each.name in dataset.names or _names_field(each)]
        formulas = {each.text: each for each in reversed(settings) if each.key == "sqlExpression"}
        saved = [self._calculation(each, dataset, title) for each in formulas.values()]
        if saved:
            self._views.append(
                View(name=dataset.view, place=entry.place, fields=tuple(saved), is_editable=False)
            )
        names += [field.name for field in saved]
        fields = tuple(FieldId(dataset.view, name) for name in dict.fromkeys(names))
        return Tile(title=title, place=entry["slice_name"].place, fields=fields)

    def _calculation(self, entry: Entry, dataset: _Dataset, chart: str) -> Field:
        self._calculations += 1
        return Field(
            name=f"custom sql {self._calculations} of {chart.lower()}",
            place=entry.place,
            sql=self._sql(entry, dataset.view),
            origin=Origin.SAVED,
            is_measure=any("metric" in str(key) for key in entry.keys),
            is_rendering=any("filter" in str(key) for key in entry.keys),
            is_editable=False,
        )

    def _dashboards(self) -> Iterator[Dashboard]:
        for entry in self._entries["dashboards"]:
            with self.faults.caught(entry.document.text):
                title = entry["dashboard_title"]
                tiles = (*self._tiles(entry["position"]), *self._filters(entry["metadata"]))
                yield Dashboard(id=entry["uuid"].text, title=title.text, place=title.place, tiles=tiles)

    def _tiles(self, position: Entry) -> Iterator[Tile]:
        for uuid in position.strings():
            if uuid.key == "uuid":
                self._shown.add(uuid.text)
                if uuid.text not in self._charts:
                    self.faults.add(uuid.place, "it shows a chart that the export lacks")
                yield from self._charts.get(uuid.text, ())

    def _filters(self, metadata: Entry) -> Iterator[Tile]:
        for control in metadata["native_filter_configuration"].items():
            for target in control["targets"].items():
                if target["datasetUuid"]:
                    with self.faults.caught(metadata.document.text):
                        yield self._filter(control, target)

    def _filter(self, control: Entry, target: Entry) -> Tile:
        dataset = self._dataset(target["datasetUuid"])
        others = [each.name for each in control.strings("defaultDataMask", *_VALUE_KEYS)]
        names = [target["column"]["name"].name, *(name for name in others if name in dataset.names)]
        fields = tuple(FieldId(dataset.view, name) for name in dict.fromkeys(names) if name)
        return Tile(title=control["name"].text, place=target.place, fields=fields)

    def _loose_charts(self) -> Iterator[Dashboard]:
        for uuid, tiles in self._charts.items():
            if tiles and uuid not in self._shown:
                first = tiles[0]
                yield Dashboard(
                    id=uuid, title=first.title, place=first.place, noun="chart", tiles=tuple(tiles)
                )


def _settings(entry: Entry) -> Iterator[Entry]:
    """Its strings. Some hold JSON, as an ordering does: `["amount", false]`."""
    for each in entry.strings(*_VALUE_KEYS):
        try:
            inner = json.loads(each.text) if each.text.startswith(("{", "[")) else None
        except (ValueError, RecursionError):
            if each.key in ("params", "query_context"):
                raise each.error("is not valid JSON") from None
            inner = None
        if inner is not None:
            yield from _settings(
                Entry(
                    parse(json.dumps(inner, ensure_ascii=False), each.document.path).value,
                    each.document,
                    each.keys,
                )
            )
        elif each.name:
            yield each


def _names_field(entry: Entry) -> bool:
    *_, key = (key for key in entry.keys if isinstance(key, str))
    return key in _FIELD_KEYS and "params" in entry.keys
