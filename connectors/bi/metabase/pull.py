"""The calls to Metabase. All of them are GETs, and none runs a query."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from functools import partial

from msgspec.structs import replace

from connectors.bi.entries import Document, Entry, Faults, UnreadableError
from connectors.bi.http import (
    NO_SCHEDULES,
    PAGE_SIZE,
    RefusedError,
    Server,
    paged,
    refusable,
    secret,
    tried,
    unless_refused,
)
from connectors.bi.metabase.queries import Queries
from connectors.bi.record import BiModel, Dashboard, Person, Place
from connectors.bi.tool import Site
from connectors.platforms.log_source import Access

KEY_VARIABLE = "METABASE_API_KEY"

_NO_ADMIN = "The key is not of the Administrators group, so some saved content may be unseen."
_ABSENT = (402, 404)  # in this version or plan


class _Client:
    def __init__(self, server: Server) -> None:
        self.url, self._server = server.url, server
        self._headers = {"X-API-Key": secret(KEY_VARIABLE, "a Metabase API key")}

    def get(self, path: str, **query: object) -> Entry:
        content = self._server.send("GET", f"{self.url}/api/{path}", params=query, headers=self._headers)
        try:
            return Entry(json.loads(content), Document(f"Metabase's /api/{path}"))
        except (ValueError, RecursionError):
            raise self._server.misread(f"/api/{path}") from None

    def listed(self, path: str, **query: object) -> list[Entry]:
        """A list comes bare, or under `data`."""
        reply = self.get(path, **query)
        items = reply["data"] if isinstance(reply.value, dict) else reply
        if not isinstance(items.value, list):
            raise self._server.misread(f"/api/{path}")
        return items.items()

    def pages(self, path: str, **query: object) -> list[Entry]:
        return paged(lambda offset: self.listed(path, limit=PAGE_SIZE, offset=offset, **query))

    def optional(self, path: str, **query: object) -> list[Entry] | None:
        try:
            return self.listed(path, **query)
        except RefusedError as error:
            if error.status in _ABSENT:
                return None
            raise

    def is_admin(self) -> bool:
        return bool(self.get("user/current")["is_superuser"])


@contextmanager
def _connected(site: Site) -> Iterator[_Client]:
    with Server(site, KEY_VARIABLE) as server:
        try:
            yield _Client(server)
        except UnreadableError as error:
            raise server.misread(error.place.path) from None


def check(site: Site) -> Iterator[Access]:
    with _connected(site) as client:
        yield Access("All collections", required=False, problem=None if client.is_admin() else _NO_ADMIN)
        required = {
            "Databases": partial(client.listed, "database"),
            "Questions": partial(client.listed, "card", f="mine"),
            "Dashboards": partial(
                client.listed, "collection/root/items", models="dashboard", limit=1, offset=0
            ),
        }
        yield from tried(required, required=True)
        optional = {
            "People": partial(client.listed, "user", status="all", limit=1, offset=0),
            "Subscriptions": partial(client.listed, "pulse"),
        }
        yield from tried(optional, required=False)


def fetch(site: Site) -> BiModel:
    with _connected(site) as client:
        return _Pull(client, site).model()


class _Pull:
    def __init__(self, client: _Client, site: Site) -> None:
        self._client, self._faults = client, Faults()
        self._is_admin = client.is_admin()
        self._notes = [] if self._is_admin else [_NO_ADMIN]
        self._cards = {_id(card): card for card in client.listed("card")}
        self._queries = Queries(client.get, self._cards, site.project.adapter, self._faults)
        for database in client.listed("database"):
            if not (database["is_sample"] or database["is_audit"]):
                with self._one(path := f"database/{_id(database)}/metadata"):
                    self._queries.add_database(
                        client.get(path, include_hidden="true", include_sensitive_fields="true")
                    )

    def model(self) -> BiModel:
        content = [*self._dashboards(), *self._questions(), *self._sandboxes()]
        people = unless_refused(self._people, "People keep their numbers", self._notes) or []
        scheduled = unless_refused(self._scheduled, NO_SCHEDULES, self._notes)
        if scheduled is None or not self._is_admin:  # others' subscriptions are then unseen
            content = [replace(each, last_viewed=None) for each in content]
        return BiModel(
            views=self._queries.views(),
            dashboards=tuple(replace(each, is_scheduled=each.id in (scheduled or ())) for each in content),
            people=tuple(people),
            unreadable=tuple(self._faults),
            has_all_content=self._is_admin,
            notes=tuple(self._notes),
        )

    def _one(self, path: str) -> AbstractContextManager[Place]:
        return refusable(Place(f"Metabase's /api/{path}"), self._faults)

    def _people(self) -> list[Person]:
        return [
            Person(id=_id(user), name=user["common_name"].text or _id(user), email=user["email"].text or None)
            for user in self._client.pages("user", status="all")
        ]

    def _scheduled(self) -> set[str]:
        ids = set()
        for pulse in self._client.listed("pulse"):
            ids |= {pulse["dashboard_id"].text, *(_card_id(card) for card in pulse["cards"].items())}
        alerts = self._client.optional("notification")
        for alert in self._client.listed("alert") if alerts is None else alerts:  # before version 54
            ids |= {f"card {alert['payload']['card_id'].text}", _card_id(alert["card"])}
        return ids

    def _questions(self) -> Iterator[Dashboard]:
        for id, card in list(self._cards.items()):
            with self._one(f"card/{id}"):
                if not card["archived"] and (tiles := self._queries.tiles(id)):
                    yield Dashboard(
                        id=_card_id(card),
                        title=card["name"].text,
                        place=Place(f"Metabase's /api/card/{id}"),
                        noun=card["type"].name or ("model" if card["dataset"] else "question"),
                        tiles=tiles,
                        owners=_owners(card),
                        url=f"{self._client.url}/question/{id}",
                        last_viewed=_last_used(card),
                    )

    def _dashboards(self) -> Iterator[Dashboard]:
        collections = dict.fromkeys(["root", *map(_id, self._client.listed("collection"))])
        ids: dict[str, None] = {}
        for collection in collections:
            with self._one(f"collection/{collection}/items"):
                ids |= dict.fromkeys(
                    map(_id, self._client.pages(f"collection/{collection}/items", models="dashboard"))
                )
        for id in ids:
            with self._one(f"dashboard/{id}"):
                yield self._dashboard(self._client.get(f"dashboard/{id}"))

    def _dashboard(self, entry: Entry) -> Dashboard:
        placed = (entry["dashcards"] or entry["ordered_cards"]).items()
        cards = [card for each in placed for card in (each["card"], *each["series"].items()) if card["id"]]
        tiles = [tile for card in cards for tile in self._queries.tiles(_id(card))]
        controls = [
            entry["parameters"],
            *(each[key] for each in placed for key in ("parameter_mappings", "visualization_settings")),
        ]
        tiles += self._queries.controls(controls, entry.place)
        # Metabase takes this very call for a view of the dashboard, so only its cards' runs tell.
        days = [entry["created_at"].day, *(_last_used(self._cards.get(_id(card), card)) for card in cards)]
        return Dashboard(
            id=_id(entry),
            title=entry["name"].text,
            place=entry.place,
            tiles=tuple(dict.fromkeys(tiles)),
            owners=_owners(entry),
            url=f"{self._client.url}/dashboard/{_id(entry)}",
            last_viewed=None if None in days else max(filter(None, days)),
        )

    def _sandboxes(self) -> Iterator[Dashboard]:
        """Row security, on paid plans."""
        if self._is_admin:
            with self._one("mt/gtap") as place:
                for rule in self._client.optional("mt/gtap") or ():
                    tiles, title = self._queries.controls([rule], place), f"rule {_id(rule)}"
                    yield Dashboard(id=title, title=title, place=place, noun="row security rule", tiles=tiles)


def _id(entry: Entry) -> str:
    return entry["id"].text


def _card_id(card: Entry) -> str:
    """Apart from the ids of dashboards, which are those of the log's marks."""
    return f"card {_id(card)}"


def _owners(entry: Entry) -> tuple[str, ...]:
    return tuple(each.text for each in entry["creator_id"].items())


def _last_used(card: Entry) -> date | None:
    """Versions before 50 do not tell."""
    return (card["last_used_at"] or card["created_at"]).day if "last_used_at" in card else None
