"""One week's report, set against the weeks before it and posted to each channel."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from connectors.atomic_write import write_atomically
from connectors.errors import ServiceError
from reports import html
from reports.document import Report, SinceLastWeek
from usage_advisor.answers import Analysis
from usage_advisor.follow.deprecations import deprecations
from usage_advisor.follow.ledger import remembered
from usage_advisor.follow.memory import Memory
from usage_advisor.follow.news import since
from usage_advisor.follow.owners import is_empty, is_theirs, theirs
from usage_advisor.kept import key_from
from usage_advisor.weekly.poster import Poster, attach
from usage_advisor.weekly.weeks import Weeks


class Post(StrEnum):
    SENT = "sent"
    SENT_BEFORE = "sent before"
    NO_DESTINATION = "no destination"
    NOTHING_TO_SAY = "nothing to say"  # to an owner


@dataclass(frozen=True)
class Week:
    end: date  # the window's last day
    page: Path
    report: Report
    post: Post  # of the whole summary
    channels: dict[str, Post]  # the owners'


class Round:
    """One analysis, set against the weeks that are remembered."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self.weeks = analysis, Weeks(analysis.inputs)
        self.report, kept = analysis.report(), analysis.kept
        self.end = self.report.advice.window.end
        self.report.deprecations = kept.answer("deprecations", lambda: deprecations(analysis))
        self.report.since_last_week = kept.answer(f"news {key_from(self.weeks.files)!r}", self._news)

    def _news(self) -> SinceLastWeek | None:
        previous = self.weeks.before(self.end)
        return since(previous, self.memory, self._analysis.project_usage) if previous else None

    @cached_property
    def memory(self) -> Memory:
        return remembered(self.report.advice, self._analysis, self.weeks.latest(self.end))

    def report_for(self, poster: Poster) -> Report:
        if not poster.owners:
            return self.report
        usage = self._analysis.project_usage
        owners = usage.maintainers.as_shown(poster.owners)
        memory, previous = theirs(self.memory, owners), self.weeks.before(self.end, poster.channel)
        return Report(
            advice=memory,
            weeks=self.report.weeks,
            since_last_week=since(theirs(previous, owners), memory, usage) if previous else None,
            deprecations=[each for each in self.report.deprecations if is_theirs(each.owners, owners)],
        )

    def post(self, poster: Poster, page: str) -> Post:
        if self.weeks.was_posted(self.end, poster.channel):
            return Post.SENT_BEFORE
        if not poster.destination:
            return Post.NO_DESTINATION
        report = self.report_for(poster)
        if poster.owners and is_empty(report):
            return Post.NOTHING_TO_SAY
        with self.weeks.posting(self.end, poster.channel):
            thread = poster.post(report)
        if thread:
            attach(thread, self.end, page)
        return Post.SENT


def compared(analysis: Analysis) -> Report:
    """The report, with what has changed since the week that was last remembered."""
    return Round(analysis).report


def publish(
    analysis: Analysis, poster: Poster, out_dir: Path | None, written: Callable[[Path], None]
) -> Week:
    """To be called with the weeks `locked`. Every channel is tried, whichever fails."""
    week, posters = Round(analysis), [poster, *poster.of_owners(analysis.inputs)]
    page, path = html.render(week.report), (out_dir or week.weeks.folder) / f"{week.end}.html"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, page)
    written(path)
    if not all(week.weeks.was_posted(week.end, each.channel) for each in posters):
        week.weeks.remember(week.memory)
    posts, failures = {}, []
    for each in posters:
        try:
            posts[each.channel or ""] = week.post(each, page)
        except ServiceError as error:
            failures.append(f"{each.channel}: {error}" if each.channel else str(error))
    if failures:
        others = ["Run it again to post only what is missing."] if posters[1:] else []
        raise ServiceError("\n".join(failures + others))
    return Week(week.end, path, week.report, posts.pop(""), posts)
