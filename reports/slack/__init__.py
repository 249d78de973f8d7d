"""The weekly summary for Slack: what it says, and how it gets there."""

from reports.slack.delivery import Bot, SlackError, Webhook
from reports.slack.message import Message, compose

__all__ = ["Bot", "Message", "SlackError", "Webhook", "compose"]
