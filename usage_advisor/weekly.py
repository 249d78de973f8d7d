"""The weekly round: write a dated report, remember its advice for the next comparison, and post once."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from pydantic import ValidationError

from connectors.atomic_write import own_folder, write_atomically
from connectors.errors import InputError, ServiceError
from reports import html, slack
from reports.document import Report, SinceLastWeek
from usage_advisor.follow.deprecations import deprecations
from usage_advisor.follow.ledger import remembered
from usage_advisor.follow.memory import Memory
from usage_advisor.follow.news import since
from usage_advisor.follow.owners import is_empty, is_theirs, theirs
from usage_advisor.inputs import Inputs
from usage_advisor.options import Options
from usage_advisor.pipeline import Analysis

SLACK_SETUP = "Set SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN with --channel or `channel` under [slack]."

# Windows that end fewer days apart are the same week's. A calendar week would not do: the log's last
# day may be Sunday on one Monday morning, and Monday on the next.
DAYS_BETWEEN_WEEKS = 4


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


class Weeks:
    """A folder beside the store: `DAY.json` is the advice up to DAY, and `DAY.posted` says that it was.

    An owner's channel has marks of its own. `channel` is None for the whole summary.
    """

    def __init__(self, inputs: Inputs) -> None:
        # Each view has its own: what a team's selection leaves out is not resolved, and a week
        # remembered with people's names must not bring them into one with pseudonyms.
        view = (sorted(inputs.options.select), inputs.options.days, inputs.config.actors.pseudonyms)
        digest = hashlib.sha256(repr(view).encode()).hexdigest()[:8]
        suffix = "" if view == ([], Options.days, False) else f"-{digest}"
        self.folder = inputs.store_path.with_name(f"{inputs.store_path.stem}-weekly{suffix}")

    def before(self, end: date, channel: str | None = None) -> Memory | None:
        """The last week that was posted, so that a failed post's news is not lost."""
        earlier = {day for day in self._days("json") if (end - day).days >= DAYS_BETWEEN_WEEKS}
        posted = earlier & self._days(_mark(channel))
        return self._last(posted if channel else posted or earlier)

    def latest(self, end: date) -> Memory | None:
        return self._last({day for day in self._days("json") if day <= end})

    def was_posted(self, end: date, channel: str | None) -> bool:
        return any(abs((end - day).days) < DAYS_BETWEEN_WEEKS for day in self._days(_mark(channel)))

    def remember(self, memory: Memory) -> None:
        """A day that was posted stays remembered as it was told."""
        path = self.folder / f"{memory.window.end}.json"
        if not (path.exists() and any(self.folder.glob(f"{path.stem}.*posted"))):
            write_atomically(path, memory.model_dump_json())

    @contextmanager
    def posting(self, end: date, channel: str | None) -> Iterator[None]:
        """The mark is made first and renamed after, so that a full disk stops the post and not the mark."""
        pending = self.folder / "pending"
        pending.touch()
        yield
        pending.replace(self.folder / f"{end}.{_mark(channel)}")

    def locked(self) -> FileLock:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(own_folder(self.folder) / "lock")

    def _days(self, extension: str) -> set[date]:
        paths = self.folder.glob(f"[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].{extension}")
        return {date.fromisoformat(path.name[:10]) for path in paths}

    def _last(self, days: set[date]) -> Memory | None:
        if not days:
            return None
        path = self.folder / f"{max(days)}.json"
        try:
            return Memory.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path}, an earlier week's advice, is damaged. Remove it.") from None


def _mark(channel: str | None) -> str:
    return f"{quote(_plain(channel), safe='')}.posted" if channel else "posted"


def _plain(channel: str) -> str:
    return channel.strip().removeprefix("#").lower()


@dataclass(frozen=True)
class Poster:
    destination: slack.Webhook | slack.Bot | None
    report_url: str | None
    owners: tuple[str, ...] = ()  # whose items it gets; with none, it gets all
    channel: str | None = None  # of those owners

    @classmethod
    def of(cls, inputs: Inputs, channel: str | None, report_url: str | None) -> "Poster":
        channel = channel or inputs.config.slack.channel
        report_url = report_url or inputs.config.slack.report_url
        if report_url and not slack.is_link(report_url):
            raise InputError(
                "The report's URL must start with https:// or http://, and be short enough for Slack."
            )
        webhook = _secret("WEBHOOK_URL")
        return cls(_bot(channel) or (slack.Webhook(webhook) if webhook else None), report_url)

    def of_owners(self, inputs: Inputs) -> list["Poster"]:
        """Owners who share a channel share a post. The channel that gets all needs no second one."""
        channels = inputs.config.slack.owners
        own = _plain(self.destination.channel) if isinstance(self.destination, slack.Bot) else None
        owners = defaultdict(list)
        for owner, channel in channels.items():
            if _plain(channel) not in (own, ""):
                owners[_plain(channel)].append(owner)
        return [
            Poster(_bot(channels[names[0]]), self.report_url, tuple(names), channels[names[0]])
            for names in owners.values()
        ]

    def message(self, report: Report) -> slack.Message:
        url = self.report_url and self.report_url.replace("{date}", str(report.advice.window.end))
        return slack.compose(report, url)

    def post(self, report: Report) -> slack.Thread | None:
        """Returns the thread, if the report is still to be attached to it."""
        if not self.destination:
            raise InputError(f"There is nowhere to post. {SLACK_SETUP}")
        try:
            thread = self.destination.post(self.message(report))
        except slack.SlackError as error:
            raise ServiceError(str(error)) from None
        return None if self.report_url or self.owners else thread


def _bot(channel: str | None) -> slack.Bot | None:
    """Where the token goes is set in the environment, like the token, and never by a file in git."""
    token = _secret("BOT_TOKEN")
    return slack.Bot(token, channel, _secret("API_URL") or slack.Bot.api_url) if token and channel else None


def _secret(name: str) -> str:
    return os.environ.get(f"SLACK_{name}", "").strip()


def attach(thread: slack.Thread, end: date, page: str) -> None:
    try:
        thread.attach(f"usage-report-{end}.html", page)
    except slack.SlackError as error:
        raise ServiceError(f"The summary was posted, but without the report. {error}") from None


class Round:
    """One analysis, set against the weeks that are remembered."""

    def __init__(self, analysis: Analysis) -> None:
        self._usage, self.weeks = analysis.project_usage, Weeks(analysis.inputs)
        self.end, self.report = self._usage.history.end, analysis.report()
        self.memory = remembered(self.report.advice, analysis, self.weeks.latest(self.end))
        self.report.deprecations = deprecations(analysis)
        self.report.since_last_week = self._news(self.memory, None)

    def report_for(self, poster: Poster) -> Report:
        if not poster.owners:
            return self.report
        owners = self._usage.maintainers.as_shown(poster.owners)
        memory = theirs(self.memory, owners)
        return Report(
            advice=memory,
            weeks=self.report.weeks,
            since_last_week=self._news(memory, poster),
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

    def _news(self, memory: Memory, owner: Poster | None) -> SinceLastWeek | None:
        if not (previous := self.weeks.before(self.end, owner.channel if owner else None)):
            return None
        if owner:
            previous = theirs(previous, self._usage.maintainers.as_shown(owner.owners))
        return since(previous, memory, self._usage)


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
