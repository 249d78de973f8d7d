"""Reads are kept small, and stay what they were."""

from sqlglot.dialects.dialect import Dialect

from usage_advisor.sql.cache import Resolver
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.reads import Aggregation, Group, Measure, Statement, Variants
from usage_advisor.sql.resolver import resolve
from usage_advisor.sql.sharing import Sharing

CATALOG = Catalog(
    {"db.s.orders": {"id": "", "buyer": "", "total": ""}, "db.s.buyers": {"id": "", "tier": ""}}
)
JOINED = "from db.s.orders o join db.s.buyers b on b.id = o.buyer where total > 0"


def test_equal_parts_of_two_reads_are_one_object():
    statements = [Statement(f"select tier {JOINED}"), Statement(f"select o.id {JOINED}", is_model=True)]
    one, other = Resolver("snowflake").resolve(statements, CATALOG)
    assert [one, other] == [resolve(each, CATALOG, Dialect.get_or_raise("snowflake")) for each in statements]
    assert one.tables is other.tables
    assert one.blocks.blocks[0].joins is other.blocks.blocks[0].joins


def test_equal_tuples_of_two_kinds_stay_apart():
    asked = Aggregation(
        "t", frozenset({Group("sum", "day")}), frozenset(), frozenset({Measure("sum", "day")})
    )
    shared = Sharing().of(asked)
    assert [type(each) for each in (*shared.groups, *shared.measures)] == [Group, Measure]


def test_variants_give_back_their_texts():
    texts = [f"select 'é\0{n}', tier {JOINED * 1000}" for n in range(3)]
    assert list(Variants.of(texts[0], texts[1:])) == texts[1:]
    assert list(Variants.of("", ["select 1"])) == ["select 1"]


def test_nothing_of_a_statement_with_a_credential_is_saved(tmp_path):
    resolver = Resolver("snowflake", path := tmp_path / "usage.cache")
    texts = ["select id from db.s.buyers where password = 'hunter2hunter2'", "select id from db.s.orders"]
    resolver.resolve([Statement(text, is_model=True) for text in texts], CATALOG)
    resolver.save()
    assert b"db.s.orders" in path.read_bytes()
    assert b"hunter2" not in path.read_bytes()
