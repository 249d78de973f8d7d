"""`ProjectUsage.bi`: every tool's fields, datasets and dashboards, by the models and columns they need."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TypeVar

from connectors.bi.record import Origin
from connectors.bi.tools import Source
from connectors.project import Exposure
from usage_advisor.analysis.bi import exposures, use
from usage_advisor.analysis.bi.columns import Binder
from usage_advisor.analysis.bi.linking import Linked
from usage_advisor.analysis.bi.logic import find_logic
from usage_advisor.analysis.bi.spots import find_spots
from usage_advisor.analysis.bi.things import BiDashboard, BiField, BiView, models_in, parts_of
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.name_search import NameIndex
from usage_advisor.analysis.references import Part, Reference
from usage_advisor.analysis.traffic.demand import Query
from usage_advisor.config import Config
from usage_advisor.sql.reads import ANY, Calculation

MODELING_TOOLS = ("looker", "omni", "lightdash")
Thing = TypeVar("Thing", BiField, BiDashboard)


class BiLayer:
    def __init__(
        self,
        sources: Sequence[Source],
        binder: Binder,
        log: Sequence[Reference],
        last_day: date,
        config: Config,
    ):
        """`log` is all the SQL that consumers ran."""
        self.sources = sources
        self._config = config
        linked = [Linked(source, binder, names_owners=not config.actors.pseudonyms) for source in sources]
        names = NameIndex(binder.copies.names() if sources else ())
        self.views = [view for each in linked for view in each.views.values()]
        self.fields = [field for each in linked for field in each.fields.values()]
        self.datasets = [dataset for each in linked for dataset in each.datasets.values()]
        self.dashboards = [dashboard for each in linked for dashboard in each.dashboards]
        self.spots = [spot for each in linked for spot in find_spots(each, names)]
        for each in linked:
            find_logic(each)
            self._find_dormant(each, last_day)

        self.queried = use.may_have_run(self.fields, use.parts_read(log if sources else ()))
        self.queried.update(_in_tools_history(linked))
        self.in_use = use.with_needs([*self.queried, *_defined_or_saved(linked)])
        # No cut can take these out: they are in use or fixed, or share a block with a field that is.
        self.lasting = use.with_needs_and_twins([*self.in_use, *filter(use.is_fixed, self.fields)])

    def views_of(self, model: Model) -> list[BiView]:
        return [view for view in self.views if (model, None) in view.parts]

    def fields_of(self, model: Model, column: str | None = None) -> list[BiField]:
        """That need it, less those that a tool makes for every column."""
        return _needing(self._fields, model, column)

    def dashboards_of(self, model: Model, column: str | None = None) -> list[BiDashboard]:
        """That need it, live or dormant."""
        return _needing(self._dashboards, model, column)

    def wrote(self, query: Query) -> bool:
        """From a model that we have, as Looker writes all that it sends."""
        return query.is_from({source.tool for source in self.sources if source.tool in MODELING_TOOLS})

    def tools_joining(self, one: Model, other: Model) -> set[str]:
        """Those with a dataset that has them both."""
        return {tool for tool, models in self._datasets if one in models and other in models}

    def tools_defining(self, model: Model, calculation: Calculation) -> set[str]:
        """Those with a field of which a query's calculation is all or part."""
        return {
            field.tool
            for field in self.fields_of(model, calculation.columns[0])
            if (field.calculation and field.calculation.sql == calculation.sql)
            or calculation.alias.rpartition(".")[2] in (field.record.name, *field.record.other_names)
        }

    def accounts_for(self, exposure: Exposure) -> bool:
        """We see what its dashboards use, or advisor.toml releases it."""
        released = self._config.released_exposures
        is_released = any(fnmatchcase(exposure.name.lower(), glob.lower()) for glob in released)
        return is_released or bool(exposures.dashboards_of(exposure, self.dashboards))

    def as_exposures(self) -> Iterator[Exposure]:
        """Each dashboard, once for each of its owners."""
        for each in self.dashboards:
            nodes = tuple(model.node.id for model in models_in(each.parts))
            yield from (Exposure(each.title, nodes, owner) for owner in each.owners)

    def texts(self) -> Iterator[str]:
        """All that may name a table, also one that is no model."""
        for view in self.views:
            yield from (*view.record.tables, *view.record.queries, *view.record.other_sql)
        yield from (sql for field in self.fields for sql in field.record.sql if "select" in sql.lower())
        for dataset in self.datasets:
            yield from (*dataset.record.sql, *(sql for join in dataset.record.joins for sql in join.sql))
        yield from (tile.sql for each in self.dashboards for tile in each.record.tiles if tile.sql)
        yield from (spot.record.text for spot in self.spots)

    def _find_dormant(self, linked: Linked, last_day: date) -> None:
        run = {run.dashboard for run in linked.source.model.runs}
        promised = linked.source.site.project.exposures
        exposed = {
            each for exposure in promised for each in exposures.dashboards_of(exposure, linked.dashboards)
        }
        for each in linked.dashboards:
            is_old = use.is_dormant(each, last_day, self._config.thresholds.confident_history_days)
            each.is_live = not is_old or each in exposed or each.record.id in run

    @cached_property
    def _fields(self) -> dict[Part, list[BiField]]:
        return _by_part(field for field in self.fields if field.record.origin is not Origin.GENERATED)

    @cached_property
    def _datasets(self) -> list[tuple[str, list[Model]]]:
        return [(each.source.tool, models_in(parts_of(each.all_views))) for each in self.datasets]

    @cached_property
    def _dashboards(self) -> dict[Part, list[BiDashboard]]:
        return _by_part(self.dashboards)


def _in_tools_history(linked: list[Linked]) -> Iterator[BiField]:
    return (field for each in linked for run in each.source.model.runs for field in each.fields_of_run(run))


def _defined_or_saved(linked: list[Linked]) -> Iterator[BiField]:
    """The fields that a dataset's definition, or live content, needs."""
    for each in linked:
        yield from use.needed_by_definitions(each)
        yield from (field for dashboard in each.dashboards if dashboard.is_live for field in dashboard.fields)


def _by_part(things: Iterable[Thing]) -> dict[Part, list[Thing]]:
    found = defaultdict(list)
    for thing in things:
        for part in thing.parts.union((model, None) for model, _ in thing.parts):
            found[part].append(thing)
    return found


def _needing(index: dict[Part, list[Thing]], model: Model, column: str | None) -> list[Thing]:
    return list(dict.fromkeys([*index.get((model, column), ()), *index.get((model, ANY), ())]))
