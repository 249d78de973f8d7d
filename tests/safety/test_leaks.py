"""No shared output shows a value from a query, and `apply` still writes the real definition."""

import gzip
import re

import pytest

from tests.kit import page_text, with_users
from usage_advisor.sql.masking import masked

SECRETS = ("jane.canary@example.com", "canary_key", "48151623")
FORMULA = (
    f"case when email = '{SECRETS[0]}' or get(plan, '{SECRETS[1]}') = 1 "
    f"or account_id in ({SECRETS[2]}) then 'own' "
    "when plan = 'trial' or account_id > 5000 then 'small' else 'other' end"
)


@pytest.fixture
def shop(shop):
    sql = "select user_id, account_id, email, plan from {stg_users} where plan <> 'trial'"
    with_users(shop).model("dim_plans", sql, key="user_id")
    for other in ("user_id", "email"):
        shop.ran(f"select {other}, {FORMULA} as segment from {{dim_plans}}")
    return shop


def test_a_calculations_values_are_hidden_but_for_thresholds_labels_and_the_projects_own(shop):
    outputs = [
        shop.run("recommend", "--all", "--format", form).out for form in ("json", "markdown", "table", "csv")
    ]
    outputs.append(shop.run("slack", "--dry-run").out)
    shop.run("report", "--out", "report.html")
    outputs.append(page_text(shop.folder / "report.html"))
    assert [secret for secret in SECRETS for output in outputs if secret in output] == []
    assert "models/marts/dim_plans.sql" in outputs[-1]  # so it has the diff
    definition = shop.advice().of("promote-calculation:dim_plans.segment")["notes"][0]
    assert all(shown in definition for shown in ("'trial'", "> 5000", "'small'"))


@pytest.mark.parametrize(
    ("formula", "where"),
    [
        ("case when account_id between 4815 and 4815 /* 4815 */ then 'own' else 'other' end", ""),
        ("case when account_id >= 48151623 and account_id <= 48151623 then 'own' else 'other' end", ""),
        ("cast(email as int) * user_id", "where account_id > 4815"),
    ],
)
def test_nor_does_a_range_or_the_filter_that_guards_a_calculation_show_one(shop, formula, where):
    for other in ("user_id", "email"):
        shop.ran(f"select {other}, {formula} as tier from {{dim_plans}} {where}")
    shop.run("report", "--out", "report.html")
    page = page_text(shop.folder / "report.html")
    assert "dim_plans.tier" in page and not re.search(r"\b4815(1623)?\b", page)
    assert "4815" in shop.run("apply", "promote-calculation:dim_plans.tier", "--diff").out


def test_apply_writes_the_real_definition(shop):
    diff = shop.run("apply", "promote-calculation:dim_plans.segment", "--diff").out
    assert all(secret in diff for secret in SECRETS)


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ('select a:canary[0].canary::int, f(b):"Canary" from t', "select a:?[?].?::int, f(b):? from t"),
        ("""select "'canary'" from t where a > :least""", "select ? from t where a > :least"),
        (
            "copy into @db.s.out/canary/a.csv from (select a/b from t)",
            "copy into @db.s.out/? from (select a/b from t)",
        ),
        ("put file:///canary.csv @~/canary", "put ? @~/?"),
    ],
)
def test_a_sample_query_shows_no_key_of_a_document_and_no_value_of_a_pivot(sql, shown):
    assert masked(sql, "snowflake") == shown


def test_pseudonyms_hide_a_name_inside_a_schemas_or_a_dashboards(shop):
    tag = """-- Hex query metadata: {"project_name": "Zoltan's will", "user_email": "lu@x.example"}"""
    shop.ran(f"select email from {{dim_users}}\n{tag}", by="hex")
    shop.ran("create view db.dbt_zoltan.v as select spare from {dim_users}", by="zoltan.quade", days=1)
    for table in ("db.dbt_zoltan.v", '"DB"."ZQUADE"."GOALS"', "db.will.quade_2026"):
        shop.ran(
            f"select u.email, t.a from {{dim_users}} u join {table} t using (user_id)", by="zoltan.quade"
        )
    shop.ran("select email from {dim_plans}", by=("will", "plan"))

    def shown(*options):
        shop.run("report", "--out", "report.html", *options)
        page = re.sub(r"H4sI[\w+/=]+", "", page_text(shop.folder / "report.html"))
        documents = [
            shop.run(command, "--format", "json", *options).out for command in ("recommend", "usage")
        ]
        return "".join([page, *documents]).lower()

    plain, hidden = shown(), shown("--pseudonyms")
    for name in ("zoltan's", "dbt_zoltan", "zquade", "db.will.", "quade_2026"):
        assert (name, name in plain, name in hidden) == (name, True, False)
    assert not re.search("zoltan|quade", hidden) and re.search(r"db\.dbt_name\d+\.v", hidden)
    assert shop.advice("--pseudonyms").ids == shop.advice().ids
    shop.run("digest", "--out", "digest.json", "--pseudonyms")
    assert "zoltan.quade" not in (shop.folder / "digest.json").read_text()


def test_a_digest_has_no_key_of_a_document_and_no_value_in_the_wrong_quotes(shop):
    shop.ran("select email:canary from {dim_users}", days=1)
    shop.ran('select user_id from {dim_users} where "SPARE" = "canary"', days=1, execution_status="FAIL")
    shop.ran("select f.$1 from {dim_users}, @exports/canary/ f", days=1)
    shop.run("digest", "--out", "digest")
    text = gzip.decompress((shop.folder / "digest").read_bytes()).decode()
    assert ("canary" in text, "SPARE" in text) == (False, True)
