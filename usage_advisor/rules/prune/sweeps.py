"""Unread models that are each too small for a pull request, and together are worth one."""

from collections import defaultdict

from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.prune.intent import why_kept_ready

_SMALL = 3  # times the least saving
_SEVERAL = 4


def sweeps(chains: list[list[Finding]], context: Context) -> list[list[Finding]]:
    """One for each project and its owners, since that is who would merge it."""
    usage = context.usage
    small = defaultdict(list)
    for first, *others in chains:
        if not others and _is_small(first, context):
            node = usage.by_name[first.model].node
            small[node.project, *usage.maintainers.real_names(node)].append(first)
    return [findings for findings in small.values() if len(findings) >= _SEVERAL]


def _is_small(finding: Finding, context: Context) -> bool:
    """A mart that costs next to nothing, or looks kept ready, is better left alone."""
    usage, model = context.usage, context.usage.by_name[finding.model]
    least, savings = usage.config.thresholds.min_monthly_savings, finding.savings or 0
    if not usage.history.has_cost or len(finding.removes) > 2 or savings >= _SMALL * least:
        return False
    return not model.is_served or (savings >= least and not why_kept_ready(model, context))
