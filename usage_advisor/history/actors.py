"""Who is behind a query: judged from its client tags first, and from its account after that."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from usage_advisor.config import Config, Tool
from usage_advisor.history.accounts import UNKNOWN, Account, judge_account, tool_named
from usage_advisor.history.identities import Names, People, Sighting, Visit, dashboard_names
from usage_advisor.history.signatures import Signature, TagReader, Tags, pattern_of
from usage_advisor.history.tools import SCANNING_TOOLS, TOOLS


class ActorKind(StrEnum):
    PERSON = "person"
    BI = "bi"
    JOB = "job"
    LOADER = "loader"
    MONITOR = "monitor"
    DBT = "dbt"  # whose statements may be builds


PEOPLE = (ActorKind.PERSON, ActorKind.BI)  # someone is behind these


class KnownBy(StrEnum):
    TAG = "tag"  # the client's own comment or tag
    NAME = "name"  # only the name of the account, role or application
    SETTING = "setting"  # advisor.toml


class Actor(Struct, frozen=True, cache_hash=True, gc=False):
    name: str  # one human has one, in every tool
    kind: ActorKind
    tool: str | None = None
    dashboard: str | None = None  # one dashboard has one name, which no other of its tool has
    is_person: bool = False  # `name` is one human, be it behind a tool
    node: str | None = None  # the dbt node that it names
    known_by: KnownBy = KnownBy.NAME
    account: str | None = None  # in the warehouse; withheld where it would undo a pseudonym
    may_be_scan: bool = False  # a BI tool's own housekeeping, or a public dashboard: only the SQL can tell

    @property
    def label(self) -> str:
        """For a sentence."""
        if self.dashboard:
            return f"{self.tool} dashboard {self.dashboard}"
        return self.name if not self.tool or self.tool in self.name else f"{self.name} ({self.tool})"


class Sender(NamedTuple):
    """All that a log says of who ran a query."""

    user: str
    role: str
    user_type: str
    client_tags: str
    last_day: date = date.min


class _Client(Struct, frozen=True, gc=False):
    """One sender, judged by itself."""

    account: Account
    kind: ActorKind
    known_by: KnownBy
    tool: str | None = None
    node: str | None = None
    viewer: str | None = None
    sighting: Sighting | None = None
    is_scheduled: bool = False

    @property
    def is_attended(self) -> bool:
        return self.kind in PEOPLE


def tag_pattern(config: Config) -> str:
    """Matches every fragment that `Directory` looks at. See `connectors.client_tags`."""
    return pattern_of((*config.actors.tools, *TOOLS))


class Directory:
    def __init__(self, config: Config, names: Names):
        self._settings = config.actors
        self._tools = (*config.actors.tools, *TOOLS)
        self._names = names
        self._reader = TagReader(self._tools)
        self._account = cache(self._judge_account)
        self._application = cache(lambda name: tool_named(name, self._tools))
        self._pseudonyms: dict[str, str] = {}

    def identify_all(self, senders: Sequence[Sender]) -> list[Actor]:
        """All at once, since only the whole log shows which accounts are shared and which names are one."""
        clients = [self._client(sender) for sender in senders]
        people = People(
            viewers={client.viewer for client in clients if client.viewer},
            visits={
                Visit(c.account.name, c.tool, c.viewer)
                for c in clients
                if c.account.is_personal and c.is_attended
            },
        )
        by_age = sorted(zip(senders, clients, strict=True), key=lambda pair: pair[0].last_day)
        dashboards = dashboard_names(
            [client.sighting for _, client in by_age if client.sighting], self._names
        )
        actors = [_actor(client, people, dashboards) for client in clients]
        if self._settings.pseudonyms:
            return [self._masked(actor, client) for actor, client in zip(actors, clients, strict=True)]
        return actors

    @property
    def hidden_names(self) -> list[str]:
        """Those that pseudonyms have replaced."""
        return list(self._pseudonyms)

    def _client(self, sender: Sender) -> _Client:
        account = self._account(sender.user, sender.role, sender.user_type)
        tags = self._reader.read(sender.client_tags)
        if tags.is_dbt and not (tags.tool and tags.tool.kind == "monitor"):
            return _Client(account, ActorKind.DBT, KnownBy.TAG, "dbt", tags.node)
        tool = tags.tool or self._application(tags.application) or account.tool
        kind, known_by = self._kind(account, tags, tool)
        if not tool:
            return _Client(account, kind, known_by)
        return self._signed(_Client(account, kind, known_by, tool.name), self._reader.signature(tags, tool))

    def _kind(self, account: Account, tags: Tags, tool: Tool | None) -> tuple[ActorKind, KnownBy]:
        """A tool's mark outweighs what is declared of another's account, unless that is a monitor's."""
        is_accounts_own = tool is account.tool or not tags.tool
        if account.declared and (is_accounts_own or account.declared == "monitor"):
            return ActorKind(account.declared), KnownBy.SETTING
        if not tool:
            return ActorKind.PERSON if account.is_human else ActorKind.JOB, KnownBy.NAME
        if any(tool is declared for declared in self._settings.tools):
            return ActorKind(tool.kind), KnownBy.SETTING
        return ActorKind(tool.kind), KnownBy.TAG if tags.tool else KnownBy.NAME

    def _signed(self, client: _Client, signature: Signature) -> _Client:
        tool = client.tool or ""
        client = replace(client, sighting=Sighting(tool, signature.dashboard, signature.dashboard_name))
        if signature.is_scheduled and client.is_attended:
            return replace(client, kind=ActorKind.JOB, is_scheduled=True)
        if not (id := signature.viewer):
            return client
        name = self._names.get((tool, "person", id)) or (id if "@" in id else f"{tool} user {id}")
        return replace(client, viewer=name.lower() if "@" in name else name)

    def _judge_account(self, user: str, role: str, user_type: str) -> Account:
        name = user.lower() or UNKNOWN
        return judge_account(name, role.lower(), user_type.upper(), self._tools, self._settings.kinds)

    def _masked(self, actor: Actor, client: _Client) -> Actor:
        """With numbers, since a hash of a colleague's name is easily guessed."""
        if client.account.may_name_someone:
            actor = replace(actor, account=None)
        if client.is_scheduled or not (client.viewer or client.account.may_name_someone):
            return actor
        noun = "person" if client.viewer or client.account.is_human else "account"
        return replace(
            actor, name=self._pseudonyms.setdefault(actor.name, f"{noun} {len(self._pseudonyms) + 1}")
        )


def _actor(client: _Client, people: People, dashboards: dict[Sighting, str]) -> Actor:
    account = client.account
    is_own = account.is_personal and not people.is_shared(account.name)
    dashboard = dashboards.get(client.sighting) if client.sighting else None
    is_nameless = not (client.viewer or dashboard or client.is_scheduled)
    return Actor(
        name=f"{client.tool} schedule" if client.is_scheduled else people.name(client.viewer or account.name),
        kind=client.kind,
        tool=client.tool,
        dashboard=dashboard,
        is_person=client.is_attended and (is_own or bool(client.viewer)),
        node=client.node,
        known_by=client.known_by,
        account=account.name,
        may_be_scan=is_nameless and client.tool in SCANNING_TOOLS,
    )
