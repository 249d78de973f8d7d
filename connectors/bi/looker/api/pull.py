"""The calls to Looker. None changes anything, and the only query that is run is on its own history."""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from functools import cache, partial
from urllib.parse import urlsplit

from msgspec.structs import replace

from connectors.bi.entries import Entry, Faults, UnreadableError
from connectors.bi.http import NO_SCHEDULES, PAGE_SIZE, paged, refusable, tried, unless_refused
from connectors.bi.looker.api import history
from connectors.bi.looker.api.client import Sdk, connected
from connectors.bi.looker.api.queries import tile_of, tiles_of
from connectors.bi.masking import without_values
from connectors.bi.record import BiModel, Dashboard, Person, Place, Run, Tile
from connectors.bi.tool import Site
from connectors.platforms.log_source import Access

_NO_ADMIN = "The account is no admin, so content in closed folders may be unseen."
_QUERY = "model,view,fields,pivots,fill_fields,subtotals,sorts,filters,filter_expression,dynamic_fields"
_DASHBOARD = "id,title,user_id,created_at,last_viewed_at,dashboard_elements,dashboard_filters"
_LOOK = "id,title,user_id,created_at,last_viewed_at,last_accessed_at,query_id"
_PLAN = "id,name,user_id,enabled,dashboard_id,look_id,query_id"


def check(site: Site) -> Iterator[Access]:
    with connected(site) as sdk:
        problem = None if _is_admin(sdk) else _NO_ADMIN
        yield Access("All folders", required=False, problem=problem)
        one = {"fields": "id", "limit": 1}
        required = {
            "Dashboards": partial(sdk.search_dashboards, **one),
            "Looks": partial(sdk.search_looks, **one),
        }
        yield from tried(required, required=True)
        now = datetime.now()
        optional = {
            "People": partial(sdk.all_users, **one),
            "Schedules": partial(sdk.all_scheduled_plans, all_users=True, fields="id"),
            "Alerts": partial(sdk.search_alerts, all_owners=True, **one),
            "System Activity": partial(history.rows, sdk, now.replace(minute=0), now, 1),
        }
        yield from tried(optional, required=False)


def fetch(site: Site) -> BiModel:
    with connected(site) as sdk:
        return _Pull(sdk, site).model()


def _is_admin(sdk: Sdk) -> bool:
    roles = unless_refused(partial(sdk.user_roles, sdk.me(fields="id")["id"].text), "", [])
    return any(role["permission_set"]["all_access"] for role in (roles.items() if roles else ()))


def _all(call: Callable[..., Entry], **query: object) -> list[Entry]:
    return paged(lambda offset: call(limit=PAGE_SIZE, offset=offset, **query).items())


class _Pull:
    def __init__(self, sdk: Sdk, site: Site) -> None:
        self._sdk, self._dialect, self._faults = sdk, site.project.adapter, Faults()
        address = urlsplit(sdk.api_path)
        self._site = f"{address.scheme}://{address.netloc.removesuffix(':19999')}"  # that port is the API's
        self._query: Callable[[str], Entry] = cache(partial(sdk.query, fields=_QUERY))
        self._dashboard_of: dict[str, str] = {}  # by the id of an element

    def model(self) -> BiModel:
        is_admin = _is_admin(self._sdk)
        notes = [] if is_admin else [_NO_ADMIN]
        content = [*self._dashboards(), *self._looks()]
        people = unless_refused(self._people, "People keep their numbers", notes)
        runs = unless_refused(partial(history.runs, self._sdk), "Queries have no dashboard", notes) or []
        content = _with_runs(content, runs)
        scheduled = unless_refused(partial(self._with_schedules, content), NO_SCHEDULES, notes)
        return BiModel(
            dashboards=tuple(scheduled or (replace(each, last_viewed=None) for each in content)),
            people=tuple(people or ()),
            runs=tuple(runs),
            unreadable=tuple(self._faults),
            has_all_content=is_admin and scheduled is not None,
            notes=tuple(notes),
        )

    def _people(self) -> list[Person]:
        return [
            Person(
                id=user["id"].text,
                name=user["display_name"].text or user["id"].text,
                email=user["email"].text or None,
            )
            for user in _all(self._sdk.all_users, fields="id,display_name,email", sorts="id")
        ]

    def _dashboards(self) -> Iterator[Dashboard]:
        for listed in _all(self._sdk.search_dashboards, fields="id", deleted="false", sorts="id"):
            id = listed["id"].text
            with refusable(Place(f"Looker's dashboard {id}"), self._faults) as place:
                entry = self._sdk.dashboard(id, fields=_DASHBOARD)
                elements = entry["dashboard_elements"].items()
                self._dashboard_of |= {each["id"].text: id for each in elements}
                tiles = [tile for each in elements for tile in self._element(each, place)]
                for each in entry["dashboard_filters"].items():
                    if name := each["dimension"].text:
                        tiles += tile_of(each["model"], each["explore"], [name], each["title"].text, place)
                yield self._content(entry, "dashboard", id, tiles, place)

    def _element(self, element: Entry, place: Place) -> Iterator[Tile]:
        maker, look = element["result_maker"], element["look"]
        title = element["title"].text or look["title"].text
        if slug := maker["sql_query_id"].text:
            yield self._written(slug, title, place)
        elif merge := (element["merge_result_id"] or maker["merge_result_id"]).text:
            for source in self._sdk.merge_query(merge)["source_queries"].items():
                yield from tiles_of(self._query(source["query_id"].text), title, place)
        elif query := element["query"] or look["query"] or maker["query"]:
            yield from tiles_of(query, title, place)
        elif id := (element["query_id"] or look["query_id"] or maker["query_id"]).text:
            yield from tiles_of(self._query(id), title, place)
        elif element["look_id"]:
            raise UnreadableError(place, "it shows a Look that the account may not see")
        for each in maker["filterables"].items():
            if names := [listener["field"].text for listener in each["listen"].items()]:
                yield from tile_of(each["model"], each["view"], names, title, place)

    def _written(self, slug: str, title: str, place: Place) -> Tile:
        """A tile from SQL Runner."""
        sql = without_values(self._sdk.sql_query(slug)["sql"].text, self._dialect)
        if sql is None:
            raise UnreadableError(place, "a quote in the SQL of one of its tiles is not closed")
        return Tile(title=title, place=place, sql=sql)

    def _looks(self) -> Iterator[Dashboard]:
        for look in _all(self._sdk.search_looks, fields=_LOOK, deleted=False, sorts="id"):
            id = look["id"].text
            with refusable(Place(f"Looker's Look {id}"), self._faults) as place:
                tiles = list(tiles_of(self._query(look["query_id"].text), look["title"].text, place))
                yield self._content(look, "look", f"look {id}", tiles, place)

    def _content(self, entry: Entry, noun: str, id: str, tiles: list[Tile], place: Place) -> Dashboard:
        days = [entry[key].day for key in ("created_at", "last_viewed_at", "last_accessed_at")]
        return Dashboard(
            id=id,
            title=entry["title"].text,
            place=place,
            noun=noun,
            tiles=tuple(dict.fromkeys(tiles)),
            owners=tuple(each.text for each in entry["user_id"].items()),
            url=f"{self._site}/{noun}s/{entry['id'].text}",
            last_viewed=max(filter(None, days), default=None),
        )

    def _with_schedules(self, content: list[Dashboard]) -> list[Dashboard]:
        plans = self._sdk.all_scheduled_plans(all_users=True, fields=_PLAN).items()
        plans = [plan for plan in plans if plan["enabled"].value is not False]
        alerts = _all(self._sdk.search_alerts, all_owners=True, fields="id,dashboard_element_id,is_disabled")
        ids = {id for plan in plans for id in (plan["dashboard_id"].text, f"look {plan['look_id'].text}")}
        ids |= {
            self._dashboard_of.get(each["dashboard_element_id"].text, "")
            for each in alerts
            if not each["is_disabled"]
        }
        marked = [replace(each, is_scheduled=each.id in ids) for each in content]
        return marked + [each for plan in plans if plan["query_id"] for each in self._delivery(plan)]

    def _delivery(self, plan: Entry) -> Iterator[Dashboard]:
        """Of a query that is saved nowhere else."""
        id, title = f"schedule {plan['id'].text}", plan["name"].text
        with refusable(Place(f"Looker's {id}"), self._faults) as place:
            tiles = tuple(tiles_of(self._query(plan["query_id"].text), title, place))
            owners = tuple(each.text for each in plan["user_id"].items())
            yield Dashboard(
                id=id,
                title=title,
                place=place,
                noun="schedule",
                tiles=tiles,
                owners=owners,
                is_scheduled=True,
            )


def _with_runs(content: list[Dashboard], runs: list[Run]) -> list[Dashboard]:
    """An embedded or downloaded dashboard runs without being viewed."""
    last_runs: dict[str | None, date] = {
        run.dashboard: run.last_day for run in sorted(runs, key=lambda run: run.last_day)
    }
    return [
        replace(each, last_viewed=max(each.last_viewed, last_runs.get(each.id, date.min)))
        if each.last_viewed
        else each
        for each in content
    ]
