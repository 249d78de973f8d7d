"""Folding: the SQL that reduces a query's text to its shape.

Two texts of one shape must read the same things. So a value is masked only where it cannot be an
ordinal or a LIMIT, and no value is masked in a text where one might name something.
"""

import re

import pyarrow as pa
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokens import Tokenizer

from connectors.client_tags import BLOCK_COMMENT, for_re2
from usage_advisor.sql.problems import MAX_CHARACTERS
from usage_advisor.sql.reads import CELL_LIMITS, SNOWFLAKE_LIMITS


def _verbatim(comment: str, quote: str) -> str:
    """Matches a text in which a value may name something, given how its comments and strings look."""
    gap = rf"(\s|{comment})"
    return "|".join(
        [
            rf"(identifier|pivot|columns){gap}*\(|table{gap}*\({gap}*{quote}|\*{gap}*ilike|_table_suffix",
            rf"execute{gap}+immediate|\bcall{gap}+[^ (]+{gap}*\(",
            rf"\b(create|alter)\b[^(]*\b(procedure|function|task){gap}|\b(declare|let){gap}|:=",
            rf"(^|;|\b(then|else|do|begin|loop|repeat)){gap}*set\b",
        ]
    )


# Matched against the lower-cased text, in the subset of `connectors.client_tags`.
VERBATIM = _verbatim(rf"{BLOCK_COMMENT}|(--|//|#)[^\r\n]*[\r\n]", "['$]")
_VERBATIM_ONCE_MASKED = _verbatim(r"(--|//|#|/\*)§", "['$§]")

_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?\b"
# Names that may seem to hold a comment or a value: `@stage//path`, `project-1`.
_UNQUOTED_NAMES = {"snowflake": [r"@[\w~%][^\s'\",;()]*"], "bigquery": [r"\w(?:-\w+)+"]}


def numbered(rows: pa.Table) -> pa.Table:
    return rows.append_column("number", pa.arange(0, rows.num_rows))


def with_shapes(table: str, dialect: str) -> str:
    """A DuckDB query: a `numbered` table's rows, in any order, with the `text_shape` of each `query_text`."""
    tokenizer = Dialect.get_or_raise(dialect).tokenizer_class
    string, unquoted = _strings(tokenizer), _UNQUOTED_NAMES.get(dialect, [])
    quoted = [_quoted(quote, tokenizer.IDENTIFIER_ESCAPES) for quote in tokenizer.IDENTIFIERS]
    line_start = "|".join(re.escape(start) for start in tokenizer.COMMENTS if isinstance(start, str))
    # A comment leaves its opener, to tell `/* a */ b` from `'a' b`. At either end that is trimmed.
    comment = rf"({line_start})[^\r\n]*|(/\*){for_re2(BLOCK_COMMENT)[3:]}"
    blank = rf"(?:[\s;]|(?:{line_start}|/\*)§)+"

    def masked(names: list[str]) -> str:
        pattern = _literal(_mask(names, comment, tokenizer))
        return f"regexp_replace(query_text, {pattern}, '\\1\\2\\3\\4\\5\\6§', 'g')"

    def digest(text: str) -> str:
        # Not DuckDB's own hash, under which texts that differ in two characters can collide.
        start, end = _literal(f"^{blank}"), _literal(f"{blank}$")
        return f"md5(regexp_replace(regexp_replace({text}, {start}, ''), {end}, ''))"

    # BI tools quote every name, and stepping over each doubles the cost. So mask without regard to
    # them, and start again with care only if a mask has landed inside one, or a value may matter.
    marks = re.escape("".join("".join(quote) for quote in tokenizer.IDENTIFIERS))
    inside_a_name = f"^(?:[^{marks}]*[{marks}][^{marks}§]*[{marks}])*[^{marks}]*[{marks}][^{marks}]*§"
    if len(tokenizer.IDENTIFIERS) > 1:
        inside_a_name = f"[{marks}]"  # one kind of quote may stand in another, so they cannot be counted
    uncomment = f"({'|'.join([*quoted, *unquoted, string])})|{comment}"
    needs_care = _literal(f"(?i){for_re2(_VERBATIM_ONCE_MASKED)}|{inside_a_name}")
    careful = f"""
        case when regexp_matches(query_text, {_literal(f"(?i){for_re2(VERBATIM)}")})
            then regexp_replace(query_text, {_literal(uncomment)}, '\\1\\2\\3§', 'g')
            else {masked(quoted + unquoted)}
        end"""
    # A text that was cut short must not share the shape of a whole one.
    cut_short = " or ".join(
        f"(strlen(query_text) >= {limit[0]} and {size}(query_text) between {limit[0]} and {limit[-1]})"
        for limit in (*CELL_LIMITS, *SNOWFLAKE_LIMITS)
        for size in ("length", "strlen")
    )
    return f"""
        with distinct_texts as (
            select {masked(unquoted)} as quick, list(number) as numbers from {table} group by quick
        ), judged as materialized (
            select numbers,
                case when not regexp_matches(quick, {needs_care}) then {digest("quick")} end as digest
            from distinct_texts
        )
        select {table}.*, case when digest is null then {digest(careful)} else digest end
            || case when {cut_short} or strlen(query_text) > {MAX_CHARACTERS}
                then strlen(query_text)::varchar else '' end as text_shape
        from {table} left join (select unnest(numbers) as number, digest from judged) using (number)
    """


def _mask(names: list[str], comment: str, tokenizer: type[Tokenizer]) -> str:
    """Matches what is to go. Its six groups are what stays."""
    kept = [
        *names,
        rf"\b\d+(?:\s|{for_re2(comment)})*=\s*\d+\b",  # `1 = 0` makes a probe
        r"\b(?i:by|limit) ?\+",  # `+1` is an ordinal too
        r"'(?i:hour|day|week|month|quarter|year)'",  # sets the grain that a rollup needs
    ]
    plain_string = "|".join(_quoted(q, tokenizer.STRING_ESCAPES) for q in tokenizer.QUOTES if len(q) == 1)
    value = rf"(?:{plain_string}|-?[\d.]+|\?|null|NULL)"
    # RE2 is twice as slow once this compiles to over 512 instructions: measure any addition.
    return "|".join(
        [
            f"({'|'.join(kept)})",
            comment,
            _strings(tokenizer),
            rf"(\b(?i:in|values))\s*\(\s*(?:{value}\s*(?:,|\), ?\()\s*)*{value}\s*\)",
            rf"(\b(?i:between))\s+-?[\d.]+\s+(?i:and)\s+{_NUMBER}",
            rf"([-<>=]|[\w)] ?\+|\b(?i:offset)\s)\s*{_NUMBER}",
        ]
    )


def _strings(tokenizer: type[Tokenizer]) -> str:
    quotes = sorted(tokenizer.QUOTES, key=len, reverse=True)
    strings = [_quoted(quote, tokenizer.STRING_ESCAPES) for quote in quotes]
    if "$$" in tokenizer.RAW_STRINGS or "$" in tokenizer.HEREDOC_STRINGS:
        strings.append(r"\B" + _quoted("$$", []))
    return "|".join(strings)


def _quoted(quotes: str | tuple[str, str], escapes: list[str]) -> str:
    """Never a lazy pattern: in a list, that would stretch over whatever stands between two strings."""
    start, end = (quotes, quotes) if isinstance(quotes, str) else quotes
    mark = re.escape(end[0])
    character = rf"(?:[^{mark}\\]|\\[\s\S])" if "\\" in escapes else f"[^{mark}]"
    if len(end) > 1:
        character = f"{mark}{{0,{len(end) - 1}}}{character}"
    elif end in escapes:
        character += f"|{mark}{mark}"
    return f"{re.escape(start)}(?:{character})*{re.escape(end)}"


def _literal(pattern: str) -> str:
    return "'" + pattern.replace("'", "''") + "'"
