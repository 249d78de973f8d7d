"""What a query's client tags say of it: the tool, the viewer and the dashboard."""

import re
from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from usage_advisor.config import Tool
from usage_advisor.history.tools import APPLICATION, DBT_MARK, DBT_NODE


class Tags(Struct, frozen=True, gc=False):
    """What can be read before the tool is known for sure."""

    fragments: list[str]
    tool: Tool | None  # that left its mark
    application: str
    is_dbt: bool
    node: str | None  # the comment's before the tag's, which may be stale


class Signature(Struct, frozen=True, gc=False):
    """What one tool's patterns find."""

    viewer: str | None = None
    dashboard: str | None = None
    dashboard_name: str | None = None
    is_scheduled: bool = False


def pattern_of(tools: Sequence[Tool]) -> str:
    """Matches every fragment that `TagReader` looks at."""
    patterns = (p for t in tools for p in (t.mark, t.person, t.dashboard, t.dashboard_name, t.scheduled) if p)
    return "|".join(dict.fromkeys([*patterns, DBT_MARK, DBT_NODE, APPLICATION]))


class TagReader:
    """Senders are many, but the fragments of their tags are few, so each is searched once."""

    def __init__(self, tools: Sequence[Tool]):
        self._tools = tools
        self._rank = cache(self._rank_of_tool)
        self._value = cache(_value)

    def read(self, client_tags: str) -> Tags:
        fragments = client_tags.split("\n")
        rank = min(map(self._rank, fragments))
        return Tags(
            fragments,
            tool=self._tools[rank] if rank < len(self._tools) else None,
            application=(self._first(APPLICATION, fragments) or "").strip().lower(),
            is_dbt=bool(self._first(DBT_MARK, fragments)),
            node=self._first(DBT_NODE, fragments),
        )

    def signature(self, tags: Tags, tool: Tool) -> Signature:
        """The last fragment counts, since a dashboard is named after its workbook."""
        fragments = tags.fragments[::-1]
        is_scheduled = bool(self._first(tool.scheduled, fragments))
        return Signature(
            viewer=None if is_scheduled else self._first(tool.person, fragments),
            dashboard=self._first(tool.dashboard, fragments),
            dashboard_name=self._first(tool.dashboard_name, fragments),
            is_scheduled=is_scheduled,
        )

    def _first(self, pattern: str | None, fragments: list[str]) -> str | None:
        if pattern:
            for fragment in fragments:
                if value := self._value(pattern, fragment):
                    return value
        return None

    def _rank_of_tool(self, fragment: str) -> int:
        ranks = (n for n, tool in enumerate(self._tools) if tool.mark and re.search(tool.mark, fragment))
        return next(ranks, len(self._tools))


def _value(pattern: str, fragment: str) -> str | None:
    """Its last group that took part in the match, else all of it."""
    match = re.search(pattern, fragment)
    if not match:
        return None
    value = next(filter(None, reversed(match.groups())), match[0])
    return None if value == "null" else value
