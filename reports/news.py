"""The week's news as one list, the most pressing first, for the page and the Slack post."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from reports import formatting
from reports.addresses import address
from reports.document import Report, SinceLastWeek
from reports.document.follow import Deprecation
from reports.items import Item, items_of

State = Literal[
    "still read",
    "ready to remove",
    "new",
    "growing",
    "withdrawn",
    "done",
    "adoption",
    "savings",
    "dismissed",
    "deprecated",
]
_DEPRECATION_STATES: dict[str, State] = {"ready": "ready to remove", "read": "still read"}


@dataclass(frozen=True)
class News:
    state: State
    id: str  # of the item or the recommendation; for an adoption, the mart's name
    title: str
    detail: str
    address: str
    owners: list[str]
    model: str | None = None  # that is deprecated, or that people move to


def all_of(report: Report) -> list[News]:
    items = items_of(report.advice)
    advised = {member.id for item in items for member in item.members}
    found = [_of_deprecation(each, each.id in advised) for each in report.deprecations]
    if since := report.since_last_week:
        found += [*_of_open_items(items, since), *_of_closed_items(since)]
    return sorted(found, key=lambda news: get_args(State).index(news.state))


def of_the_week(report: Report) -> list[News]:
    """A deprecation that only waits for its date is no news."""
    return [news for news in all_of(report) if news.state != "deprecated"]


def tally(news: list[News]) -> str:
    """Such as "2 new, 1 done, 1 follow-up"."""
    states = Counter(each.state for each in news)
    follow_ups = states.pop("adoption", 0) + states.pop("savings", 0)
    told = [f"{number:,} {state}" for state, number in states.items()]
    return ", ".join([*told, formatting.count(follow_ups, "follow-up")] if follow_ups else told)


def _of_deprecation(deprecation: Deprecation, is_advised: bool) -> News:
    columns = f"{formatting.few(deprecation.columns)} of " if deprecation.columns else ""
    return News(
        _DEPRECATION_STATES.get(deprecation.state, "deprecated"),
        deprecation.id,
        f"Remove {columns}`{deprecation.model}`",
        deprecation.detail,
        address(deprecation.id) if is_advised else address("model", deprecation.model),
        deprecation.owners,
        deprecation.model,
    )


def _of_open_items(items: list[Item], since: SinceLastWeek) -> Iterator[News]:
    new, growth = set(since.new), {each.id: each.detail for each in since.growth}
    for item in items:
        if not item.is_listed:
            continue
        joined = sum(member.id in new for member in item.members)
        details = [growth[member.id] for member in item.members if member.id in growth]
        if joined == len(item.members):
            yield News("new", item.id, item.title, item.why, address(item.id), item.owners)
        elif joined or details:
            parts = (
                f"It had {formatting.count(len(item.members) - joined, 'part')}, and has {len(item.members)}."
            )
            detail = parts if joined else details[0]
            yield News("growing", item.id, item.title, detail, address(item.id), item.owners)


def _of_closed_items(since: SinceLastWeek) -> Iterator[News]:
    for closed in since.closed:
        yield News(closed.fate, closed.id, closed.title, closed.detail, address(closed.id), closed.owners)
    for saving in since.savings:
        yield News("savings", saving.id, saving.title, saving.detail, address(saving.id), saving.owners)
    for moved in since.adoption:
        title, detail = f"Move to `{moved.target}`", f"{formatting.adoption(moved)} {moved.detail}".strip()
        yield News(
            "adoption",
            moved.target,
            title,
            detail,
            address("model", moved.target),
            moved.owners,
            moved.target,
        )
