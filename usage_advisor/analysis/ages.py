"""Models and columns that the log shows to be too young to judge.

Age runs from the first sighting, never from a table's creation time, which each build resets.
"""

from datetime import date, timedelta

from connectors.project import Project
from usage_advisor.analysis.liveness import Hold
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.traffic import Traffic
from usage_advisor.sql.reads import ANY


class Ages:
    def __init__(
        self, project: Project, models: list[Model], traffic: Traffic, last_day: date, min_days: int
    ):
        self.holds: list[Hold] = []
        self.young: set[Model] = set()
        self._traffic = traffic
        self._cutoff = last_day - timedelta(min_days)
        self._old_columns: dict[Model, set[str]] = {}
        first_built = {
            m: min(build.runs.first for build in b.versions) for m, b in traffic.builds.items() if b.versions
        }
        first_read = self._first_reads()
        built = [model for model in models if model.has_sql and model.table]
        is_manifest_newer = project.generated_at and project.generated_at.date() >= last_day
        shows_all_builds = is_manifest_newer and len(first_built) >= 0.8 * len(built)
        for model in built:
            first = min(first_built.get(model, date.max), first_read.get(model, date.max))
            if model in first_built and first > self._cutoff:
                self._hold(model, f"it was first seen on {first}, under {min_days} days before the log ends")
            elif first == date.max and shows_all_builds:
                self._hold(model, "the log has no build of it, so it may be newer than the log")
            elif young := self._young_columns(model):
                reason = f"no build up to {self._cutoff} has it, so it is under {min_days} days old"
                self.holds.append(Hold(model, reason, young))

    def _hold(self, model: Model, reason: str) -> None:
        self.young.add(model)
        self.holds.append(Hold(model, reason))

    def _first_reads(self) -> dict[Model, date]:
        first: dict[Model, date] = {}
        for reference in self._traffic.references:
            for table in reference.reads.tables:
                if reference.runs and reference.runs.succeeded and (model := self._traffic.owners.get(table)):
                    first[model] = min(reference.runs.first, first.get(model, date.max))
        return first

    def _young_columns(self, model: Model) -> list[str]:
        old = self._old(model)
        return [] if ANY in old else [column for column in model.columns if column not in old]

    def _old(self, model: Model) -> set[str]:
        """What was built by the cutoff; `ANY` where the log does not show."""
        if model not in self._old_columns:
            self._old_columns[model] = {ANY}
            builds, owners = self._traffic.builds.get(model), self._traffic.owners
            # A star in an old build is expanded as of today, so what it passes on has its upstream age.
            old = {
                output.name
                for runs, reads, _ in (builds.versions if builds else ())
                if reads.lineage and runs.first <= self._cutoff
                for output in reads.lineage.outputs
                if all(self._old(owners[t]) & {column, ANY} for t, column in output.starred if t in owners)
            }
            if not old.isdisjoint(model.columns):  # else the builds show other SQL altogether
                self._old_columns[model] = old
        return self._old_columns[model]
