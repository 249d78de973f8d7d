"""`advisor check`: the effects of a pull request, less the dismissed, as a document."""

from collections.abc import Iterator

from connectors.project import Project
from reports.document.check import Change, Check, Unasked
from usage_advisor.advice import effect_words
from usage_advisor.advice.recommendations import evidence
from usage_advisor.advice.trust import warnings
from usage_advisor.analysis.doubts.days import day_doubts
from usage_advisor.analysis.doubts.mismatch import mismatch_doubts
from usage_advisor.analysis.models import make_models, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.impact.effects import Code, Effect, Severity
from usage_advisor.impact.engine import Assessment, ImpactEngine
from usage_advisor.impact.proposal import Draft
from usage_advisor.pipeline import Analysis
from usage_advisor.sql.cache import Resolver
from usage_advisor.sql.catalog import Catalog


def check(analysis: Analysis, project: Project) -> Check:
    """`analysis` is of production, and `project` is the pull request's."""
    usage = analysis.project_usage
    assessment = ImpactEngine(usage).of_project(project)

    def is_shown(model: str) -> bool:
        """--select knows only production's models."""
        return model not in usage.by_name or analysis.is_shown(model)

    shown = [each for each in assessment.effects if each.code is Code.OTHER_BASE or is_shown(each.model)]
    effects = [effect for effect in shown if effect.id not in analysis.dismissals]

    def changes(severity: Severity) -> list[Change]:
        return described([effect for effect in effects if effect.severity is severity], usage)

    said = {*analysis.dismissals, *(effect.id for effect in effects)}
    doubts = [doubt for doubt in (*mismatch_doubts(usage), *day_doubts(usage)) if doubt.id not in said]
    return Check(
        removals=changes(Severity.BREAKS),
        cannot_tell=changes(Severity.CANNOT_TELL),
        may_change=changes(Severity.MAY_CHANGE),
        dismissed=len(shown) - len(effects),
        unasked=[each for each in _unasked(usage, project, assessment) if is_shown(each.model)],
        warnings=list(warnings(usage, doubts)),
    )


def described(effects: list[Effect], usage: ProjectUsage) -> list[Change]:
    queries = {query.runs: query for query in usage.traffic.queries} if effects else {}
    return [_change(each, Demand(queries[runs] for runs in each.runs if runs in queries)) for each in effects]


def _change(effect: Effect, demand: Demand) -> Change:
    return Change(
        id=effect.id,
        code=effect.code,
        severity=effect.severity.name.lower(),
        model=effect.model,
        column=effect.column,
        title=effect_words.title(effect),
        why=effect_words.why(effect),
        remedy=effect_words.remedy(effect),
        dependents=effect_words.readers(effect),
        evidence=evidence(demand).model_copy(update={"last_read": effect.last_read}),
    )


def _unasked(usage: ProjectUsage, project: Project, assessment: Assessment) -> Iterator[Unasked]:
    """New mart columns, unless consumers read what they are made from or compute them by hand."""
    changes = assessment.changes
    marts = {m.node.id for m in make_models(project, usage.config) if m.layer == "mart" and m.has_sql}
    asked = {
        (model.table, column)
        for query in usage.project_queries
        for model, columns in query.columns_by_model.items()
        for column in columns
    }

    def sources(part: tuple[str, str]) -> frozenset[tuple[str, str]]:
        owner = usage.owners.get(part[0])
        output = owner.outputs.get(part[1]) if owner else None
        return changes.inputs.get(part) or (output.sources if output else frozenset())

    for draft in sorted(assessment.proposal.drafts, key=lambda each: each.name):
        new = changes.after.changes.get(draft.table)
        if not (new and draft.node and draft.node.id in marts) or new.is_open:
            continue
        old = changes.before.get(draft.old_table)
        known = {*(old.names if old else ()), *(column for key in draft.node.keys for column in key)}
        fresh = (name for name in new.names if name not in known)
        columns = [name for name in fresh if asked.isdisjoint(reachable([(draft.table, name)], sources))]
        computed = _computed_by_hand(draft, usage, assessment) if columns else set()
        if columns := [name for name in columns if name not in computed]:
            yield Unasked(model=draft.name, columns=columns)


def _computed_by_hand(draft: Draft, usage: ProjectUsage, assessment: Assessment) -> set[str]:
    if not draft.sql:
        return set()
    catalog = Catalog(usage.catalog.tables, assessment.proposal.moved)
    (reads,) = Resolver(usage.dialect).resolve([draft.sql], catalog)
    computed = {each.sql for query in usage.project_queries for each in query.reads.calculations}
    return {each.alias for each in reads.calculations if each.sql in computed}
