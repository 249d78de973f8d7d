import itertools
import random
from contextlib import suppress
from pathlib import Path

import pytest

from tests.patches.shop import Shop
from usage_advisor.changes import AddCalculation, DropColumns
from usage_advisor.patches.errors import Declined

ORDERS, USERS = "{{ ref('stg_orders') }}", "{{ ref('stg_users') }}"
FLAGS = [dict(zip(("a", "b", "incremental"), on, strict=True)) for on in itertools.product((0, 1), repeat=3)]

_, *CUTS = (Path(__file__).parent / "cuts.sql").read_text(encoding="utf-8").split("\n-- case: ")
EDITS = dict(case.split("\n", 1) for case in CUTS)
DECLINES = {
    "select order_id, {{ listed('amount', 'note') }} from ORDERS": "macro",
    "select {% for c in ['note', 'amount'] %}{{ c }}, {% endfor %} order_id from ORDERS": "loop",
    "select {{ listed('amount', '1') }} as note from ORDERS": "macro",
    "select {{ dbt_utils.star(ref('stg_orders'), except=['order_id', 'user_id', 'amount', 'status', "
    "'ordered_on']) }}, 1 as one from ORDERS -- with note": "no one edit",
    "{% set out = ['amount'] %}select {{ dbt_utils.star(ref('stg_orders'), except=out) }} "
    "from ORDERS -- with note": "macro",
    "select distinct status, note from ORDERS": "rely on",
    "select status, note, count(*) as n from ORDERS group by 1, 2": "rely on",
    "select status, note, count(*) as n from ORDERS group by all": "rely on",
    "select status, note from ORDERS union select 'a', 'b'": "rely on",
    "select amount + 1 as note, note || '' as b from (select amount from ORDERS)": "rely on",
    "select 1 as a, max(note) as note from ORDERS": "rely on",
    "select order_id, unnest([1, 2]) as note from ORDERS": "rely on",
    "with o as (select order_id, note from ORDERS) select * from o where note > ''": "rely on",
    "select order_id, note from ORDERS {% if var('a') %}order by 2 limit 1{% endif %}": "rely on",
    "select note from ORDERS": "no column",
    "{{ config(unique_key='note') }} select order_id, note from ORDERS": "config",
    "select order_id, note from ORDERS o {% if is_incremental() %}"
    "where o.note > (select max(note) from {{ this }}){% endif %}": "its own table",
    "select order_id, {% if not var('a') %}amount,{% endif %} note from ORDERS": "branch",
    "select status, {% if var('a') %}1 as x, 2 as y,{% endif %} max(note) as note, count(*) as n "
    "from ORDERS group by status order by 3": "branch",
    "select order_id, note from ORDERS {% if var('a') %}{{ group_by(2) }}{% endif %}": "unknown",
}


def sql(text):
    return text.replace("ORDERS", ORDERS).replace("USERS", USERS)


def without(text, opening, closing):
    parts = [part.rpartition(closing)[2] for part in text.split(opening)]
    return sql("".join(parts).translate(dict.fromkeys(map(ord, "«»⟦⟧"))))


@pytest.mark.parametrize("case", EDITS)
def test_edits_only_what_must_change(tmp_path, case):
    shop = Shop(tmp_path, mart=without(EDITS[case], "⟦", "⟧"))
    expected = [shop.rows(without=["note"], **flags) for flags in FLAGS]
    shop.apply(DropColumns("mart", ("note",)))
    assert shop.read() == without(EDITS[case], "«", "»")
    assert [shop.rows(**flags) for flags in FLAGS] == expected


@pytest.mark.parametrize("text", DECLINES)
def test_declines_and_says_what_to_edit(tmp_path, text):
    shop = Shop(tmp_path, mart=sql(text))
    before = shop.files()
    with pytest.raises(Declined, match=rf"(?s)({DECLINES[text]}).*By hand.*models/marts/mart.sql \(line 1\)"):
        shop.apply(DropColumns("mart", ("note",)))
    assert shop.files() == before


@pytest.mark.parametrize(
    "rest",
    [
        "select *, to_json(o) as j from o",
        "select *, hash(*columns(*)) as h from o",
        "select * from o natural join (select 'a' as note) n",
        "select * from o join (select 'a' as note) n using (note)",
        "select * from o order by all limit 1",
        "select * from o order by 2 desc limit 1",
        "select * from o order by #2 desc limit 1",
        "select o.*, p.c from o join o as p(a, b, c) on p.b = o.order_id",
        "select * from o where order_id <= (select count(*) from (select distinct * from o))",
        "select * from o where not exists (select * from o except select 'a', 1, 'paid')",
        "select o.*, (select count(*) from (select distinct * exclude (order_id) from o)) as n from o",
        "select * replace (note || status as status) from o",
        "select * replace (status as note) from o",
        "select * rename (note as other, status as note) from o",
        "select distinct on (note) * from o order by note, order_id",
        "select * from o qualify row_number() over (partition by note order by order_id) = 1",
        "select * from o union all by name select 'z' as status, 'y' as note",
        "select * from o union all select * from o",
        "select * from o pivot (count(*) for status in ('paid', 'open'))",
        "select * from o where exists (select 1 from USERS where note = 'a')",
        "select * from (select 1 as one) a join USERS u on true left join o on o.order_id = a.one",
        "select * from USERS join (select 10 as user_id, * from o) x using (user_id)",
    ],
)
def test_awkward_readers_of_a_cte_are_declined_or_unharmed(tmp_path, rest):
    shop = Shop(tmp_path, mart=sql(f"with o as (select note, order_id, status from ORDERS)\n{rest}"))
    before, expected = shop.rows(), shop.rows(without=["note"])
    try:
        shop.apply(DropColumns("mart", ("note",)))
    except Declined:
        expected = before
    assert shop.rows() == expected


def test_declines_what_is_nested_too_deeply(tmp_path):
    chain = "".join(f", c{n + 1} as (select * from c{n})" for n in range(400))
    shop = Shop(
        tmp_path, mart=sql(f"with c0 as (select order_id, note from ORDERS){chain} select * from c400")
    )
    with pytest.raises(Declined, match="too deeply"):
        shop.apply(DropColumns("mart", ("note",)))


def random_model(rng):
    values = ["amount", "order_id + 1", "{{ cents('amount') }}"]
    items = [f"{rng.choice(values)} as c{n}" for n in range(5)]
    is_leading = rng.random() < 0.5
    lines = []
    for item in items[1:] if is_leading else items[:-1]:
        line = (f", {item}" if is_leading else f"{item},") + rng.choice(
            ["\n", " ", " -- a, b\n", " /* c */ "]
        )
        flag = rng.choice(["var('a')", "not var('b')", None, None, None])
        lines.append(f"{{% if {flag} %}}\n{line}{{% endif %}}\n" if flag else line)
    body = "".join([items[0], "\n", *lines] if is_leading else [*lines, items[-1]])
    select = f"select\n{body}\nfrom {ORDERS}"
    form = rng.choice(["{}", "with x as (\n{}\n) select * from x", "{0}\nunion all\n{0}", "{}\norder by 2"])
    return form.replace("{0}", select).replace("{}", select)


def test_random_models_keep_their_other_columns_in_every_branch(tmp_path):
    rng, edited = random.Random(7), 0
    for number in range(40):
        shop = Shop(tmp_path / str(number), mart=random_model(rng))
        columns = tuple(rng.sample(shop.rows()[0], rng.choice([1, 2])))
        expected = [shop.rows(without=columns, **flags) for flags in FLAGS[::2]]
        try:
            shop.apply(DropColumns("mart", columns))
        except Declined:
            continue
        edited += 1
        assert [shop.rows(**flags) for flags in FLAGS[::2]] == expected
    assert edited >= 20


def test_cuts_from_the_star_macro_follow_each_other(tmp_path):
    text = "select {{ dbt_utils.star(ref('stg_orders')) }}, 1 as one, 2 as two from ORDERS"
    shop = Shop(tmp_path, mart=sql(text))
    shop.apply(DropColumns("mart", ("order_id", "ordered_on", "one")))
    shop.apply(DropColumns("mart", ("note",)))
    assert "except=['order_id', 'ordered_on', 'note']" in shop.read()
    assert shop.rows()[0] == ["user_id", "amount", "status", "two"]


def test_cuts_follow_each_other_without_a_fresh_manifest(tmp_path):
    shop = Shop(
        tmp_path,
        mart=sql("select order_id, {{ cents('amount') }} as amount, status, note from ORDERS"),
        child="select * from {{ ref('mart') }}",
    )
    shop.apply(DropColumns("mart", ("note",)))
    shop.apply(DropColumns("mart", ("amount",)), DropColumns("child", ("status",)))
    assert not shop.apply(DropColumns("mart", ("note",))).files
    shop.build("mart")
    assert (shop.rows()[0], shop.rows("child")[0]) == (["order_id", "status"], ["order_id"])


def test_declines_to_spell_out_a_star_from_a_stale_catalog(tmp_path):
    shop = Shop(tmp_path, mart=sql("select * from ORDERS"))
    del shop.project.tables["memory.main.stg_orders"].columns["status"]
    with pytest.raises(Declined, match="dbt docs generate"):
        shop.apply(DropColumns("mart", ("note",)))


YAML = """version: 2
models:
  # The orders.
  - name: mart
«    tests:
      - not_null:
          column_name: note
»    columns:
    - name: order_id   # the key
      tests: [unique]

«    - name: NOTE
      description: |
        Free text.

        - name: not a column
      tests:
        - not_null

»    # Money.
    - {name: amount, description: 'a note on it'}
"""


def test_removes_the_columns_yaml_and_tests(tmp_path):
    shop = Shop(tmp_path, mart=sql("select order_id, note, amount from ORDERS"), yaml=without(YAML, "⟦", "⟧"))
    shop.apply(DropColumns("mart", ("note",)))
    assert shop.read("schema.yml") == without(YAML, "«", "»")


@pytest.mark.parametrize("gap", ["", "\n"])
def test_cuts_many_columns_at_once(tmp_path, gap):
    def files(numbers):
        items = ",\n".join(f"  max(amount) as c{n}" for n in numbers)
        entries = gap.join(f"      - name: c{n}\n        tests: [not_null]\n" for n in numbers)
        return (
            sql(f"select\n{items},\n  status\nfrom ORDERS group by {len(numbers) + 1}\n"),
            f"models:\n  - name: mart\n    columns:\n{entries}",
        )

    kept = sorted(random.Random(1).sample(range(2, 198), 100))
    text, yaml = files(range(200))
    shop = Shop(tmp_path, mart=text, yaml=yaml)
    shop.apply(DropColumns("mart", tuple(f"c{n}" for n in range(200) if n not in kept)))
    assert (shop.read(), shop.read("schema.yml")) == files(kept)


@pytest.mark.parametrize(
    "rest",
    [
        "    columns: &shared\n      - name: note\n      - name: amount\n"
        "  - name: other\n    columns: *shared\n",
        "    tests:\n      - expression_is_true:\n          expression: note > ''\n",
    ],
)
def test_declines_yaml_that_it_cannot_edit_and_leaves_the_sql_too(tmp_path, rest):
    shop = Shop(
        tmp_path, mart=sql("select note, amount from ORDERS"), yaml="models:\n  - name: mart\n" + rest
    )
    before = shop.files()
    with pytest.raises(Declined, match=r"schema\.yml"):
        shop.apply(DropColumns("mart", ("note",)))
    assert shop.files() == before


FINAL = """with final as (
    select
        o.*
        {% if var('named') %}, u.name{% endif %}
    from ORDERS o left join USERS u on u.user_id = o.user_id
)
select * from final"""


def test_the_star_that_is_spelled_out_is_that_of_the_final_cte(tmp_path):
    shop = Shop(tmp_path, mart=sql(FINAL))
    expected = [shop.rows(without=["note"], named=named) for named in (False, True)]
    shop.apply(DropColumns("mart", ("note",)))
    assert [shop.rows(named=named) for named in (False, True)] == expected
    assert shop.read().endswith("select * from final")


@pytest.mark.parametrize("star", ["* replace (amount + 1 as amount)", "* rename (amount as sum_paid)"])
@pytest.mark.parametrize("around", ["{}", "with final as ({}) select * from final"])
def test_a_star_keeps_what_it_replaces_or_renames(tmp_path, star, around):
    shop = Shop(tmp_path, mart=sql(around.format(f"select {star} from ORDERS")))
    expected = shop.rows(without=["note"])
    with suppress(Declined):
        shop.apply(DropColumns("mart", ("note",)))
    assert shop.rows(without=["note"]) == expected


def test_columns_are_followed_once_through_a_graph_of_many_paths(tmp_path):
    models = {"m0": sql("select order_id, note from ORDERS")}
    for number in range(1, 13):
        parent = f"select * from {{{{ ref('m{number - 1}') }}}}"
        models[f"m{number}"] = " union all ".join([parent] * 3) + " limit 4"
    shop = Shop(tmp_path, **models)
    shop.apply(DropColumns("m0", ("note",)), AddCalculation("m12", "twice", "order_id * 2"))
    assert "order_id * 2 as twice" in shop.read("m12.sql")


def test_a_star_over_an_import_that_only_an_incremental_build_filters(tmp_path):
    recent = "{% if is_incremental() %} where order_id > 2 {% endif %}"
    shop = Shop(tmp_path, mart=sql(f"with o as (select * from ORDERS {recent}) select * from o"))
    expected = shop.rows(without=["note"], incremental=True)
    shop.apply(DropColumns("mart", ("note",)))
    assert shop.rows(incremental=True) == expected
