"""Running the rules, and putting their findings in order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from usage_advisor.advice.dismissals import Dismissal
from usage_advisor.analysis.holds import find_holds
from usage_advisor.analysis.liveness import Hold, Liveness
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules import all_rules, rule_named
from usage_advisor.rules.finding import Finding, LacksData

DISMISSED = "dismissed: "

_SCORE_PER_MONTHLY_SAVING = 0.25  # 200 a month weighs as much as seven people over 50 days


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]
    liveness: Liveness
    skipped: dict[str, str]  # rules, and the data that they lacked
    dismissed: int


def run_rules(usage: ProjectUsage, dismissals: Mapping[str, Dismissal]) -> Outcome:
    disabled = {rule_named(name).name for name in usage.config.disabled_rules}
    skipped: dict[str, str] = {}

    def run(categories: tuple[str, ...], *facts: object) -> list[Finding]:
        found = []
        for rule in all_rules().values():
            if rule.category in categories and rule.name not in disabled:
                try:
                    found += [replace(finding, rule=rule.name) for finding in rule.find(*facts)]
                except LacksData as lack:
                    skipped[rule.name] = str(lack)
        return found

    promotions = run(("promote",), usage)
    keeps = [hold for finding in promotions if finding.id not in dismissals for hold in finding.keeps]
    holds = [*find_holds(usage), *keeps]
    liveness = Liveness(usage.project, usage.models, usage.traffic, holds)
    declined = _hold_declined_cuts(usage, liveness, dismissals, disabled)
    gaining = {finding.target for finding in promotions if finding.serves and finding.id not in dismissals}
    others = run(("prune", "guard"), usage, liveness)
    findings = promotions + [f for f in others if not (f.rests_on_few_readers and f.model in gaining)]
    kept = [finding for finding in findings if finding.id not in dismissals]
    # What was folded into a dismissed finding is dismissed with it.
    kept = [f for f in kept if not any(f"{rule}:{f.model}" in dismissals for rule in f.merged_into)]
    return Outcome(kept, liveness, skipped, len(findings) - len(kept) + declined)


def _hold_declined_cuts(
    usage: ProjectUsage, liveness: Liveness, dismissals: Mapping[str, Dismissal], disabled: set[str]
) -> int:
    """A cut that will not be made still needs what feeds it. Returns how many were dismissed."""
    count = 0
    for rule, is_cut in (("retire-model", liveness.is_retired), ("prune-columns", liveness.pruned)):
        holds = []
        for model in usage.models:
            dismissal = dismissals.get(f"{rule}:{model.name}")
            if (dismissal or rule in disabled) and is_cut(model):
                holds.append(
                    Hold(model, DISMISSED + (dismissal.reason if dismissal else f"`{rule}` is disabled"))
                )
                count += bool(dismissal)
        liveness.hold(holds)
    return count


def folded(findings: list[Finding]) -> list[Finding]:
    """One cause gives one recommendation: the others become its notes."""
    copies = {finding.id: replace(finding, notes=list(finding.notes)) for finding in findings}
    for finding in findings:
        if hosts := [id for rule in finding.merged_into if (id := f"{rule}:{finding.model}") in copies]:
            copies[hosts[0]].notes.append(f"`{finding.rule}`: {finding.why}")
            del copies[finding.id]
    return list(copies.values())


def ranked(findings: Iterable[Finding], plan: list[str]) -> list[Finding]:
    """The plan first, `layering` last, the rest by score, and each after what it requires."""

    def rank(finding: Finding) -> tuple[int, bool, float, str]:
        step = plan.index(finding.id) if finding.id in plan else len(plan)
        score = finding.score + _SCORE_PER_MONTHLY_SAVING * (finding.savings or 0)
        return step, finding.rule == "layering", -round(score, 6), finding.id

    waiting = {finding.id: finding for finding in sorted(findings, key=rank)}
    ordered: list[Finding] = []
    for id in list(waiting):
        stack = [waiting.pop(id)] if id in waiting else []
        while stack:
            before = next((required for required in stack[-1].requires if required in waiting), None)
            if before:
                stack.append(waiting.pop(before))
            else:
                ordered.append(stack.pop())
    return ordered
