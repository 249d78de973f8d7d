"""`advisor digest` and `--digest`. That it gives the store's verdicts is asked in every other test here."""

import gzip
import json
import re

import pytest

from tests.kit import advisor, with_users
from usage_advisor import api
from usage_advisor.impact.effects import Code

WITH_VALUES = [
    "select email from {dim_users} where email = 'SECRET@example.com' and user_id in (987654, 2) -- SECRET",
    "select /*+ SECRET */ email from {dim_users} where user_id = 0x987654 order /* SECRET */ by 1",
    "select count_if(email = 'Secret Co') as \"Secret Co users\" from {dim_users} group by user_id + 987654",
    "select \"'SECRET'\" from {dim_users} pivot (sum(spare) for email in ('SECRET', 'x' as y))",
    "select spare from {dim_users} where email like $$%SECRET%$$ and spare > now() - interval '987654 days'",
    "execute immediate 'select spare from {dim_users} where email = ''SECRET'''",
    "set who = 'SECRET'; select spare from identifier('{dim_users}') where email = $who",
    "alter session set query_tag = SECRET",
    "select spare from {dim_users} where email = 'SECRET and user_id = 987654",
    "call db.ops.notify('SECRET', '{dim_users}')",
    "copy into 's3://SECRET/x' from {dim_users}",
    "insert into db.x.log values ('select SECRET from x', 987654)",
    "create view db.team.v as select spare from {dim_users} where email = 'SECRET'",
]


@pytest.fixture
def shop(shop):
    shop.days = 3
    shop.rows.clear()
    return with_users(shop)


def write(shop, name="usage.digest", *arguments):
    assert shop.run("digest", "--out", name, *arguments).status == 0
    return shop.folder / name


def test_it_has_no_value_and_gives_the_same_usage(shop):
    for sql in WITH_VALUES:
        shop.ran(sql, by="flo", days=2, query_tag="SECRET")
    objects = shop.write_objects(
        ("db.team.w", "VIEW", "select spare from {dim_users} where email = 'SECRET'")
    )
    content = gzip.decompress(write(shop, "usage.digest", "--catalog", objects).read_bytes()).decode().lower()
    assert re.findall(".{0,60}(?:secret|987654).{0,20}", content) == []
    arguments = ("usage", "dim_users", "--format", "json")
    assert (
        advisor(*arguments, "--digest", "usage.digest").json
        == shop.run(*arguments, "--catalog", objects).json
    )


def test_no_advice_is_made_of_a_stand_in(shop):
    def calculations(**source):
        queries = api.analyze(**source).project_usage.project_queries
        return [found.alias for query in queries for found in query.reads.calculations]

    shop.ran("select case when spare > 500 then 'big' else 'small' end as size from {dim_users}")
    assert calculations(digest=write(shop)) == []
    assert calculations(log="log.csv") == ["size"]


def test_pseudonyms_are_given_as_it_is_written(shop):
    assert "Write it with" in advisor("usage", "--digest", write(shop), "--pseudonyms").err
    digest = write(shop, "usage.json", "--pseudonyms")
    assert '"ana"' not in digest.read_text().lower()
    assert "person 1" in advisor("usage", "dim_users", "--digest", digest, "--pseudonyms").out


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: gzip.compress(text)[:-20], "is damaged"),
        (lambda text: text[:-20], "is damaged"),
        (lambda text: text.replace(b'"shapes"', b'"shades"'), "is damaged"),
        (lambda text: text.replace(b'"statement":0', b'"statement":99'), "is damaged"),
        (lambda text: json.dumps(json.loads(text) | {"usage_advisor_digest": 2}).encode(), "another version"),
        (lambda text: b"{}", "is not a digest"),
        (lambda text: b"", "is not a digest"),
    ],
)
def test_a_bad_file_gets_a_clear_error(shop, spoil, message):
    digest = write(shop, "usage.json")
    digest.write_bytes(spoil(digest.read_bytes()))
    result = advisor("usage", "--digest", digest)
    assert (result.status, message in result.err, "advisor digest --out" in result.err) == (2, True, True)


def test_options_that_it_cannot_honour_are_refused(shop):
    digest = write(shop, "usage.digest", "--days", "30")
    assert advisor("usage", "--digest", digest).status == 0
    assert "30 days" in advisor("usage", "--digest", digest, "--days", "7").err
    assert "one or the other" in shop.run("usage", "--digest", digest).err
    assert "Check the path" in advisor("usage", "--digest", "nonesuch").err
    assert "overwrite" in shop.run("digest", "--out", "log.csv").err


def test_dismiss_takes_every_id(shop):
    shop.write_project()
    assert {advisor("dismiss", f"{code}:dim_users", "--reason", "Told").status for code in Code} == {0}
