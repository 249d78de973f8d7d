"""Verdicts in words: the chain that keeps a thing live, the doubt that holds it, or proof of neither."""

from usage_advisor.analysis.demand import Demand
from usage_advisor.analysis.liveness import Liveness, Part, Verdict
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules import phrases

_LONGEST_CHAIN = 6


def reason(
    model: Model, column: str | None, usage: ProjectUsage, liveness: Liveness, demand: dict[Part, Demand]
) -> str:
    """`demand` has that of every model and column."""
    verdict = liveness.of(model, column)
    if verdict.status == "held":
        return held_reason(verdict, liveness)
    if verdict.status == "unused":
        return _proof(model, column, usage)
    clauses, last, part = _chain(verdict, (model, column), liveness)
    if last.reference:
        clauses.append(_readers(last, demand[part]))
    return (
        "it " + ", which ".join(clauses)
        if not clauses[0].startswith(("its", "the"))
        else ", which ".join(clauses)
    )


def held_reason(verdict: Verdict, liveness: Liveness) -> str:
    if not verdict.next:
        return f"it {verdict.reason}" if verdict.reason.startswith(("is ", "feeds ")) else verdict.reason
    clauses, last, _ = _chain(verdict, verdict.next, liveness)
    return f"it {', which '.join(clauses[:-1])}, which is held: {last.reason}"


def _chain(verdict: Verdict, part: Part, liveness: Liveness) -> tuple[list[str], Verdict, Part]:
    clauses = []
    while verdict.next:
        clauses.append(verdict.reason)
        part = verdict.next
        verdict = liveness.of(*part)
    if len(clauses) > _LONGEST_CHAIN:
        clauses[2:-2] = [f"goes through {len(clauses) - 4} more steps to a model"]
    return [*clauses, *filter(None, [verdict.reason])], verdict, part


def _readers(verdict: Verdict, demand: Demand) -> str:
    how = " through `*`" if verdict.is_by_star else ""
    if demand:
        is_crowd = len(demand.people) > 2 or len(demand.actors) > 2
        return f"is read{how} by {phrases.crowd(demand) if is_crowd else phrases.who(demand)}"
    assert verdict.reference
    if not (runs := verdict.reference.runs):
        return f"is read{how} by {verdict.reference.who}"
    return (
        f"was last read{how} on {runs.last}, "
        f"by {'' if runs.succeeded else 'a failed query of '}{verdict.reference.who}"
    )


def _proof(model: Model, column: str | None, usage: ProjectUsage) -> str:
    span = f"in {len(usage.history.days)} days of log"
    if column:
        proof = (
            f"no query {span} names it or reaches it through `*`, nothing live is built from it, "
            "and no key, test or hook needs it"
        )
        return (
            proof
            if model.may_be_pruned or not model.has_sql
            else f"{proof}; models of its kind are not pruned"
        )
    proof = f"no query {span} reads it, and no live model depends on it"
    return (
        proof
        if model.may_be_retired or not model.has_sql
        else f"{proof}; a staging view costs nothing, so it stays"
    )
