"""Models and columns that the log shows to be too young to judge.

Age runs from the first sighting. Each build resets a table's creation time, so that proves only great age.
"""

from collections.abc import Iterator
from datetime import date, timedelta

from connectors.project import NodeKind
from usage_advisor.analysis.doubts.doubt import Cause, Doubt
from usage_advisor.analysis.models import Model, parents_first
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.sql.reads import ANY, Output

_MOST_MODELS = 0.8


def age_doubts(usage: ProjectUsage) -> Iterator[Doubt]:
    days = usage.config.thresholds.min_history_days
    cutoff = usage.history.days[-1] - timedelta(days)
    built = [model for model in parents_first(usage.models) if model.has_sql and model.table]
    first_built, first_read = _first_builds(usage), _first_reads(usage)
    shows_all_builds = _is_manifest_newer(usage) and len(first_built) >= _MOST_MODELS * len(built)
    old_columns = _OldColumns(usage, cutoff)

    for model in built:
        first = min(first_built.get(model, date.max), first_read.get(model, date.max))
        if model in first_built and first > cutoff:
            yield Doubt.about(model, Cause.YOUNG_MODEL, first=first, days=days)
        elif first == date.max and shows_all_builds and not _is_known_to_be_old(model, cutoff, usage):
            yield Doubt.about(model, Cause.UNBUILT_MODEL, days=days)
        elif young := old_columns.all_but(model):
            yield Doubt(
                Cause.YOUNG_COLUMN, model.name, {model: young}, facts={"cutoff": cutoff, "days": days}
            )


def _is_manifest_newer(usage: ProjectUsage) -> bool:
    compiled_at = usage.project.generated_at
    return compiled_at is not None and compiled_at.date() >= usage.history.days[-1]


def _is_known_to_be_old(model: Model, cutoff: date, usage: ProjectUsage) -> bool:
    table = usage.tables.get(model.table or "")
    return model.is_deprecated or bool(table and table.created and table.created <= cutoff)


def _first_builds(usage: ProjectUsage) -> dict[Model, date]:
    return {model: builds.first for model, builds in usage.traffic.builds.items() if builds.first}


def _first_reads(usage: ProjectUsage) -> dict[Model, date]:
    first: dict[Model, date] = {}
    for reference in usage.traffic.references:
        if reference.runs and reference.succeeded:
            for model in filter(None, map(usage.owners.get, reference.reads.tables)):
                first[model] = min(reference.runs.first, first.get(model, date.max))
    return first


class _OldColumns:
    """What each model was built with by the cutoff."""

    def __init__(self, usage: ProjectUsage, cutoff: date):
        self._usage, self._cutoff = usage, cutoff
        self._columns: dict[Model, set[str]] = {}

    def all_but(self, model: Model) -> list[str]:
        """No build's SQL shows the columns that dbt adds to a snapshot."""
        is_snapshot = model.node.kind is NodeKind.SNAPSHOT
        columns = [column for column in model.columns if column in model.outputs or not is_snapshot]
        return [column for column in columns if not self._is_old(model, column)]

    def _is_old(self, model: Model, column: str) -> bool:
        if model not in self._columns:
            self._columns[model] = {ANY}  # unless the log shows otherwise; it also ends a cycle
            old = {output.name for output in self._old_outputs(model) if self._was_passed_on(output)}
            if not old.isdisjoint(model.columns):  # else the builds show other SQL altogether
                self._columns[model] = old
        return not self._columns[model].isdisjoint((column, ANY))

    def _old_outputs(self, model: Model) -> Iterator[Output]:
        builds = self._usage.traffic.builds.get(model)
        for build in builds.versions if builds else ():
            if build.reads.lineage and build.runs.first <= self._cutoff:
                yield from build.reads.lineage.outputs

    def _was_passed_on(self, output: Output) -> bool:
        """A star in an old build is expanded as of today, so what it passes on has its upstream age."""
        owners = self._usage.owners
        return all(self._is_old(owners[table], column) for table, column in output.starred if table in owners)
