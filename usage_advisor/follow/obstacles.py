"""Why something is not advised, in a sentence."""

from collections import defaultdict
from collections.abc import Sequence

from reports.formatting import sentence
from usage_advisor.advice.findings import Outcome
from usage_advisor.advice.reasons import reason
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.references import Part
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.rules.context import Context


def against_cut(model: Model, columns: Sequence[str], outcome: Outcome) -> str:
    """What needs or holds the first of the columns or, given none, the model."""
    usage, liveness = outcome.context.usage, outcome.liveness
    column = columns[0] if columns else None
    status = liveness.of(model, column).status
    if status == "unused":
        return "Nothing needs it, but it is no longer of a kind that is cut."
    why = reason(model, column, usage, liveness, outcome.context.shared(_demand_of_parts))
    subject = f"`{column}`" if columns[1:] else "It"
    return sentence(f"{subject} is held: {why}" if status == "held" else subject + why.removeprefix("it"))


def against_rule(rule: str, outcome: Outcome) -> str:
    """Empty if the rule ran."""
    if rule in outcome.skipped:
        return f"It cannot be judged now: {outcome.skipped[rule]}."
    if rule in outcome.failed:
        return f"It cannot be judged now: the rule `{rule}` failed."
    is_disabled = rule in outcome.context.usage.config.disabled_rules
    return f"The rule `{rule}` is disabled." if is_disabled else ""


def _demand_of_parts(context: Context) -> dict[Part, Demand]:
    usage = context.usage
    found: dict[Part, Demand] = defaultdict(Demand)
    for model in usage.models:
        found[model, None] = usage.demand(model)
        found.update({(model, name): demand for name, demand in usage.column_demand(model).items()})
    return found
