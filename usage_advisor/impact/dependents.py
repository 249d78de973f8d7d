"""All that needs a model, other than models: in the log, in files, and by the project's promises."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, cached_property

from connectors.project import Project
from usage_advisor.analysis.doubts.doubt import Doubt
from usage_advisor.analysis.doubts.mismatch import mismatch_doubts
from usage_advisor.analysis.doubts.objects import recorded_doubts
from usage_advisor.analysis.doubts.words import statement_doubts
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Parts, Reference, ReferenceKind, SqlReference
from usage_advisor.history.actors import ActorKind
from usage_advisor.impact.proposal import Draft
from usage_advisor.sql.reads import ANY

_DAYS_APART = 28  # between the first and the last run of a query that comes back

Needs = dict[Reference, set[str]]  # the columns that each needs of one model


class Dependents:
    def __init__(self, usage: ProjectUsage):
        self._usage = usage
        self._statements = list(filter(self._counts, usage.traffic.references))
        self._needs: dict[Model, Needs] = {}
        self._unexplained = cache(self._find_unexplained)

    def of(self, model: Model) -> Needs:
        """Made when asked for, since those of all models together would take much room."""
        if model not in self._needs:
            self._needs[model] = {
                reference: {column for parts in self._parts(reference) for column in parts.get(model, ())}
                for reference in self._by_model.get(model, ())
            }
        return self._needs[model]

    def reading(self, table: str) -> list[SqlReference]:
        """The statements that read it or fill it, be it a model's or not."""
        return self._by_table.get(table, [])

    def looking_for(self, names: set[str]) -> list[SqlReference]:
        """The statements that a new table of one of these names could mislead."""
        return [each for name in sorted(names) for each in self._by_lookup.get(name, ())]

    def is_current(self, dependent: Reference) -> bool:
        """Only a one-off query from before the window is not. A job's next run may simply not be due."""
        if not isinstance(dependent, SqlReference) or dependent.is_definition or not (runs := dependent.runs):
            return True
        is_scheduled = any(actor.kind in (ActorKind.JOB, ActorKind.DBT) for actor in runs.actors)
        return (
            runs.last >= self._usage.history.start
            or is_scheduled
            or (runs.last - runs.first).days >= _DAYS_APART
        )

    @cached_property
    def mismatches(self) -> list[Doubt]:
        """Where the log has the models elsewhere, so that their dependents are not known."""
        return list(mismatch_doubts(self._usage))

    @cached_property
    def views(self) -> list[Draft]:
        """Those outside dbt."""
        views = {each.name: each for each in self._statements if each.kind is ReferenceKind.VIEW}
        return [
            Draft(name=name, table=name, parents=set(view.reads.tables), view=view, old_sql=view.statement)
            for name, view in views.items()
            if not view.reads.problem and len(view.reads.writes) <= 1
        ]

    def _counts(self, reference: SqlReference) -> bool:
        """A query of a model's own hook or macro is judged from its source, and a replaced view is gone."""
        if not reference.succeeded or reference.owner:
            return False
        latest = self._usage.traffic.definitions.get(reference.name)
        if reference.kind is not ReferenceKind.VIEW or not latest or latest.problem:
            return True
        return len(reference.reads.writes) > 2 or latest.lineage == reference.reads.lineage

    @cached_property
    def _by_table(self) -> dict[str, list[SqlReference]]:
        found = defaultdict(list)
        for reference in self._statements:
            for table in reference.reads.tables.union(write.table for write in reference.reads.writes):
                found[table].append(reference)
        return found

    @cached_property
    def _by_lookup(self) -> dict[str, list[SqlReference]]:
        found = defaultdict(list)
        for reference in self._statements:
            for name in reference.reads.lookups:
                found[name].append(reference)
        return found

    @cached_property
    def _by_model(self) -> dict[Model, list[Reference]]:
        others = (each for each in self._usage.other_references if each.kind is not ReferenceKind.PROJECT)
        found = defaultdict(list)
        for reference in (*self._statements, *others):
            for model in {model for parts in self._parts(reference) for model in parts}:
                found[model].append(reference)
        return found

    def _parts(self, reference: Reference) -> tuple[Parts, ...]:
        return reference.named, reference.starred, *self._unexplained(reference)

    def _find_unexplained(self, reference: Reference) -> tuple[Parts, ...]:
        """What a statement may need, going by its words or by the warehouse's record."""
        if not isinstance(reference, SqlReference):
            return ()
        in_words = statement_doubts(reference, self._usage) if reference.reads.problem else ()
        recorded = recorded_doubts(reference, self._usage) if reference.recorded else ()
        return tuple(doubt.reach or {} for doubt in (*in_words, *recorded))


def promises(model: Model, project: Project, ids: set[str], usage: ProjectUsage) -> Needs:
    """To readers whom the log need not show. An exposure binds while `project` still declares it."""
    table = usage.tables.get(model.table or "")
    exposures = [each for each in project.exposures if not ids.isdisjoint(each.nodes)]
    names = [f"the exposure `{each.name}`" for each in exposures if not usage.bi.accounts_for(each)]
    names += ["other projects, to which it is public"] if model.node.is_public else []
    names += ["customers"] if model.is_customer_facing else []
    names += [table.hidden_reader] if table and table.hidden_reader else []
    promise = Reference(kind=ReferenceKind.PROJECT, name="", named={model: [ANY]})
    return {replace(promise, name=name): {ANY} for name in names}
