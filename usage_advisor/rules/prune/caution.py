"""Cuts that the log shows to be safe, and that a team would still think twice about. They rank lower."""

from typing import NamedTuple

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.prune.intent import is_given_up, why_kept_ready

_UNWISE = 0.05
_DOUBTFUL = 0.15
_LABORIOUS = 0.4


class Caution(NamedTuple):
    weight: float
    notes: list[str]


def caution_in_pruning(model: Model, columns: list[str], usage: ProjectUsage) -> Caution:
    thresholds, demand = usage.config.thresholds, usage.demand_through(model).without_peeks()
    # A few queries do not show which columns the next reader will want.
    if demand.asks < thresholds.min_people * thresholds.min_days:
        reads = f"It was read only {phrases.how_often(demand)}" if demand else "Nobody read it"
        note = f"{reads} in the window: first ask whether the model is needed at all."
        return Caution(_UNWISE, [] if model.children else [note])
    if model.is_served and 2 * len(columns) > len(model.columns):
        note = (
            f"That is {len(columns)} of its {len(model.columns)} columns: keep those that it exists to show."
        )
        return Caution(_UNWISE, [note])
    return Caution(_LABORIOUS if model.keeps_own_rows else 1, [])


def weight_of_chain(chain: list[Finding], context: Context) -> float:
    """Its cuts go together. A mart or a column that costs little may serve a reader who comes once a year."""
    weight = min(finding.weight for finding in chain)
    savings, enough = sum(finding.savings or 0 for finding in chain), _enough(chain, context)
    if context.usage.history.has_cost and savings < enough:
        return min(weight, max((savings / enough) ** 2, _DOUBTFUL))
    return weight


def _enough(chain: list[Finding], context: Context) -> float:
    """The saving for which a team would make these cuts without a second thought."""
    usage = context.usage
    cut = [model for finding in chain for model in finding.removes]
    required = [usage.by_name[id.partition(":")[2]] for finding in chain for id in finding.requires]
    is_missed_by_nobody = all(is_given_up(model) for model in (*cut, *required) if model.is_served)
    if is_missed_by_nobody and not any(finding.columns for finding in chain):
        return 0
    chores = any(map(usage.bi.views_of, cut)) + any(model.keeps_own_rows for model in cut)
    is_kept_ready = any(why_kept_ready(model, context) for model in cut)
    return (2 + chores + 2 * is_kept_ready) * usage.config.thresholds.min_monthly_savings


def weight_of_stopping(savings: float, usage: ProjectUsage) -> float:
    """A gap in a source's rows is a high price for a few cents."""
    is_cheap = usage.history.has_cost and savings < usage.config.thresholds.min_monthly_savings
    return _DOUBTFUL if is_cheap else 1
