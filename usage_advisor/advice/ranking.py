"""Putting findings in order."""

from collections.abc import Iterable
from dataclasses import replace

from usage_advisor.rules import all_rules
from usage_advisor.rules.finding import Finding

_SCORE_PER_MONTHLY_SAVING = 0.25  # 200 a month weighs as much as seven people over 50 days


def merged(findings: list[Finding]) -> list[Finding]:
    """One cause gives one recommendation: the others become its notes."""
    copies = {finding.id: replace(finding, notes=list(finding.notes)) for finding in findings}
    for finding in findings:
        hosts = [f"{rule}:{finding.model}" for rule in finding.merged_into]
        if host := next(filter(None, map(copies.get, hosts)), None):
            host.notes.append(f"`{finding.rule}`: {finding.why}")
            del copies[finding.id]
    return list(copies.values())


def ranked(findings: Iterable[Finding], plan: list[str]) -> list[Finding]:
    """The plan first, what is not drawn from usage last, the rest by score; each after what it requires."""
    steps = {id: step for step, id in enumerate(plan)}

    def rank(finding: Finding) -> tuple[int, bool, float, str]:
        score = finding.score + _SCORE_PER_MONTHLY_SAVING * (finding.savings or 0)
        comes_last = not all_rules()[finding.rule].is_from_usage
        return steps.get(finding.id, len(plan)), comes_last, -round(score, 6), finding.id

    return after_their_requirements(sorted(findings, key=rank))


def after_their_requirements(findings: list[Finding]) -> list[Finding]:
    """Otherwise in the same order."""
    waiting = {finding.id: finding for finding in findings}
    ordered: list[Finding] = []
    for id in list(waiting):
        stack = [waiting.pop(id)] if id in waiting else []
        while stack:
            if before := next((required for required in stack[-1].requires if required in waiting), None):
                stack.append(waiting.pop(before))
            else:
                ordered.append(stack.pop())
    return ordered
