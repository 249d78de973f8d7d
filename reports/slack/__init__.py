"""The weekly summary for Slack: what it says, and how it gets there."""

from reports.slack.delivery import Bot, SlackError, Thread, Webhook
from reports.slack.message import Message, compose, is_link

__all__ = ["Bot", "Message", "SlackError", "Thread", "Webhook", "compose", "is_link"]
