"""The real clients, against stubs that page, limit and fail."""

import json
from datetime import date, datetime, timedelta

import pytest

from connectors.bi import tools
from connectors.bi.looker.api import history
from connectors.errors import InputError, ServiceError
from tests.bi.tools.kit import Failure, Stub, read, serving, site_of, used
from tests.kit import advisor, with_users

SECRET, VALUE = "s3cret-key", "bo@private.example"
OLD, YESTERDAY = "2020-01-02T03:04:05Z", date.today() - timedelta(1)


class Looker(Stub):
    def __init__(self):
        calculation = {"dimension": "shout", "expression": f'${{users.plan}} = "{VALUE}"'}
        query = {
            "model": "shop",
            "view": "users",
            "fields": ["users.id", "shout"],
            "sorts": ["users.id desc"],
        }
        query |= {"filters": {"users.email": VALUE}, "dynamic_fields": json.dumps([calculation])}
        tiles = {
            "1": {"result_maker": {"query": query}},
            "2": {"merge_result_id": "m"},
            "3": {"result_maker": {"sql_query_id": "s"}},
        }
        people = [{"id": str(n), "display_name": f"Person {n}"} for n in range(5)]
        looks = [{"id": "1", "title": "Spare", "query_id": "q", "user_id": "3", "created_at": OLD}]
        answers = {
            "login": lambda request: (
                {"access_token": "t0ken", "expires_in": 3600} if SECRET in request.body else Failure(404)
            ),
            "user": {"id": "9"},
            "users/9/roles": [{"permission_set": {"all_access": True}}],
            "users": lambda request: self.page(people, request),
            "dashboards/search": lambda request: self.page([{"id": id} for id in tiles], request),
            "looks/search": lambda request: self.page(looks, request),
            "alerts/search": lambda request: self.page([{"id": "1", "dashboard_element_id": "e3"}], request),
            "scheduled_plans": lambda request: (
                [{"id": "1", "look_id": "1"}] * (request.query["all_users"] == "true")
            ),
            "merge_queries/m": {"source_queries": [{"query_id": "q"}]},
            "queries/q": {"model": "shop", "view": "users", "fields": ["users.spare"]},
            "sql_queries/s": {"sql": f"select plan from staging.stg_users where email = '{VALUE}'"},
            "queries/run/json": self.history,
        }
        for id, tile in tiles.items():
            elements = [{"id": f"e{id}", **tile}]
            answers[f"dashboards/{id}"] = {
                "id": id,
                "title": f"Board {id}",
                "last_viewed_at": OLD,
                "dashboard_elements": elements,
            }
        super().__init__({f"/api/4.0/{path}": answer for path, answer in answers.items()})

    def answer(self, request):
        is_known = request.path.endswith("login") or request.headers["Authorization"] == "Bearer t0ken"
        return super().answer(request) if is_known else Failure(401)

    def history(self, request):
        query = json.loads(request.body)
        start, end = map(datetime.fromisoformat, query["filters"]["history.created_time"].split(" to "))
        row = {
            "history.created_date": str(YESTERDAY),
            "history.real_dash_id": 1,
            "user.id": 3,
            "query.view": "users",
        }
        row |= {"query.formatted_fields": '["users.id"]', "query.filters": json.dumps({"users.email": VALUE})}
        times = [datetime.fromisoformat(f"{YESTERDAY} {hour:02}:00") for hour in range(7)]
        return [row for time in times if start <= time < end][: int(query["limit"])]


class Metabase(Stub):
    def __init__(self):
        names = ["user_id", "email", "spare", "plan"]
        table = {
            "id": 1,
            "schema": "MARTS",
            "name": "DIM_USERS",
            "fields": [{"id": n + 1, "name": name} for n, name in enumerate(names)],
        }
        table["segments"] = [{"id": 1, "definition": {"filter": ["=", ["field", 4, None], VALUE]}}]
        tags = {
            "who": {"type": "dimension", "dimension": ["field", 2, None]},
            "#1-a": {"card-id": 1},
            "snippet: s": {"snippet-id": 1},
        }
        native = f"select n from {{{{#1-a}}}} a, {{{{snippet: s}}}} where m = '{VALUE}' [[and {{{{who}}}}]]"
        queries = [
            {"query": {"source-table": 1, "breakout": [["field", 1, None]], "filter": ["segment", 1]}},
            {"stages": [{"source-card": 1, "filters": [["=", {}, ["field", {}, 2], VALUE]]}]},
            {"stages": [{"source-table": 1}]},
            {"native": {"query": native, "template-tags": tags}},
        ]
        cards = [
            {
                "id": n + 1,
                "name": f"Card {n + 1}",
                "last_used_at": OLD,
                "result_metadata": [{"name": "n"}],
                "dataset_query": {"database": 2, **query},
            }
            for n, query in enumerate(queries)
        ]
        people = [{"id": n, "common_name": f"Person {n}"} for n in range(5)]
        placed = {"card": cards[0], "parameter_mappings": [{"target": ["dimension", ["field", 3, None]]}]}
        answers = {
            "user/current": {"is_superuser": True},
            "user": lambda request: {"data": self.page(people, request)},
            "card": cards,
            "database": {"data": [{"id": 2}]},
            "database/2/metadata": {
                "id": 2,
                "engine": "snowflake",
                "details": {"password": SECRET},
                "tables": [table],
            },
            "native-query-snippet/1": {"content": "staging.stg_users"},
            "collection": [{"id": "root"}],
            "collection/root/items": lambda request: {"data": self.page([{"id": 1}], request)},
            "dashboard/1": {
                "id": 1,
                "name": "Growth",
                "created_at": OLD,
                "creator_id": 3,
                "dashcards": [placed],
            },
            "pulse": [{"dashboard_id": 1}],
            "notification": [{"payload": {"card_id": 2}}],
        }
        super().__init__({f"/api/{path}": answer for path, answer in answers.items()})

    def answer(self, request):
        return super().answer(request) if request.headers["X-API-Key"] == SECRET else Failure(401)


STUBS = {"looker": Looker, "metabase": Metabase}
PATHS = {
    "looker": {
        "list": "/api/4.0/looks/search",
        "one": "/api/4.0/dashboards/1",
        "plans": "/api/4.0/scheduled_plans",
    },
    "metabase": {"list": "/api/card", "one": "/api/dashboard/1", "plans": "/api/pulse"},
}
both = pytest.mark.parametrize("tool", STUBS)


@pytest.fixture
def stub(tool, shop, monkeypatch):
    for name in ("LOOKERSDK_CLIENT_ID", "LOOKERSDK_CLIENT_SECRET", "METABASE_API_KEY"):
        monkeypatch.setenv(name, SECRET)
    monkeypatch.setattr("urllib3.util.retry.Retry.sleep", lambda *_: None)
    with serving(STUBS[tool]()) as stub:
        with_users(shop).configure(f'[[bi]]\ntool = "{tool}"\nurl = "{stub.url}"\n')
        stub.site = site_of(shop, tool, url=stub.url)
        yield stub


def pull(stub):
    tools.sync(stub.site, stub.site.folder / "synced")
    return read(stub.site)


@pytest.mark.parametrize("tool", ["looker"])
def test_looker_gives_content_schedules_and_history(stub, monkeypatch):
    monkeypatch.setattr(history, "ROW_LIMIT", 3)
    model = pull(stub)
    content = {each.id: each for each in model.dashboards}
    assert (model.unreadable, model.has_all_content, len(model.people)) == ((), True, 5)
    assert used(content["1"]) == {"users.id", "users.email", "users.plan"}
    assert used(content["2"]) == used(content["look 1"]) == {"users.spare"}
    assert content["3"].tiles[0].sql == "select plan from staging.stg_users where email = '?'"
    assert {id for id, each in content.items() if each.is_scheduled} == {"3", "look 1"}
    assert (content["1"].last_viewed, content["2"].last_viewed) == (YESTERDAY, date(2020, 1, 2))
    assert [(run.dashboard, run.person, run.count, len(run.fields)) for run in model.runs] == [
        ("1", "3", 7, 2)
    ]
    others = {request.path.removeprefix("/api/4.0/") for request in stub.requests if request.method != "GET"}
    assert others == {"login", "logout", "queries/run/json"}


@pytest.mark.parametrize("tool", ["metabase"])
def test_metabase_gives_cards_in_every_form(stub):
    model = pull(stub)
    content = {each.id: each for each in model.dashboards}
    columns = {id: {name.rpartition(".")[2] for name in used(each)} for id, each in content.items()}
    assert (model.unreadable, model.has_all_content, len(model.people)) == ((), True, 5)
    assert columns["card 1"] == {"user_id", "plan"}
    assert columns["card 2"] == columns["card 4"] == {"user_id", "plan", "email"}
    assert columns["1"] == {"user_id", "plan", "spare"}
    assert [tile.sql for tile in content["card 3"].tiles] == ["SELECT * FROM ${marts.dim_users}"]
    native = "select n from (SELECT NULL AS n) a, staging.stg_users where m = '?' and (TRUE)"
    assert content["card 4"].tiles[-1].sql == native
    assert {id for id, each in content.items() if each.is_scheduled} == {"1", "card 2"}
    assert {request.method for request in stub.requests} == {"GET"}


@both
def test_sync_needs_no_warehouse_and_keeps_no_secret_or_value(stub, shop):
    result = advisor("sync", "--bi-only", "--dbt", shop.folder)
    assert result.status == 0, result.err
    (copy,) = shop.folder.rglob("*-bi/*.json")
    assert "Person 3" in copy.read_text()
    assert not [
        word for word in (SECRET, VALUE, "t0ken") if word in copy.read_text() + result.out + result.err
    ]


@both
def test_a_plain_sync_with_no_connection_keeps_the_models_and_says_so(stub, shop):
    result = advisor("sync", "--dbt", shop.folder)
    said = " ".join(result.err.split())
    assert result.status == 2
    assert "The log was not synced. Found no way to sign in to Snowflake" in said
    assert "run `advisor sync --bi-only`" in said
    assert list(shop.folder.rglob("*-bi/*.json"))


@both
def test_doctor_names_what_is_refused(stub, shop, tool):
    stub.answers[PATHS[tool]["plans"]] = Failure(403)
    text = " ".join(shop.run("doctor").out.split())
    assert "Dashboards can be read" in text
    assert f"{PATHS[tool]['plans']} with HTTP 403" in text


@both
def test_a_limit_is_waited_out(stub, tool):
    whole = pull(stub)
    stub.fail_once(PATHS[tool]["list"], Failure(429, (("Retry-After", "1"),)))
    assert pull(stub) == whole


@both
@pytest.mark.parametrize(
    "failure",
    [
        Failure(503),
        Failure(403),
        Failure(401, body=SECRET),
        Failure(200, body=f"<p>{SECRET}"),
        Failure(200, body="{}"),
        Failure(200, body=""),
    ],
)
def test_a_failed_pull_leaves_the_last_copy(stub, tool, failure):
    whole = pull(stub)
    stub.answers[PATHS[tool]["list"]] = failure
    with pytest.raises(ServiceError) as error:
        pull(stub)
    assert SECRET not in str(error.value)
    assert read(stub.site) == whole


@both
def test_a_dashboard_that_is_refused_might_need_anything(stub, tool):
    stub.answers[PATHS[tool]["one"]] = Failure(500)
    model = pull(stub)
    assert [(fault.problem, fault.text) for fault in model.unreadable] == [("the answer was HTTP 500", "")]
    assert model.dashboards


@both
def test_without_schedules_nothing_looks_dormant(stub, tool):
    stub.answers[PATHS[tool]["plans"]] = Failure(403)
    model = pull(stub)
    assert {each.last_viewed for each in model.dashboards} == {None}
    assert "Schedules are unknown" in model.notes[0]


@both
def test_only_an_admin_sees_all_content(stub):
    stub.answers |= {"/api/4.0/users/9/roles": Failure(403), "/api/user/current": {"is_superuser": False}}
    assert not pull(stub).has_all_content


@both
def test_a_secret_follows_no_redirect(stub):
    with serving(Stub({})) as other:
        moved = Failure(307, (("Location", f"{other.url}/api"),))
        stub.answers |= {"/api/4.0/login": moved, "/api/user/current": moved}
        with pytest.raises(ServiceError, match="redirect"):
            pull(stub)
    assert not other.requests


@both
def test_a_bad_secret_or_address_is_refused_before_any_call(stub, shop, tool, monkeypatch):
    for url in (stub.url.replace("http", "ftp"), stub.url.replace("//", f"//me:{SECRET}@")):
        with pytest.raises(InputError, match="`url`") as error:
            tools.sync(site_of(shop, tool, url=url), shop.folder)
        assert SECRET not in str(error.value)
    for name in ("LOOKERSDK_CLIENT_SECRET", "METABASE_API_KEY"):
        monkeypatch.setenv(name, "two\nlines")
    with pytest.raises(InputError, match=r"^Set [A-Z_]+ to"):
        pull(stub)
    assert not stub.requests
