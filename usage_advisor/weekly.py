"""The weekly round: write a dated report, remember its advice for the next comparison, and post once."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from connectors.atomic_write import own_folder, write_atomically
from connectors.errors import InputError, ServiceError
from reports import html, slack
from reports.document import Advice, Report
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


@dataclass(frozen=True)
class Week:
    end: date  # the window's last day
    page: Path
    report: Report
    post: Post


class Weeks:
    """A folder beside the store: `DAY.json` is the advice up to DAY, and `DAY.posted` says that it was."""

    def __init__(self, inputs: Inputs) -> None:
        # Each view has its own: what a team's selection leaves out is not resolved, and a week
        # remembered with people's names must not bring them into one with pseudonyms.
        view = (sorted(inputs.options.select), inputs.options.days, inputs.config.actors.pseudonyms)
        digest = hashlib.sha256(repr(view).encode()).hexdigest()[:8]
        suffix = "" if view == ([], Options.days, False) else f"-{digest}"
        self.folder = inputs.store_path.with_name(f"{inputs.store_path.stem}-weekly{suffix}")

    def before(self, end: date) -> Advice | None:
        """The last week that was posted, so that a failed post's news is not lost; else the last one."""
        earlier = {day for day in self._days("json") if (end - day).days >= DAYS_BETWEEN_WEEKS}
        if not earlier:
            return None
        path = self.folder / f"{max(earlier & self._days('posted') or earlier)}.json"
        try:
            return Advice.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path}, an earlier week's advice, is damaged. Remove it.") from None

    def was_posted(self, end: date) -> bool:
        return any(abs((end - day).days) < DAYS_BETWEEN_WEEKS for day in self._days("posted"))

    def remember(self, advice: Advice) -> None:
        write_atomically(self.folder / f"{advice.window.end}.json", advice.model_dump_json())

    @contextmanager
    def posting(self, end: date) -> Iterator[None]:
        """The mark is made first and renamed after, so that a full disk stops the post and not the mark."""
        pending = self.folder / "pending"
        pending.touch()
        yield
        pending.replace(self.folder / f"{end}.posted")

    def locked(self) -> FileLock:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(own_folder(self.folder) / "lock")

    def _days(self, extension: str) -> set[date]:
        paths = self.folder.glob(f"[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].{extension}")
        return {date.fromisoformat(path.stem) for path in paths}


@dataclass(frozen=True)
class Poster:
    destination: slack.Webhook | slack.Bot | None
    report_url: str | None

    @classmethod
    def of(cls, inputs: Inputs, channel: str | None, report_url: str | None) -> "Poster":
        """Where the token goes is set in the environment, like the token, and never by a file in git."""
        token, webhook, api_url = (
            os.environ.get(f"SLACK_{name}", "").strip() for name in ("BOT_TOKEN", "WEBHOOK_URL", "API_URL")
        )
        channel = channel or inputs.config.slack.channel
        report_url = report_url or inputs.config.slack.report_url
        if report_url and not slack.is_link(report_url):
            raise InputError(
                "The report's URL must start with https:// or http://, and be short enough for Slack."
            )
        if token and channel:
            return cls(slack.Bot(token, channel, api_url or slack.Bot.api_url), report_url)
        return cls(slack.Webhook(webhook) if webhook else None, report_url)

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
        return None if self.report_url else thread


def attach(thread: slack.Thread, end: date, page: str) -> None:
    try:
        thread.attach(f"usage-report-{end}.html", page)
    except slack.SlackError as error:
        raise ServiceError(f"The summary was posted, but without the report. {error}") from None


def compared(analysis: Analysis) -> Report:
    """The report, with what has changed since the week that was last remembered."""
    previous = Weeks(analysis.inputs).before(analysis.project_usage.history.end)
    return analysis.report(previous)


def publish(
    analysis: Analysis, poster: Poster, out_dir: Path | None, written: Callable[[Path], None]
) -> Week:
    """To be called with the weeks `locked`."""
    weeks, report = Weeks(analysis.inputs), compared(analysis)
    end, page = report.advice.window.end, html.render(report)
    path = (out_dir or weeks.folder) / f"{end}.html"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, page)
    written(path)
    if weeks.was_posted(end):  # and stays remembered as it was told
        return Week(end, path, report, Post.SENT_BEFORE)
    weeks.remember(report.advice)
    if not poster.destination:
        return Week(end, path, report, Post.NO_DESTINATION)
    with weeks.posting(end):
        thread = poster.post(report)
    if thread:
        attach(thread, end, page)
    return Week(end, path, report, Post.SENT)
