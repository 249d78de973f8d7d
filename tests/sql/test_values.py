"""A calculation is shown without the values that it compares or uses as keys."""

import pytest

from usage_advisor.sql.values import hidden_values, hide_values, values_in, without_values


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "postgres"])
@pytest.mark.parametrize(
    "sql",
    [
        "case when email = <'a@b.example'> or <'k'> <> api_key then 0 else amount end",
        "case when amount > 1000 then 'large' when amount between 50.5 and 250000 then 'mid' else 'low' end",
        "case when id in (<81>, -<7>, <9>) or id = <4211> or <17> = id then 5 else 100000 end",
        "case id when <81> then 'a' when <'x'> then 'b' end",
        "case when email = <'jo'> then <'jo'> end",
        "iff(lower(email) like <'%jo%'>, 'yes', 'no')",
        "iff(email = iff(a, <'jo'>, <'al'>), 1, 0)",
        "iff(case when a then <'jo'> end = email, 1, 0)",
        "iff(contains(email, coalesce(a, <'jo'>)), 2, 3)",
        "iff(id = cast(<81> as int) or id is distinct from <82>, 2, 3)",
        "iff(placed > <'2026-03-04'>, 2, 3)",
        "get_path(payload, <'a.token'>) * payload[<'k'>] * (payload ->> <'j'>)::numeric(10, 2)",
        "payload:<customer_81.key>::int * ids[<81>]",
        "decode(id, <81>, a, b) + nullif(id, <82>) + lookup(<8675309>)",
        "round(amount * 1.21 / 100000, 2) - 30",
        "iff(qty = 0 or note = '', 0, datediff('day', a, b + interval '7 days'))",
        "iff(regexp_like(email, <'^jo'>), a || ' ' || b, c)",
        "iff(id - <123> = 0 or (id + <45>) * <2> = b or id = 0 + <67> or a * 12 > 50, 2, 3)",
        "case id when <81>::int then 5 * a when (<82>) then 6 end",
        "iff(<81>::int = id and a is distinct from b - <82>, a * 100, 3)",
        "iff(email = <'a'> || iff(a, <'jo'>, <'al'>), payload:<a[0].key>, payload:<\"Key\">)",
        "iff(id = any(array[<81>, <82>]), 2, 3)",
        "iff(id between <81> and <81> or id not between -<7> and -<7>, 2, 3)",
        "iff(id between <48151623> and <48151624> or id > <48151622> or amount > 249999.99, 2, 3)",
    ],
)
def test_what_is_hidden(sql, dialect):
    """The brackets mark it."""
    pieces = sql.replace("<>", "!=").replace("->>", "→").replace(" > ", " ≫ ").replace(">", "<").split("<")

    def restored(parts):
        return "".join(parts).replace("→", "->>").replace("≫", ">")

    expected = restored("?" if index % 2 else piece for index, piece in enumerate(pieces))
    assert hide_values(restored(pieces), dialect) == expected


@pytest.mark.parametrize(
    ("dialect", "string"),
    [
        ("snowflake", r"'o\'hush'"),
        ("snowflake", "$$o'hush$$"),
        ("bigquery", '"o\'hush"'),
        ("bigquery", "r'hush'"),
        ("bigquery", "'''hush'''"),
        ("bigquery", "'''o'hush'o'''"),
        ("bigquery", 'r"""o"hush"o"""'),
        ("bigquery", 'r"hush"'),
        ("bigquery", r"rb'o\'hush'"),
        ("postgres", r"E'o\'hush'"),
        ("postgres", "'o''\nhush\\'"),
        ("postgres", "$a$hush$a$"),
    ],
)
def test_each_way_to_quote(dialect, string):
    shown = hide_values(f"case when a = {string} then 'b' end", dialect)
    assert shown == "case when a = ? then 'b' end"


@pytest.mark.parametrize(
    ("dialect", "comment"),
    [
        ("postgres", "-- jo's 81\n"),
        ("postgres", "/* 'jo\n81 */"),
        ("snowflake", "// 'jo\n"),
        ("bigquery", "# 'jo\n"),
    ],
)
def test_comments_go(dialect, comment):
    shown = hide_values(f"iff(a = {comment} 'al', '--', '/*')", dialect)
    assert shown.split() == ["iff(a", "=", "?,", "'--',", "'/*')"]


def test_what_the_project_spells_is_kept():
    spelled = values_in("select * from {{ ref('a') }} -- it's\nwhere status = 'paid' and id = 7", "snowflake")
    sql = "iff(status in ('paid', 'void') and id in (7, 8), a, b)"
    assert hide_values(sql, "snowflake", spelled) == "iff(status in ('paid', ?) and id in (7, ?), a, b)"
    assert hidden_values(sql, "snowflake", spelled) == {"void", "8"}


def test_a_diff_loses_the_values_and_nothing_else():
    values = hidden_values(r"iff(name = 'o\'neil' or id = 12 or kind = 'name', 0, 120)", "snowflake")
    diff = (
        "@@ -12,3 +12,4 @@\n"
        "+    iff(name = 'o\\'neil' or id = 12 or kind = 'name', 0, 120) as net\n"
        "+    description: 'It''s iff(name = ''o\\''neil'')'\n"
    )
    assert without_values(diff, values) == (
        "@@ -12,3 +12,4 @@\n"
        "+    iff(name = '?' or id = ? or kind = '?', 0, 120) as net\n"
        "+    description: 'It''s iff(name = ''?'')'\n"
    )
