"""Options and bad input: one clear message, and exit 2."""

import gzip
import json
from random import Random

import pytest

from tests.kit import Advice, advisor, with_users


@pytest.fixture
def shop(shop):
    with_users(shop).write_project()
    shop.write_log()
    return shop


def assert_refused(result, message):
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("recommend", "Run `advisor sync` or `advisor import FILE`, or pass --log"),
        ("recommend --log absent.csv", "no log file at absent.csv"),
        ("recommend --log log.csv --dbt absent", "no manifest.json"),
        ("recommend --log log.csv --dbt log.csv", "cannot be read as JSON"),
        ("recommend --log log.csv --dbt target/catalog.json", "is not a dbt manifest"),
        ("recommend --log log.csv --catalog log.csv", "table_catalog"),
        ("recommend --log log.csv --dialect klingon", "is not a dialect"),
        ("recommend --log log.csv --rule nonsense", "There is no rule `nonsense`"),
        ("recommend --log log.csv --select dim_nothing", "matches no model"),
        ("recommend --log log.csv --select colour:red", "is not a selector"),
        ("recommend --log log.csv --as-of 2020-01-01", "is before the log"),
        ("recommend --log log.csv --days 0", "--days"),
        ("usage dim_user --log log.csv", "Did you mean `dim_users`?"),
        ("usage dim_users.nope --log log.csv", "has no column `nope`"),
        ("explain", "pass --log"),
        ("dismiss prune-columns:dim_user --reason x", "no model `dim_user`"),
        ("dismiss dim_users --reason x", "is not an id"),
    ],
)
def test_bad_arguments(shop, arguments, message):
    assert_refused(advisor(*arguments.split()), message)


@pytest.mark.parametrize(
    "content", ["", "[]", "{}", '{"metadata": {}, "nodes": {"a": 1}}', "[" * 100_000], ids=len
)
def test_json_that_is_no_manifest(shop, content):
    (shop.folder / "target/manifest.json").write_text(content)
    assert_refused(advisor("recommend", "--log", "log.csv"), "manifest.json")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (
            "[thresholds]\nmin_peple = 2",
            "`thresholds.min_peple` is not a setting. Did you mean `min_people`?",
        ),
        ("min_people = 2", "belongs under another heading"),
        ('scan = "app"', "Put it in square brackets"),
        ('[bi]\ntool = "looker"', "Head each entry with `[[bi]]`"),
        ("[thresholds]\ncoverage_target = 85", "`thresholds.coverage_target`"),
        ("convention = ", "must be TOML"),
        ('disabled_rules = ["nonsense"]', "no rule `nonsense`"),
        ('[[actors.tools]]\nname = "x"\nkind = "bi"\nmark = "(?<=a)b"', "warehouses run this pattern too"),
    ],
)
def test_bad_settings(shop, toml, message):
    shop.configure(toml)
    assert_refused(advisor("recommend", "--log", "log.csv"), message)


def test_fuzzed_settings_are_used_or_refused(shop):
    random = Random(0)
    keys = [
        "convention",
        "dialect",
        "scan",
        "layers.mart",
        "production.db",
        "thresholds.min_days",
        "prices.credit",
    ]
    keys += ["actors.names", "actors.kinds.a", "customer_facing", "own_packages", "prices.currency"]
    values = [
        "1",
        "-1",
        "nan",
        "1e999",
        '""',
        '"*"',
        '["*"]',
        '["a:b"]',
        '[""]',
        "{}",
        "true",
        '"\\u0000"',
        "10000000000",
    ]
    for _ in range(60):
        shop.configure(toml := f"{random.choice(keys)} = {random.choice(values)}")
        assert advisor("recommend", "--log", "log.csv").status in (0, 2), toml


def test_every_way_of_naming_the_project_gives_the_same_advice(shop, monkeypatch):
    expected = shop.run("recommend", "--format", "json").json
    (shop.folder / "zipped").mkdir()
    for name in ("manifest", "catalog"):
        content = (shop.folder / f"target/{name}.json").read_text()
        (shop.folder / f"zipped/{name}.json.gz").write_bytes(gzip.compress(content.encode("utf-8-sig")))
    monkeypatch.chdir("zipped")
    for dbt in (
        [],
        ["--dbt", "../target"],
        ["--dbt", "../target/manifest.json"],
        ["--dbt", "manifest.json.gz"],
    ):
        assert advisor("recommend", "--log", "../log.csv", "--format", "json", *dbt).json == expected


def test_aliases_and_versions(shop):
    shop.model("dim_plans", "select plan, 1 as spare from {stg_users}", alias="plans_v2", version=2)
    shop.ran("select plan from db.marts.plans_v2")
    assert "dim_plans_v2.spare" in shop.advice().cuts


@pytest.mark.parametrize(
    "selector", ["fct_idle", "fct_*", "path:models/finance", "models/finance/", "tag:daily", "group:money"]
)
def test_select_narrows_what_is_shown_and_not_what_is_analysed(shop, selector):
    shop.model("fct_idle", "select 1 as one", folder="finance", tags=["daily"], group="money")
    advice = shop.advice("--select", selector)
    assert (advice.cuts, advice["summary"]) == ({"fct_idle"}, shop.advice()["summary"])


def test_layers_can_be_overridden(shop):
    shop.configure('[layers]\nstaging = ["dim_users"]')
    assert shop.advice()["summary"]["mart_coverage"] == 0


def test_the_window(shop):
    advice = shop.advice("--days", "10", "--as-of", "2026-06-20")
    assert advice["window"] == {"start": "2026-06-11", "end": "2026-06-20", "days_with_data": 10}
    assert advice["summary"]["queries"] == 60


def test_no_output_shows_a_value_or_a_comment(shop):
    shop.ran("select plan /* hunter2 */ from {stg_users} where email = 'secret@x.example' and user_id > 4711")
    shop.ran("select plan from {stg_users} where email = 'secret@x.example' where", by="flo", days=1)
    advice = Advice(shop.run("recommend", "--format", "json").json)
    assert "email = ?" in advice.of("extend-mart:stg_users")["sample_query"]
    assert not any(value in json.dumps(advice) for value in ("hunter2", "secret", "4711"))
