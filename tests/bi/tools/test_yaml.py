import random

import pytest
import yaml

from connectors.bi.entries import Faults, UnreadableError, parse
from connectors.bi.masking import without_values
from connectors.bi.record import Place
from connectors.bi.templated import plain_texts
from connectors.bi.yaml_edits import switched_on, without
from connectors.errors import InputError

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    "text", [BOMB, "[" * 50_000, "&a [*a]", "a: 2024-13-45", "a: 'b", "a: !!bool x", "a: \0"]
)
def test_bad_yaml_is_refused_with_its_place(text):
    with pytest.raises(UnreadableError, match=r"^f\.yaml:\d+: "):
        parse(text, "f.yaml")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f: [ a, x, b ] # é\n", "f: [ a, b ] # é\n"),
        ("f: [ a, x ]\n", "f: [ a ]\n"),
        ("f: [a, x]\n", "f: [a]\n"),
        ("f: [x, x, a]\n", "f: [a]\n"),
        ("f: [x]\n", "f: []\n"),
        ("f:\n  [\n    a, # first\n    x\n  ]\n", "f:\n  [\n    a # first\n  ]\n"),
        ("f:\n  - x\ng: 1\n", "f: []\ng: 1\n"),
        ("f:\n- a\n# next\n- x\n- b", "f:\n- a\n# next\n- b"),
        ("f:\n  a: 1\n\n  b: x\n\n  c: 1\n", "f:\n  a: 1\n\n  c: 1\n"),
        ("f:\n  b: x\n\n  c: 1\n", "f:\n  c: 1\n"),
        ("f:\n  a: 1\n\n  b: x\n", "f:\n  a: 1\n"),
        ("g: 1\noptional:\n  b: x\nh: 1\n", "g: 1\nh: 1\n"),
    ],
)
def test_a_removal_leaves_the_rest_as_it_was(before, after):
    doomed = [entry for entry in parse(before, "f").walk() if entry.value == "x"]
    assert without(doomed, ["optional"]) == {"f": after}


@pytest.mark.parametrize(
    ("gone", "before", "after"),
    [
        ("a: &n 1", "b: [*n, *n]\n", "b: [&n 1, *n]\n"),
        ("a: &n 1", "b: 2\n", "b: 2\n"),
        ("a: &n |\n      é &\n\n      text", "b: *n\nc: *n\n", "b: &n |\n  é &\n\n  text\nc: *n\n"),
        ("a: &n\n  - 1 # one\n  - 2", "b:\n  c: *n\n", "b:\n  c: &n\n    - 1 # one\n    - 2\n"),
        ("a:\n    - &n\n      k: 1", "b:\n- *n\n- *n\n", "b:\n- &n\n  k: 1\n- *n\n"),
        ("a: &n\n    k: 1", "b:\n- <<: *n\n  j: 2\n", "b:\n- <<: &n\n    k: 1\n  j: 2\n"),
        ("a: &n\n    k: &m 1", "b: *n\nc: *m\n", "b: &n\n  k: &m 1\nc: *m\n"),
        ("a: &n\n    k: &m 1", "b: *m\nc: *n\n", "b: &m 1\nc: &n\n  k: 1\n"),
        ("a: &m 1\n  z: &n\n    k: *m", "b: *n\nc: *m\n", "b: &n\n  k: &m 1\nc: *m\n"),
    ],
)
def test_an_anchor_that_goes_moves_to_its_next_use(gone, before, after):
    assert without([parse(f"gone:\n  {gone}\n{before}", "f")["gone"]], []) == {"f": after}


def test_what_an_anchor_shares_is_not_edited():
    root = parse("a: &both\n  x: 1\n  y: 2\nb: *both\n", "f")
    with pytest.raises(InputError, match="by hand"):
        without([root["a"]["x"]], [])


def test_any_entries_can_be_removed_or_switched_on_in_either_style():
    chance = random.Random(1)
    for _ in range(60):
        data = {
            f"k{n}": {"sql": "a\nb é", "list": ["x", "y"]} if n % 2 else chance.choice([{}, None])
            for n in range(5)
        }
        text = yaml.safe_dump(
            {"top": data}, default_flow_style=chance.choice([True, False, None]), allow_unicode=True
        ).replace("&id001 ", "")
        chosen = chance.sample(parse(text, "f")["top"].children(), 2)
        keys = [entry.key for entry in chosen]
        kept = {key: value for key, value in data.items() if key not in keys}
        assert yaml.safe_load(without(chosen, [])["f"]) == {"top": kept}
        hidden = {key: {**(data[key] or {}), "meta": {"hidden": True}} for key in keys}
        result = switched_on(entry["meta"]["hidden"] for entry in chosen)["f"]
        assert yaml.safe_load(result) == {"top": kept | hidden}


def test_a_filters_values_are_no_name():
    faults = Faults()
    assert plain_texts("has({{ filter_values('c') }}, c)", Place("f"), faults) == ("has(NULL, c)",)
    assert not list(faults)


def test_every_branch_of_a_template_is_read():
    sql = "select {% if a %}x{% else %}{% if b %}y{% else %}z{% endif %}{% endif %}"
    sql += " from {{ s }}.t where i in {{ v }}"
    faults = Faults()
    assert plain_texts(sql, Place("f"), faults) == tuple(
        f"select {c} from t where i in (NULL)" for c in "xyz"
    )
    assert not list(faults)


@pytest.mark.parametrize(
    ("sql", "view"),
    [
        ("select f({{ filter_values('c')[0] }}) from t", "v"),
        ("select a from t_{{ n }}", None),
        ("{% include 'q.sql' %}", None),
    ],
)
def test_a_template_that_may_write_a_name_is_a_fault(sql, view):
    faults = Faults()
    plain_texts(sql, Place("f", 3), faults, "v")
    assert [(fault.place.line, fault.view) for fault in faults] == [(3, view)]


@pytest.mark.parametrize(
    ("dialect", "sql", "masked"),
    [
        (
            "postgres",
            "select a, 7 from t -- bo\nwhere b in (41, 42) and c = $$bo$$ group by 1, 2",
            "select a, 1 from t where b in (1, 1) and c = '?' group by 1, 2",
        ),
        (
            "postgres",
            "select a from t group by a having b in (5, 6) order by f(a, 77)",
            "select a from t group by a having b in (1, 1) order by f(a, 1)",
        ),
        (
            "snowflake",
            "select $2, \"A b\" from identifier('t') where a = 'bo'",
            "select $2, \"A b\" from identifier('t') where a = '?'",
        ),
        (
            "bigquery",
            'select a from shop-42.d.t where b = "bo" and c-5 > 0',
            "select a from shop-42.d.t where b = '?' and c-1 > 1",
        ),
        ("postgres", "select 'bo", None),
    ],
)
def test_saved_sql_loses_its_values_and_keeps_its_names(dialect, sql, masked):
    assert without_values(sql, dialect) == masked
