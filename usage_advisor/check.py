"""`advisor check`: the effects of a pull request, less the dismissed, as a document."""

from connectors.project import Project
from reports.document.check import Change, Check
from usage_advisor.advice import effect_words
from usage_advisor.advice.recommendations import evidence
from usage_advisor.advice.trust import warnings
from usage_advisor.analysis.doubts.days import day_doubts
from usage_advisor.analysis.doubts.mismatch import mismatch_doubts
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.answers import Analysis
from usage_advisor.impact.effects import Code, Effect, Severity
from usage_advisor.impact.engine import ImpactEngine
from usage_advisor.impact.unasked import unasked_columns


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
    result = Check(
        removals=changes(Severity.BREAKS),
        cannot_tell=changes(Severity.CANNOT_TELL),
        may_change=changes(Severity.MAY_CHANGE),
        dismissed=len(shown) - len(effects),
        unasked=[each for each in unasked_columns(usage, project, assessment) if is_shown(each.model)],
        warnings=list(warnings(usage, doubts)),
    )
    return usage.disguised(result)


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
