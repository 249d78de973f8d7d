"""Where a model's or a column's lineage starts and ends: its sources, and the dashboards beyond it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from reports.document import ModelUsage
from reports.document.ledger import CompleteUsage, Ledger
from reports.document.usage import Downstream


class Part(NamedTuple):
    model: str
    column: str | None = None

    def __str__(self) -> str:
        return f"{self.model}.{self.column}" if self.column else self.model


class Lineage:
    def __init__(self, complete: CompleteUsage):
        models, self._ledger = complete.models, complete.ledger
        self._models = {model.name: model for model in models}
        self._parents: dict[Part, list[Part]] = defaultdict(list)
        self._children: dict[Part, list[Part]] = defaultdict(list)
        for parent, child in (edge for model in models for edge in _edges_into(model)):
            self._parents[child].append(parent)
            self._children[parent].append(child)

    def sources(self, part: Part) -> list[str]:
        upstream = _beyond(part, self._parents)
        return sorted(str(each) for each in upstream if not self._models[each.model].parents)

    def downstream(self, part: Part) -> list[Downstream]:
        through: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        for each in _beyond(part, self._children):
            for dashboard in _dashboards(self._models[each.model], each.column, self._ledger):
                through[dashboard].add(str(each))
        found = [
            Downstream(name=name, tool=tool, through=sorted(read)) for (name, tool), read in through.items()
        ]
        return sorted(found, key=lambda dashboard: (dashboard.name, dashboard.tool or ""))


def _edges_into(model: ModelUsage) -> Iterator[tuple[Part, Part]]:
    for parent in model.parents:
        yield Part(parent), Part(model.name)
    for column in model.columns:
        for source in column.sources:
            yield Part(source.model, source.column), Part(model.name, column.name)


def _beyond(start: Part, steps: Mapping[Part, list[Part]]) -> set[Part]:
    reached, edge = {start}, {start}
    while edge := {other for part in edge for other in steps.get(part, ())} - reached:
        reached |= edge
    return reached - {start}


def _dashboards(model: ModelUsage, column: str | None, ledger: Ledger) -> Iterator[tuple[str, str | None]]:
    """Each one's name and tool."""
    for who in ledger.readers_of(ledger.models[model.name], column):
        if who.dashboard:
            yield who.dashboard, who.tool
    for each in model.dependents:
        if each.is_content and (not column or each.needs(column)):
            yield each.name, each.tool
