"""Where a report is posted: to the team's channel, or to an owner's."""

import os
from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from connectors.errors import InputError, ServiceError
from reports import slack
from reports.document import Report
from usage_advisor.inputs import Inputs

SLACK_SETUP = "Set SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN with --channel or `channel` under [slack]."


def plain_channel(channel: str) -> str:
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
        own = plain_channel(self.destination.channel) if isinstance(self.destination, slack.Bot) else None
        owners = defaultdict(list)
        for owner, channel in channels.items():
            if plain_channel(channel) not in (own, ""):
                owners[plain_channel(channel)].append(owner)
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
