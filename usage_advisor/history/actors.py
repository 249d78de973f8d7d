"""Who is behind a query: judged from its marks first, and from its account after that."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from usage_advisor.config import Config, Tool
from usage_advisor.history.tools import DBT_MARK, DBT_NODE, TOOLS

Names = Mapping[tuple[str, str, str], str]  # tool, "person" or "dashboard", and id, to a name

_SERVICE_ACCOUNT = re.compile(
    r"gserviceaccount\.com$|^system$|(^|[_-])(svc|service|airflow|dagster|etl|bot|dbt)([_-]|$)"
)


@dataclass(frozen=True, slots=True)
class Actor:
    name: str
    kind: str  # person, bi, job or monitor; or dbt, whose statements may be builds
    tool: str | None = None
    dashboard: str | None = None
    is_person: bool = False  # `name` is one human, be it behind a tool
    node: str | None = None  # the dbt node that it names

    @property
    def label(self) -> str:
        """For a sentence."""
        if self.dashboard:
            return f"{self.tool} dashboard {self.dashboard}"
        return self.name if not self.tool or self.tool in self.name else f"{self.name} ({self.tool})"


def mark_pattern(config: Config) -> str:
    """Matches every fragment that `identify` looks at. See `connectors.marks`."""
    tools = (*config.actors.tools, *TOOLS)
    patterns = [pattern for tool in tools for pattern in (tool.mark, tool.person, tool.dashboard) if pattern]
    return "|".join(dict.fromkeys([*patterns, DBT_MARK, DBT_NODE]))


def identify(user: str, role: str, user_type: str, marks: str, config: Config, names: Names) -> Actor:
    account = user.lower() or "unknown"
    declared = next(
        (kind for glob, kind in config.actors.kinds.items() if fnmatchcase(account, glob.lower())), None
    )
    tools = (*config.actors.tools, *TOOLS)
    tool = next((t for t in tools if t.mark and marks and re.search(t.mark, marks)), None)
    if re.search(DBT_MARK, marks) and not (tool and tool.kind == "monitor"):
        return Actor(account, "dbt", "dbt", node=_find(DBT_NODE, marks, 0))  # a tag may be stale
    by_account = _tool_of_account(account, role.lower(), user_type.upper(), tools)
    is_shared = bool(by_account or "SERVICE" in user_type.upper() or _SERVICE_ACCOUNT.search(account))
    is_person = declared == "person" or not (declared or (is_shared and user_type.upper() != "PERSON"))
    tool = tool or by_account
    if not tool:
        return Actor(account, declared or ("person" if is_person else "job"), is_person=is_person)
    kind = declared if declared and (declared == "monitor" or tool is by_account) else tool.kind
    person, dashboard = _find(tool.person, marks), _find(tool.dashboard, marks)
    if person:
        person = names.get((tool.name, "person", person)) or (
            person.lower() if "@" in person else f"{tool.name} user {person}"
        )
    if dashboard:
        dashboard = names.get((tool.name, "dashboard", dashboard), dashboard)
    return Actor(
        person or account,
        kind,
        tool.name,
        dashboard,
        is_person=bool(person) or (is_person and kind in ("bi", "person")),
    )


def _tool_of_account(account: str, role: str, user_type: str, tools: tuple[Tool, ...]) -> Tool | None:
    # ana@looker-fans.example is not Looker, but a service account's project may name its tool.
    name = account if account.endswith("gserviceaccount.com") else account.partition("@")[0]
    for tool in tools:
        if not tool.account or (user_type == "PERSON" and tool.kind == "monitor"):
            continue
        if tool.kind == "monitor":  # its reads will count for nothing, so only its own name will do
            if re.search(tool.account, account.partition("@")[0]):
                return tool
        elif re.search(tool.account, name) or (user_type != "PERSON" and re.search(tool.account, role)):
            return tool
    return None


def _find(pattern: str | None, marks: str, which: int = -1) -> str | None:
    """By default the last match, since a tool names the dashboard after its workbook."""
    matches = [m for mark in marks.split("\n") for m in re.finditer(pattern, mark)] if pattern else []
    value = (matches[which].groups() or (matches[which][0],))[-1] if matches else None
    return None if value == "null" else value
