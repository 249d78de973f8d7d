"""Folding and masking, on texts made at random from pieces that are meant to confuse them."""

import random
import re
from collections import defaultdict

import pyarrow
import pytest
from sqlglot.dialects.dialect import Dialect

from connectors.duck import connect
from tests.sql.test_cases import CASES, DIALECTS
from tests.sql.warehouse import TABLES
from usage_advisor.history.fingerprint import numbered, with_shapes
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.masking import masked
from usage_advisor.sql.reads import Statement
from usage_advisor.sql.resolver import resolve

FUZZED = (*DIALECTS, "duckdb", "redshift", "databricks", "mysql", "tsql")  # each quotes in its own way
CATALOG = Catalog({table: dict.fromkeys(columns.lower().split(","), "") for table, columns in TABLES.items()})
NOISE = [
    "--",
    "/*",
    "*/",
    "//",
    "#",
    '"',
    "`",
    "$",
    ",",
    ")",
    ";",
    " status ",
    " from sales ",
    "\\\\",
    "?",
    "\n",
]

# S is a string, N a number, C a column, T a table, and _ a space or a comment.
SPACE = r"_(?!id_|path|config|to_xml|xml)"
TEMPLATES = {
    "both": [
        "_select_C,_S_from_T_where_C_=_S_and_C_in_(S,_C,_S)_",
        "select_X_C_from_T",
        "select_q1_from_(select_*_from_sales_order_by_+N)",
        "select_C_from_T_where_C_in_(S)_or_C_in_(S,_S)_and_C_in_(S)",
        "select_C,_C_from_T_where_C_in_(S,S)_or_C_in_(N,_N)_and_C_between_N_and_N;_",
        "select_q1_from_(select_*_from_sales_order_by_N_limit_N)",
        "select_q1_from_(select_*_from_sales_order_by_q1,_+N)",
        "select_*_from_T_limit_N",
        "select_*_from_T_where_N_=_N",
        "select_*_from_T_where_N_=_-N",
        "select_*_from_T_where_N_<>_N",
        "select_util.f(C,_'T')_from_sales",
        "select_C_-_N,_C-N,_X_C_from_T",
        "execute_immediate_'select C from T'",
        "begin_set_v_=_'T';_end",
        "if_v_=_'T'_then_set_v_=_concat('T');_end if",
        "select_C_from_refunds_pivot_(sum(amount)_for_reason_in_('C'))",
        "insert_into_T_values_(N,_S),_(N,_(select_C_from_T))",
    ],
    "snowflake": [
        "select_identifier_(_'C')_from_identifier_('T')",
        "select_C_from_table_(_'T'_)",
        "select_C_from_table($$T$$)",
        "select_*_ilike_'C'_from_T",
        "select_$N_from_T",
        "_set_t_=_'T';_select_C_from_identifier($t)",
        "begin_v_:=_'T';_end",
        "copy_into_@out/a//b from_T",
        'select_"it\'s",_C,_"--"_from_T_where_a$$b_=_C_and_c$$d_=_S',
    ],
    "postgres": [
        "select_C_from_T_where_C_in_($N,_$N)_and_C_=_$N",
        "do_$$ begin perform C from T; end $$",
        "do_'begin perform C from T; end'",
        "set_search_path_=_'O';_select_total_from_orders",
        "select_set_config('search_path',_'O',_false);_select_total_from_orders",
        "select_archive(_'T'_)",
        "select_*_from_crosstab('select 1 from T')",
        "select_C,_query_to_xml('table T')_from_sales",
        "copy_(select_C_from_T_where_C_=_S)_to_stdout",
        'select_"it\'s",_C,_"--"_from_T_where_a$$b_=_C_and_c$$d_=_S',
    ],
    "bigquery": [
        "select_C_from_shop-N.main.T",
        "select_`it's`,_C,_`#`_from_T_where_C_=_@p_and_C_=_S",
        "_set_@@dataset_id_=_'O';_select_total_from_orders",
        "declare_v_string_default_'T'",
    ],
}


class Writer:
    def __init__(self, dialect, seed):
        self.dialect, self.random, self.secret = dialect, random.Random(seed), ""

    def noise(self, *more):
        return self.secret + "".join(self.random.choices([*NOISE, *more], k=self.random.randrange(4)))

    def string(self):
        if self.dialect == "snowflake":
            dollars = self.noise("'", "\\").replace("$", "$ ")
            return self.random.choice(["'" + self.noise("''", "\\'") + "'", f"$${dollars}$$"])
        if self.dialect in ("postgres", "duckdb"):
            dollars = self.noise("'", "\\").replace("$", "$ ")
            plain, escaped = self.noise("''", "\\"), self.noise("''", "\\'")
            return self.random.choice(
                [f"'{plain}'", f"E'{escaped}'", f"$${dollars}$$", f"$q${dollars}$$ $q$"]
            )
        if self.dialect != "bigquery":
            return "'" + self.noise("\\'" if self.dialect in ("redshift", "databricks") else "''") + "'"
        line = self.noise("\\'").replace("\n", " ").replace('"', '\\"')
        block = self.noise("' ", "'' ")
        return self.random.choice([f"'{line}'", f'"{line}"', f"r'{line}'", f"'''{block}'''"])

    def comment(self):
        body = self.noise("'", "$$", "'''", "\\")
        start = self.random.choice(["--", {"snowflake": "//", "bigquery": "#"}.get(self.dialect, "--")])
        line, block = body.replace("\n", " "), body.replace("*/", "* /")
        if Dialect.get_or_raise(self.dialect).tokenizer_class.NESTED_COMMENTS:
            block = block.replace("/*", "/* a */ ")
        return self.random.choice([f"{start} {line}\n", f"/*{block} */"])

    def fill(self, template, comments):
        choose = self.random.choice
        makers = {
            "S": self.string,
            "X": lambda: choose([self.string(), self.comment(), "?", ""]),
            "N": lambda: choose(["0", "1", "2", "3", "5000"]),
            "C": lambda: choose(["total", "status"]),
            "T": lambda: choose(["orders", "sales", "other"]),
            "O": lambda: choose(["old", "main"]),
            "_": lambda: f" {self.comment()}" if self.random.random() < comments else " ",
        }
        return re.sub(rf"[SXNCTO]|{SPACE}", lambda found: makers[found[0]](), template)

    def texts(self, each):
        for template in TEMPLATES["both"] + TEMPLATES.get(self.dialect, []):
            for _ in range(each // 10):  # ten that have their comments in the same places
                spaced = re.sub(SPACE, lambda _: self.random.choice("      _"), template)
                yield from (self.fill(spaced, comments=1) for _ in range(10))


def shapes(texts, dialect):
    with connect() as db:
        db.register("log", numbered(pyarrow.table({"query_text": texts})))
        rows = db.sql(f"select text_shape from ({with_shapes('log', dialect)}) order by number").fetchall()
    return [shape for (shape,) in rows]


def facts(text, dialect):
    reads = resolve(Statement(text, "shop", "main"), CATALOG, Dialect.get_or_raise(dialect))
    return tuple(
        getattr(reads, name)
        for name in ("problem", "tables", "columns", "star_columns", "pinned", "joins", "purpose")
    )


@pytest.mark.parametrize("dialect", FUZZED)
def test_texts_of_one_shape_read_the_same(dialect):
    each, cases = (300, [sql for sql, _ in CASES[dialect].values()]) if dialect in CASES else (100, [])
    texts = list({*Writer(dialect, seed=1).texts(each), *cases})
    readings = defaultdict(dict)
    for text, shape in zip(texts, shapes(texts, dialect), strict=True):
        readings[shape][facts(text, dialect)] = text
    assert [list(found.values()) for found in readings.values() if len(found) > 1][:3] == []
    assert len(readings) < 0.95 * len(texts)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("select a from t where b = {}", ["1", "-20", "3.5", "1e3"]),
        ("select a from t where b like {} limit 5", ["'%a%'", "'it\\\\ -- %'", "''", "'%call center%'"]),
        ("select a from t where b in ({})", ["1", "1, 2,3", "'a', 'b', null", "?, ?"]),
        ("select a from t where b > c + {}", ["1", "2.5"]),
        ("select a from t where b between {}", ["1 and 2", "-5 and 10.5"]),
        ("select a from t where d >= date '{}' and e < current_date - 7", ["2026-01-01", "2026-02-01"]),
        ("select a from t order by 1 limit 100 offset {}", ["100", "200"]),
        ("insert into t values {}", ["(1, 'a')", "(2, 'b'), (3, null)"]),
        ("update t\nset a = {}\nwhere b", ["'x'", "'y'"]),
        ("{}select a from t where b = 1", ["", "-- Metabase:: userID: 3\n", '/* {"a": "it\'s"} */\n', "\n"]),
        ("select a from t where b = 1{}", ["", ";", "\n-- Looker Query Context '{}'", "; /* a */ -- b\n"]),
        ("{0}select identifier('a') from t{0}", ["", "/* a */", " -- b\n"]),
        ("select a, /* {} */ b from t", ["one", "it's two"]),
    ],
)
def test_ordinary_variants_fold_together(dialect, template, values):
    assert len(set(shapes([template.format(value) for value in values], dialect))) == 1


def test_lists_of_parameters_fold_on_postgres():
    assert len(set(shapes(["select a in ($1)", "select a in ($1, $2)"], "postgres"))) == 1


def test_lists_of_double_quoted_strings_fold_on_bigquery():
    assert len(set(shapes(['select a in ("x")', 'select a in ("x", "y")'], "bigquery"))) == 1


@pytest.mark.parametrize("dialect", DIALECTS)
def test_masking_lets_no_value_or_comment_through(dialect):
    writer = Writer(dialect, seed=2)
    writer.secret = "hush"
    templates = [
        "_select_S,_f(S),_S_||_C,_-8675309.5,_0x8675309,_8675309e2_from_T_where_C_in_(S,_8675309)_limit 5_",
        "select /*+ hush */_interval_S,_date_S,_C[S],_date_trunc(S,_C)_from_T_order by_8675309_=_C,_S",
        "select_1_from_T_group by 1,_8675309_in_(C)_having_C_like_S_escape_S;_select_S",
        "call_f(_S,_8675309)_",
        "execute immediate_S_using_S;_show_tables_like_S_",
        "begin_declare_v_default_S;_if_v_>_8675309_then_select_S;_end if;_end",
    ]
    texts = [
        writer.fill(t.replace("date_trunc", "trunc"), comments=0.2) for t in templates for _ in range(200)
    ]
    shown = [sql for text in texts if (sql := masked(text, dialect))]
    assert [sql for sql in shown if "hush" in sql or "8675309" in sql][:3] == []
    assert len(shown) > 0.95 * len(texts)


def test_masking_keeps_the_layout_the_ordinals_and_the_grain():
    text = "-- Ana\nselect date_trunc('month', d), -- why\n    sum(x)\nfrom t where y > 5 group by 1 limit 10"
    assert masked(text, "snowflake") == (
        "select date_trunc('month', d),\n    sum(x)\nfrom t where y > ? group by 1 limit 10"
    )


def test_masking_keeps_the_number_of_a_parameter():
    assert masked("select a from t where b = $1 and c = 2", "postgres").endswith("b = $1 and c = ?")


def test_masking_breaks_one_long_line_into_clauses():
    columns = ", ".join(f"column_{letter}" for letter in "abcdefghijkl")
    assert (
        masked(f"select {columns} from t where a = 1", "bigquery") == f"select {columns}\nfrom t\nwhere a = ?"
    )


def test_a_text_with_an_open_quote_is_not_shown():
    assert masked("select a from t where b = 'secret", "snowflake") is None
