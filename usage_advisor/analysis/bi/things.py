"""What a BI tool defines, tied to the project's models and columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from connectors.bi import record
from connectors.bi.tools import Source, tool_of
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.references import Part
from usage_advisor.sql.reads import Calculation


@dataclass(eq=False, slots=True)
class BiView:
    source: Source
    record: record.View
    fields: list["BiField"] = field(default_factory=list)
    needs: list["BiField"] = field(default_factory=list)
    parts: set[Part] = field(default_factory=set)  # that it needs whichever fields are asked for
    is_derived: bool = False  # it has SQL of its own, which no cut edits

    @property
    def models(self) -> list[Model]:
        return models_in(self.parts)

    @property
    def label(self) -> str:
        return _label(self.source, tool_of(self.source.site).view_noun, self.record.name, self.record.place)


@dataclass(eq=False, slots=True)
class Evaluation:
    """What one branch of a field's SQL reads: at least one of each set, and of each list."""

    columns: list[set[Part]]
    fields: list[list["BiField"]]


@dataclass(eq=False, slots=True)
class BiField:
    view: BiView
    record: record.Field
    evaluations: list[Evaluation] = field(default_factory=list)
    needs: list["BiField"] = field(default_factory=list)
    dependents: list["BiField"] = field(default_factory=list)
    twins: list["BiField"] = field(default_factory=list)  # of other views, and written in the same block
    parts: set[Part] = field(default_factory=set)  # also through other fields
    calculation: Calculation | None = None  # its business logic, if it has any
    is_resolved: bool = True

    @property
    def name(self) -> str:
        return f"{self.view.record.name}.{self.record.name}"

    @property
    def tool(self) -> str:
        return self.view.source.tool

    @property
    def label(self) -> str:
        return _label(self.view.source, "field", self.name, self.record.place)


@dataclass(eq=False, slots=True)
class BiJoin:
    record: record.Join
    views: list[BiView]
    needs: list[BiField]
    parts: set[Part]


@dataclass(eq=False, slots=True)
class BiDataset:
    source: Source
    record: record.Dataset
    views: list[BiView]  # those of its base's name
    joins: list[BiJoin]
    needs: list[BiField]  # of its filters
    parts: set[Part]  # of its filters
    access_filters: list[BiField]

    @property
    def all_views(self) -> list[BiView]:
        return [*self.views, *(view for join in self.joins for view in join.views)]

    @property
    def label(self) -> str:
        return _label(
            self.source, tool_of(self.source.site).dataset_noun, self.record.name, self.record.place
        )


@dataclass(eq=False, slots=True)
class BiDashboard:
    """Any saved content."""

    source: Source
    record: record.Dashboard
    owners: list[str]  # their names; none under pseudonyms
    fields: list[BiField]
    datasets: list[BiDataset]
    parts: set[Part]
    is_live: bool = True  # else it is dormant

    @property
    def title(self) -> str:
        return self.record.title

    @property
    def tool(self) -> str:
        return self.source.tool

    @property
    def columns(self) -> dict[Model, list[str]]:
        return by_model(self.parts)

    @property
    def label(self) -> str:
        return _label(self.source, self.record.noun, self.title, self.record.place)


@dataclass(eq=False, slots=True)
class Spot:
    """What could not be read or found, and all that it may need."""

    source: Source
    record: record.Unreadable
    parts: set[Part] | None  # None: anything


def tool_title(tool: str) -> str:
    return tool if tool == "dbt" else tool.capitalize()


def models_in(parts: Iterable[Part]) -> list[Model]:
    return sorted({model for model, _ in parts})


def by_model(parts: Iterable[Part]) -> dict[Model, list[str]]:
    found: dict[Model, list[str]] = {}
    for model, column in sorted(parts, key=lambda part: (part[0].name, part[1] or "")):
        found.setdefault(model, []).extend([column] if column else [])
    return found


def parts_of(things: Iterable[BiField | BiView]) -> set[Part]:
    return set().union(*(thing.parts for thing in things))


def _label(source: Source, noun: str, name: str, place: record.Place) -> str:
    return f"the {tool_title(source.tool)} {noun} `{name}`" + (f" ({place})" if place.line else "")
