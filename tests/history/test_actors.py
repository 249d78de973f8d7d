"""Who is behind a query, as `advisor usage` reports it."""

import json
from random import Random

import pytest

from tests.kit import with_users

READ = "select spare from {dim_users}"


@pytest.fixture
def shop(shop):
    return with_users(shop)


def readers(shop):
    (model,) = shop.run("usage", "dim_users.spare", "--format", "json").json["models"]
    return {(r["name"], r["kind"], r["tool"], r["dashboard"]) for r in model["evidence"]["readers"]}


def test_each_tools_marks(shop):
    tableau = {"user-luid": "u-1", "workbook-luid": "w-1", "dashboard-luid": "d-1", "worksheet-luid": ""}
    marked = {
        (
            "looker user 8",
            "bi",
            "looker",
            None,
        ): """-- Looker Query Context '{"user_id":8,"history_slug":"1f"}'""",
        (
            "metabase user 4",
            "bi",
            "metabase",
            "9",
        ): '-- {"client":"Metabase","userId":4,"cardId":1,"dashboardId":9}',
        (
            "kai@x.example",
            "bi",
            "mode",
            "r1",
        ): '-- {"email":"kai@x.example","url":"https://modeanalytics.com/x/reports/r1/runs/2"}',
        (
            "lu@x.example",
            "bi",
            "hex",
            "Net churn",
        ): '-- Hex query metadata: {"project_name": "Net churn", "user_email": "lu@x.example"}',
        (
            "mo@x.example",
            "bi",
            "sigma",
            "Sales-1a",
        ): '-- Sigma Σ {"sourceUrl":"https://s.example/x/workbook/Sales-1a?:n=1","email":"mo@x.example"}',
    }
    leading = {
        ("metabase user 5", "bi", "metabase", None): "-- Metabase:: userID: 5 queryType: MBQL queryHash: 0a",
        (
            "ny@x.example",
            "bi",
            "redash",
            "3",
        ): "/* Username: ny@x.example, Query ID: 3, Job ID: j, Query Hash: 0a, Scheduled: False */",
    }
    tagged = {
        ("tableau user u-1", "bi", "tableau", "d-1"): {"tableau-query-origins": tableau},
        ("lightdash user u-2", "bi", "lightdash", "d-2"): {
            "project_uuid": "p",
            "user_uuid": "u-2",
            "dashboard_uuid": "d-2",
        },
        ("shared", "bi", "power bi", None): {"PowerQuery": True, "Host": "PBI"},
    }
    for comment in marked.values():
        shop.ran(f"{READ}\n{comment}", by="shared", days=1)
    for comment in leading.values():
        shop.ran(f"{comment}\n{READ}", by="shared", days=1)
    for tag in tagged.values():
        shop.ran(READ, by="shared", days=1, query_tag=json.dumps(tag))
    assert readers(shop) == {*marked, *leading, *tagged}


def test_accounts(shop):
    shop.ran(READ, by=["svc_hightouch", "airflow", "flo", "omni_prod", "monte_carlo", "commodore"], days=1)
    shop.ran(READ, by="app", days=1, user_type="SERVICE")
    shop.ran(READ + ' /* {"app": "OpenMetadata"} */', by="gus", days=1)
    assert {(name, kind) for name, kind, *_ in readers(shop)} == {
        *{("svc_hightouch", "job"), ("airflow", "job"), ("app", "job")},
        *{("flo", "person"), ("commodore", "person"), ("omni_prod", "bi")},
    }


@pytest.mark.parametrize(
    "how",
    [
        {"sql": READ + """ where email = '{"app": "OpenMetadata"}' and 1 = 1"""},
        {"sql": READ + " -- as usage-advisor suggested"},
        {"sql": READ, "by": "flo@datahub.example"},
    ],
)
def test_nothing_that_only_resembles_machinery_silences_a_reader(shop, how):
    shop.ran(**{"by": "flo", "days": 1, **how})
    assert shop.advice().cuts == set()


def test_advisor_toml_adds_tools_kinds_and_names(shop):
    shop.configure(
        """
        [actors]
        names = "names.csv"
        kinds = { "crawl*" = "monitor" }
        [[actors.tools]]
        name = "portal"
        kind = "bi"
        mark = "portal:"
        person = "viewer=([0-9]+)"
        dashboard = "page=([0-9]+)"
        """
    )
    (shop.folder / "names.csv").write_text(
        "Tool,Id,Name,Kind\nportal,1,Flo,person\nportal,1,Home,dashboard\n"
    )
    shop.ran(READ + " -- portal: viewer=1 page=1", by="app", days=1)
    shop.ran(READ, by="crawler", days=1)
    assert readers(shop) == {("Flo", "bi", "portal", "Home")}


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("metabse,1,Flo,", "the tool `metabse`"),
        (",1,Flo,", "the tool ``"),
        ("looker,1,Home,board", "the kind `board`"),
    ],
)
def test_a_name_that_could_match_nothing_is_refused(shop, row, complaint):
    shop.configure('[actors]\nnames = "names.csv"')
    (shop.folder / "names.csv").write_text(f"tool,id,name,kind\n{row}\n")
    result = shop.run("usage")
    assert result.status == 2
    assert complaint in " ".join(result.err.split())


def test_the_unmarked_housekeeping_of_builds_is_no_consumer(shop):
    before = shop.advice()["summary"]["consumer_queries"]
    shop.built("dim_users", marked=False)
    for statement in ("begin", "commit", "drop view if exists db.marts.old cascade"):
        shop.ran(statement, by="transformer")
    assert shop.advice()["summary"]["consumer_queries"] == before


def test_pseudonyms_replace_every_persons_name(shop):
    shop.configure("[actors]\npseudonyms = true")
    shop.ran("select plan from {stg_users}", by=["florence", "augustus", "henrietta"])
    shop.ran("select spare from {dim_users} where where", by="florence", days=1)
    text = json.dumps(shop.advice())
    assert "a query by person " in text
    assert not any(name in text for name in ("florence", "augustus", "henrietta"))


def test_fuzzed_comments_never_lose_a_reader(shop):
    random = Random(0)
    pieces = [
        '"user_id":',
        '"dashboardId":',
        "Looker Query Context",
        '"client":"Metabase"',
        "null",
        "'",
        '"',
        "{",
        "\\",
    ]
    pieces += ["Σ", "\x1b[31m", "/*", "--", " ", "12", "email=", "@", "/workbook/", "Query Hash: "]
    for _ in range(300):
        shop.ran(f"{READ} -- {''.join(random.choices(pieces, k=8)).replace('{', '{ ')}", by="flo", days=1)
    (model,) = shop.run("usage", "dim_users.spare", "--format", "json").json["models"]
    assert model["evidence"]["queries"] == 300


@pytest.mark.parametrize(
    ("account", "sql"),
    [
        ("redash", "/* Username: ana@co.com, query_id: 7, Query Hash: ab */ QUERY\n-- and user_id = 8675309"),
        ("looker", "-- Looker Query Context '{\"user_id\":1}'\nQUERY\n-- and user_id = 8675309"),
        ("metabase", "-- Metabase:: userID: 5 queryType: native\nQUERY\n-- and userId = 8675309"),
        (
            "hex",
            '-- Hex query metadata: {"user_email": "a@b.c"}\nQUERY\n-- and email = \'c8675309@customer.com\'',
        ),
        ("sigma_svc", "QUERY\n-- and email = 'c8675309@customer.com'"),
        ("redash", "QUERY and plan = 'a--b' and user_id = 8675309"),
    ],
)
def test_a_commented_out_filter_is_no_person(shop, account, sql):
    shop.ran(sql.replace("QUERY", "select email from {stg_users} where not is_test"), by=account)
    assert "8675309" not in shop.run("usage", "stg_users", "--format", "json").out
