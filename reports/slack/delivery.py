"""Posting through slack_sdk. A webhook's URL is a secret, so no error or log quotes the library's."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any
from urllib.error import URLError

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from reports.slack.message import Message

RETRIES = 3
REMEDIES = {
    "not_in_channel": "Invite the bot to the channel.",
    "channel_not_found": "Check the channel's name, and invite the bot to it.",
    "missing_scope": "Give the app the scopes chat:write and files:write.",
    "ratelimited": "Try again later.",
    "rate_limited": "Try again later.",
}


class SlackError(Exception):
    """Slack refused, or could not be reached."""


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)

    def post(self, message: Message) -> None:
        advice = "Check SLACK_WEBHOOK_URL."
        with _without_secrets(advice):
            response = WebhookClient(self.url, **_client_options()).send_dict(message)
        # A mistyped URL can be redirected to a web page, which answers 200 too.
        if response.status_code != 200 or response.body.lstrip().startswith("<"):
            raise _refusal(response.status_code, response.body, advice)


@dataclass(frozen=True)
class Bot:
    token: str = field(repr=False)
    channel: str
    api_url: str = WebClient.BASE_URL

    def post(self, message: Message) -> "Thread":
        with self.client() as client:
            response = client.chat_postMessage(channel=self.channel, **message)
        return Thread(self, response["channel"], response["ts"])

    @contextmanager
    def client(self) -> Iterator[WebClient]:
        with _without_secrets("Check SLACK_BOT_TOKEN."):
            yield WebClient(self.token, base_url=self.api_url, **_client_options())


@dataclass(frozen=True)
class Thread:
    bot: Bot
    channel_id: str  # an upload takes no channel name
    timestamp: str

    def attach(self, filename: str, content: str) -> None:
        with self.bot.client() as client:
            client.files_upload_v2(
                channel=self.channel_id, thread_ts=self.timestamp, filename=filename, content=content
            )


def _client_options() -> dict[str, Any]:
    silent = logging.Logger(__name__, logging.CRITICAL)
    # Only a 429 is tried again: after a broken connection, the post may have arrived.
    return {"logger": silent, "retry_handlers": [RateLimitErrorRetryHandler(max_retry_count=RETRIES)]}


@contextmanager
def _without_secrets(advice: str) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        raise _refusal(error.response.status_code, str(error.response.get("error")), advice) from None
    except (OSError, HTTPException, SlackClientError, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        name = getattr(cause, "strerror", None) or type(cause).__name__
        raise SlackError(f"Slack could not be reached ({name}). {advice}") from None


def _refusal(status: int, code: str, advice: str) -> SlackError:
    # A proxy's error page may quote the URL; Slack's own answer is one word.
    reason = code if re.fullmatch("[a-z_]{1,60}", code) else f"HTTP {status}"
    return SlackError(f"Slack refused ({reason}). {REMEDIES.get(code, advice)}")
