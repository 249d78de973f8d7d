"""What has changed for those who last heard of an earlier week."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from reports.document import Advice, Recommendation, Resolved, SinceLastWeek
from reports.document.follow import Adoption, Closed, Growth
from reports.formatting import money
from usage_advisor.analysis.project_usage import DAYS_PER_MONTH, ProjectUsage
from usage_advisor.follow import costs
from usage_advisor.follow.adoption import adoption
from usage_advisor.follow.memory import Case, Memory

_GROWTH = 1.2
_FEWEST_ASKS, _LEAST_MONEY = 2, 1.0  # on top of that


@dataclass(frozen=True)
class _Work:
    """Cases that met one fate together."""

    id: str
    title: str
    cases: list[Case]


def since(previous: Advice, now: Memory, usage: ProjectUsage) -> SinceLastWeek:
    before = {item.id: item for item in previous.recommendations}
    growth = [
        grown
        for item in now.recommendations
        if item.id in before and (grown := _growth(before[item.id], item, previous, now))
    ]
    fresh = [case for case in now.cases if case.closed_on > previous.window.end]
    told = [case for case in fresh if case.fate == "done" or case.item.id in before]
    done = [case for case in now.cases if case.fate == "done"]
    news = SinceLastWeek(
        previous_end=previous.window.end,
        previous_coverage=previous.summary.mart_coverage,
        new=[item.id for item in now.recommendations if item.id not in before],
        growing=[grown.id for grown in growth],
        growth=growth,
        closed=[_closed(work) for work in _as_work(_once_for_each_mart(told))],
        resolved=[Resolved(id=case.item.id, title=case.item.title) for case in told if case.fate == "done"],
        adoption=_adoption(done, usage),
        savings=[costs.measured(w.id, w.title, w.cases, now.summary, usage) for w in _paying_cuts(done)],
    )
    return usage.disguised(news)


def _adoption(done: list[Case], usage: ProjectUsage) -> list[Adoption]:
    promotions = {(case.item.model, case.built): case for case in done if case.built}
    return [moves for case in promotions.values() if (moves := adoption(case, usage))]


def _paying_cuts(done: list[Case]) -> Iterator[_Work]:
    return _as_work(case for case in done if case.item.category == "prune" and costs.promised(case.item) > 0)


def _growth(old: Recommendation, new: Recommendation, previous: Advice, now: Advice) -> Growth | None:
    if new.category != "prune":
        return _growth_in_asks(old, new, previous, now)
    if old.columns and len(new.columns) > len(old.columns):
        before, after = len(old.columns), len(new.columns)
        detail = f"It has grown from {before:,} to {after:,} columns."
        return Growth(id=new.id, unit="columns", before=before, after=after, detail=detail)
    was, worth, currency = costs.promised(old), costs.promised(new), now.summary.currency
    if worth <= _GROWTH * was + _LEAST_MONEY:
        return None
    detail = f"Its saving has grown from {money(was, currency)} to {money(worth, currency)} a month."
    return Growth(id=new.id, unit="monthly_savings", before=was, after=worth, detail=detail)


def _growth_in_asks(old: Recommendation, new: Recommendation, previous: Advice, now: Advice) -> Growth | None:
    days_before, days = max(previous.window.days_with_data, 1), max(now.window.days_with_data, 1)
    if new.evidence.asks <= _GROWTH * old.evidence.asks * days / days_before + _FEWEST_ASKS:
        return None
    before = round(old.evidence.asks * DAYS_PER_MONTH / days_before)
    after = round(new.evidence.asks * DAYS_PER_MONTH / days)
    detail = f"It has grown from {before:,} to {after:,} asks a month."
    return Growth(id=new.id, unit="monthly_asks", before=before, after=after, detail=detail)


def _once_for_each_mart(cases: list[Case]) -> Iterator[Case]:
    """A new mart also settles the advice that was its alternative."""
    built = set()
    for case in cases:
        if case.built not in built:
            yield case
        if case.built and case.built not in case.before:
            built.add(case.built)


def _as_work(cases: Iterable[Case]) -> Iterator[_Work]:
    """A group is one piece of news, if all of it went the same way."""
    together: dict[object, list[Case]] = defaultdict(list)
    for case in cases:
        together[case.item.group or case.item.id, case.fate, case.closed_on].append(case)
    for members in together.values():
        first = members[0]
        if len(members) == first.group_size and not any(case.is_part for case in members):
            yield _Work(first.item.group or "", first.group_title, members)
        else:
            yield from (_Work(case.item.id, case.item.title, [case]) for case in members)


def _closed(work: _Work) -> Closed:
    first = work.cases[0]
    owners = dict.fromkeys(owner for case in work.cases for owner in case.item.owners)
    is_shared = all(case.reason == first.reason for case in work.cases)
    detail = first.reason if is_shared else f"`{first.item.model}`: {first.reason}"
    return Closed(id=work.id, title=work.title, fate=first.fate, detail=detail, owners=list(owners))
