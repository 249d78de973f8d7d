"""Finding the views and fields that a name stands for. Where it is ambiguous, every candidate counts."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from connectors.bi.record import BiModel, Dataset, Field, FieldId, Tile, View


@dataclass(eq=False, slots=True)
class LinkedView:
    record: View
    fields: list["LinkedField"] = field(default_factory=list)
    by_name: dict[str, list["LinkedField"]] = field(default_factory=dict)

    @property
    def scopes(self) -> tuple[str, ...]:
        return self.record.scopes

    def add(self, fields: Iterable[Field]) -> None:
        for record in fields:
            linked = LinkedField(self, record)
            self.fields.append(linked)
            for name in {record.name, *record.other_names}:
                self.by_name.setdefault(name, []).append(linked)

    def named(self, name: str) -> list["LinkedField"]:
        return self.by_name.get(name, [])


@dataclass(eq=False, slots=True)
class LinkedField:
    view: LinkedView
    record: Field

    @property
    def name(self) -> str:
        return f"{self.view.record.name}.{self.record.name}"


class Lookup:
    def __init__(self, model: BiModel):
        self.views: list[LinkedView] = []
        self._views: dict[str, list[LinkedView]] = defaultdict(list)
        self._datasets: dict[str, list[Dataset]] = defaultdict(list)
        self._aliased: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for dataset in model.datasets:
            self._datasets[dataset.name].append(dataset)
            for alias, name in aliases_of(dataset).items():
                self._aliased[alias][name].update(dataset.scopes)
        for view in sorted(model.views, key=_only_adds_fields):
            hosts = self.views_called(view.name) if _only_adds_fields(view) else []
            for linked in hosts or [self._add(view)]:
                linked.add(view.fields)

    def views_named(self, name: str, scopes: Collection[str] = ()) -> list[LinkedView]:
        return _in_scope(self._views.get(name, []), scopes)

    def views_called(self, alias: str, scopes: Collection[str] = ()) -> list[LinkedView]:
        """Those of this name, and those that any dataset calls so."""
        aliased = self._aliased.get(alias, {})
        others = [name for name in aliased if name != alias and _overlap(aliased[name], scopes)]
        return [view for name in (alias, *others) for view in self.views_named(name, scopes)]

    def views_in(self, dataset: Dataset) -> dict[str, list[LinkedView]]:
        """By their aliases."""
        return {alias: self.views_named(name, dataset.scopes) for alias, name in aliases_of(dataset).items()}

    def datasets_of(self, tile: Tile) -> list[Dataset]:
        return _in_scope(self._datasets.get(tile.dataset or "", []), [tile.scope] if tile.scope else [])

    def from_view(self, view: LinkedView, id: FieldId) -> list[LinkedField]:
        if id.view == view.record.name and (own := view.named(id.name)):
            return own
        return _fields(self.views_called(id.view, view.scopes), id)

    def from_dataset(self, dataset: Dataset, id: FieldId) -> list[LinkedField]:
        name = aliases_of(dataset).get(id.view)
        views = self.views_named(name, dataset.scopes) if name else self.views_called(id.view, dataset.scopes)
        return _fields(views, id)

    def from_tile(self, tile: Tile, id: FieldId) -> list[LinkedField]:
        found = [each for dataset in self.datasets_of(tile) for each in self.from_dataset(dataset, id)]
        return found or _fields(self.views_called(id.view), id)

    def _add(self, view: View) -> LinkedView:
        linked = LinkedView(view)
        self.views.append(linked)
        self._views[view.name].append(linked)
        return linked


def aliases_of(dataset: Dataset) -> dict[str, str]:
    return {dataset.alias: dataset.view} | {join.alias: join.view for join in dataset.joins}


def _only_adds_fields(view: View) -> bool:
    return not (view.node or view.tables or view.queries)


def _fields(views: list[LinkedView], id: FieldId) -> list[LinkedField]:
    return [each for view in views for each in view.named(id.name)]


Scoped = TypeVar("Scoped", LinkedView, Dataset)


def _in_scope(namesakes: list[Scoped], scopes: Collection[str]) -> list[Scoped]:
    return [each for each in namesakes if _overlap(each.scopes, scopes)] or namesakes


def _overlap(these: Collection[str], those: Collection[str]) -> bool:
    return not these or not those or any(scope in those for scope in these)
