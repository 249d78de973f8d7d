"""Who is behind a query: judged from its client_tags first, and from its account after that."""

import re
from collections.abc import Mapping
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from usage_advisor.config import Config, Tool
from usage_advisor.history.tools import DBT_MARK, DBT_NODE, TOOLS

Names = Mapping[tuple[str, str, str], str]  # tool, "person" or "dashboard", and id, to a name

_SERVICE_ACCOUNT = re.compile(
    r"gserviceaccount\.com$|^system$|(^|[_-])(svc|service|airflow|dagster|etl|bot|dbt)([_-]|$)"
)


class ActorKind(StrEnum):
    PERSON = "person"
    BI = "bi"
    JOB = "job"
    LOADER = "loader"
    MONITOR = "monitor"
    DBT = "dbt"  # whose statements may be builds


class Actor(Struct, frozen=True, cache_hash=True, gc=False):
    name: str
    kind: ActorKind
    tool: str | None = None
    dashboard: str | None = None
    is_person: bool = False  # `name` is one human, be it behind a tool
    node: str | None = None  # the dbt node that it names
    is_declared: bool = False  # its kind comes from advisor.toml
    account: str | None = None  # in the warehouse; withheld where it would undo a pseudonym

    @property
    def label(self) -> str:
        """For a sentence."""
        if self.dashboard:
            return f"{self.tool} dashboard {self.dashboard}"
        return self.name if not self.tool or self.tool in self.name else f"{self.name} ({self.tool})"


def tag_pattern(config: Config) -> str:
    """Matches every fragment that `Directory` looks at. See `connectors.client_tags`."""
    tools = (*config.actors.tools, *TOOLS)
    patterns = [pattern for tool in tools for pattern in (tool.mark, tool.person, tool.dashboard) if pattern]
    return "|".join(dict.fromkeys([*patterns, DBT_MARK, DBT_NODE]))


class Directory:
    """Senders are many, but their accounts and single client_tags are few, so each is looked up once."""

    def __init__(self, config: Config, names: Names):
        self._settings = config.actors
        self._tools = (*config.actors.tools, *TOOLS)
        self._names = names
        self._numbers: dict[str, int] = {}
        self._account = cache(self._judge_account)
        self._rank = cache(self._rank_of_tool)
        self._value = cache(_value)

    def identify(self, user: str, role: str, user_type: str, client_tags: str) -> Actor:
        actor = self._identify(
            user.lower() or "unknown", role.lower(), user_type.upper(), client_tags.split("\n")
        )
        is_human = actor.is_person or (actor.kind == "dbt" and "dbt" not in actor.name)
        if (
            self._settings.pseudonyms and is_human
        ):  # numbers, since a hash of a colleague's name is easily guessed
            return replace(
                actor,
                account=None,
                name=f"person {self._numbers.setdefault(actor.name, len(self._numbers) + 1)}",
            )
        return actor

    def _identify(self, account: str, role: str, user_type: str, client_tags: list[str]) -> Actor:
        def find(pattern: str | None) -> list[str]:
            return [value for mark in client_tags if pattern and (value := self._value(pattern, mark))]

        rank = min(map(self._rank, client_tags))
        tool = self._tools[rank] if rank < len(self._tools) else None
        if find(DBT_MARK) and not (tool and tool.kind == "monitor"):
            return Actor(
                account, ActorKind.DBT, "dbt", node=next(iter(find(DBT_NODE)), None), account=account
            )
        declared, by_account, is_person = self._account(account, role, user_type)
        if not (tool := tool or by_account):
            own = ActorKind(declared or ("person" if is_person else "job"))
            return Actor(account, own, is_person=is_person, is_declared=bool(declared), account=account)
        kind = declared if declared and (declared == "monitor" or tool is by_account) else tool.kind
        name, dashboard, is_person = account, None, is_person and kind in ("bi", "person")
        for id in find(tool.person)[-1:]:
            unnamed = id.lower() if "@" in id else f"{tool.name} user {id}"
            name, is_person = self._names.get((tool.name, "person", id), unnamed), True
        for id in find(tool.dashboard)[-1:]:  # the last, since a dashboard is named after its workbook
            dashboard = self._names.get((tool.name, "dashboard", id), id)
        return Actor(
            name,
            ActorKind(kind),
            tool.name,
            dashboard,
            is_person,
            is_declared=kind == declared,
            account=account,
        )

    def _rank_of_tool(self, mark: str) -> int:
        ranks = (rank for rank, tool in enumerate(self._tools) if tool.mark and re.search(tool.mark, mark))
        return next(ranks, len(self._tools))

    def _judge_account(self, account: str, role: str, user_type: str) -> tuple[str | None, Tool | None, bool]:
        """The kind that advisor.toml gives it, the tool that it belongs to, and whether it is one human's."""
        kinds = self._settings.kinds
        declared = next((kinds[glob] for glob in kinds if fnmatchcase(account, glob.lower())), None)
        tool = next((tool for tool in self._tools if _owns(tool, account, role, user_type)), None)
        is_shared = tool or "SERVICE" in user_type or _SERVICE_ACCOUNT.search(account)
        return declared, tool, declared == "person" or not (declared or (is_shared and user_type != "PERSON"))


def _owns(tool: Tool, account: str, role: str, user_type: str) -> bool:
    name = account.partition("@")[0]
    if tool.kind == "monitor":  # its reads will count for nothing, so only its own name will do
        texts = [] if user_type == "PERSON" else [name]
    else:  # ana@looker-fans.example is not Looker, but a service account's project may name its tool
        texts = [
            account if account.endswith("gserviceaccount.com") else name,
            "" if user_type == "PERSON" else role,
        ]
    return any(tool.account and re.search(tool.account, text) for text in texts)


def _value(pattern: str, mark: str) -> str | None:
    """Its last group that took part in the match, else all of it."""
    match = re.search(pattern, mark)
    value = [match[0], *filter(None, match.groups())][-1] if match else None
    return None if value == "null" else value
