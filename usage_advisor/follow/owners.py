"""A week, narrowed to what some owners answer for."""

from collections.abc import Collection, Iterable

from reports.document import Report
from usage_advisor.analysis.maintainers import is_named
from usage_advisor.follow.memory import Memory


def is_theirs(owners: Iterable[str], names: Collection[str]) -> bool:
    return any(is_named(owner, name) for owner in owners for name in names)


def theirs(memory: Memory, names: Collection[str]) -> Memory:
    """Coverage and warnings stay the project's. Doubts and the plan are for whoever looks after all of it."""
    items = [item for item in memory.recommendations if is_theirs(item.owners, names)]
    ids = {item.id for item in items}
    savings = round(sum(item.impact.monthly_savings or 0 for item in items), 2)
    whole = [group for group in memory.groups if ids.issuperset(group.members)]
    grouped = {id for group in whole for id in group.members}
    return memory.model_copy(
        update={
            "summary": memory.summary.model_copy(update={"monthly_savings": savings or None}),
            "recommendations": [
                i if i.id in grouped else i.model_copy(update={"group": None}) for i in items
            ],
            "groups": whole,
            "cases": [case for case in memory.cases if is_theirs(case.item.owners, names)],
            "hidden": memory.hidden + len(memory.recommendations) - len(items),
            "trust": memory.trust.model_copy(update={"suspected_machinery": None}),
            "plan": [],
            "held": [],
            "doubts": [],
        }
    )


def is_empty(report: Report) -> bool:
    since = report.since_last_week
    has_news = since and (since.closed or since.adoption or since.savings)
    return not (report.advice.recommendations or report.deprecations or has_news)
