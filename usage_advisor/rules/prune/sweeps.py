"""Unread models that are each too small for a pull request, and together are worth one."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import UNLIKELY, Batch, Finding
from usage_advisor.rules.prune.caution import weight_of_chain
from usage_advisor.rules.prune.intent import is_given_up, why_kept_ready
from usage_advisor.rules.savings import weight_of_saving

_SMALL = 3  # times the least saving
_SEVERAL = 3


class Sweep(NamedTuple):
    findings: list[Finding]
    batch: Batch
    is_scattered: bool


def sweeps(chains: list[list[Finding]], context: Context) -> Iterator[Sweep]:
    """One for each folder that has several, and one for the rest. Each is for one set of owners to merge."""
    usage = context.usage
    if not usage.history.has_cost:
        return
    by_folder = defaultdict(list)
    scattered: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding, *others in chains:
        if not others and _is_small(finding, context):
            model = usage.by_name[finding.model]
            team = (model.node.project, *usage.maintainers.real_names(model.node))
            by_folder[team, model.folder].append(finding)
    for (team, folder), findings in by_folder.items():
        if len(findings) >= _SEVERAL:
            yield _sweep(findings, folder)
        else:
            scattered[team] += [finding for finding in findings if _pays(finding, usage)]
    yield from (_sweep(findings, None) for findings in scattered.values() if len(findings) >= _SEVERAL)


def _sweep(findings: list[Finding], folder: PurePosixPath | None) -> Sweep:
    words = f"of `{folder}`" if folder else "together"
    name = f"small/{min(finding.model for finding in findings)}"
    batch = Batch(name, f"Retire {{count}} small unread models {words}", counts_models=True)
    return Sweep(findings, batch, is_scattered=not folder)


def weight_of_sweep(sweep: Sweep, context: Context) -> float:
    """Together they must save as much as a model that is not small; twice that, if they are unrelated."""
    usage = context.usage
    weight = weight_of_chain(sweep.findings, context)
    if all(is_given_up(usage.by_name[finding.model]) for finding in sweep.findings):
        return weight
    enough = _SMALL * usage.config.thresholds.min_monthly_savings * (2 if sweep.is_scattered else 1)
    savings = sum(finding.savings or 0 for finding in sweep.findings)
    return min(weight, weight_of_saving(savings, enough, UNLIKELY))


def _is_small(finding: Finding, context: Context) -> bool:
    usage = context.usage
    is_cheap = (finding.savings or 0) < _SMALL * usage.config.thresholds.min_monthly_savings
    return (
        is_cheap and len(finding.removes) <= 2 and not why_kept_ready(usage.by_name[finding.model], context)
    )


def _pays(finding: Finding, usage: ProjectUsage) -> bool:
    """Among unrelated models, one that costs nothing only adds to the review."""
    costs_something = 2 * (finding.savings or 0) >= usage.config.thresholds.min_monthly_savings
    return costs_something or is_given_up(usage.by_name[finding.model])
