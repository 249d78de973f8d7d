"""From last week's memory to this week's: what has left the list is watched for some weeks more."""

from collections.abc import Iterator
from datetime import date

from reports.document import Advice
from usage_advisor.answers import Analysis
from usage_advisor.follow import costs
from usage_advisor.follow.fates import Judge
from usage_advisor.follow.memory import Case, Memory, Sighting

_DAYS_WATCHED = {"done": 35, "withdrawn": 91, "dismissed": 91}  # what lapsed may yet be done
_ILLUSTRATIONS = {"diff": None, "sample_query": None, "rewritten_query": None, "statement": None}


def remembered(advice: Advice, analysis: Analysis, last: Memory | None) -> Memory:
    targets = {item.target for item in advice.recommendations if item.category == "promote"}
    return Memory(
        **dict(advice),
        sightings={
            model.name: Sighting.of(model, with_columns=model.name in targets)
            for model in analysis.project_usage.models
        },
        cases=list(_cases(last, advice.window.end, analysis)) if last else [],
    )


def _cases(last: Memory, today: date, analysis: Analysis) -> Iterator[Case]:
    judge = Judge(analysis.outcome, analysis.dismissals, last.sightings)
    for case in last.cases:
        if (today - case.closed_on).days > _DAYS_WATCHED[case.fate]:
            continue
        for now in [case] if case.fate == "done" else judge.closed(case):
            yield now if now.fate == case.fate else now.model_copy(update={"closed_on": today})
    for case in _advised(last, today):
        for now in judge.closed(case):
            # By the time it is done, the days before it may have left the window.
            if now.fate != "done" and now.item.category == "prune":
                now.daily_cost = costs.cost_before(now, analysis.project_usage)
            yield now


def _advised(last: Memory, today: date) -> Iterator[Case]:
    groups = {group.id: group for group in last.groups}
    for item in last.recommendations:
        group, names = groups.get(item.group or ""), (item.model, item.target or "", *item.related)
        yield Case(
            item=item.model_copy(update=_ILLUSTRATIONS),
            advised_on=last.window.end,
            before={name: last.sightings[name] for name in names if name in last.sightings},
            group_title=group.title if group else "",
            group_size=len(group.members) if group else 0,
            closed_on=today,
        )
