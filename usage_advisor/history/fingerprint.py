"""Folding: the SQL that reduces a query's text to its shape.

Two texts of one shape must read the same things. So a value is masked only where it cannot be an
ordinal or a LIMIT, and no value is masked in a text where one might name something.
"""

import re
from collections.abc import Sequence

import pyarrow as pa
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokens import Tokenizer

from connectors.client_tags import BLOCK_COMMENT, for_re2
from connectors.duck import literal
from connectors.platforms import platform_of, platforms
from usage_advisor.sql.problems import CELL_LIMITS, MAX_CHARACTERS


def _verbatim(comment: str, quote: str, name: str) -> str:
    """Matches a text in which a value may name something.

    It is told how a comment looks, how any string starts, and how one starts that might hold a name.
    """
    gap = rf"(\s|{comment})"
    call = rf"{gap}*\(([^()[]*[,>])?{gap}*"
    syntaxes = [platform.syntax for platform in platforms().values()]
    reading = "|".join(name for each in syntaxes for name in (*each.reading_functions, *each.query_functions))
    return "|".join(
        [
            rf"(identifier|pivot|columns){gap}*\(|table{gap}*\({gap}*{quote}|\*{gap}*ilike|_table_suffix",
            rf"execute{gap}+immediate|\bcall{gap}+[^ (]+{gap}*\(|\bprogram{gap}|\bunload{gap}*\(",
            rf"\b(create|alter)\b[^(]*\b(procedure|function|task|alert|policy|service|stage){gap}",
            rf"\b(declare|let){gap}|:=|(^|;){gap}*do{gap}",
            rf"(^|;|\b(then|else|do|begin|loop|repeat)){gap}*set\b",
            # A function that may be the user's own: it has a schema, gives rows, or is all that is selected.
            rf"\.[\w`\"]+{call}({name}|\")",
            rf"(\b(from|join){gap}+|table{gap}*\({gap}*)[\w\"]+{call}{name}",
            rf"select{gap}+\w+{call}{name}[^()]*\){gap}*(;|$)",
            rf"\b({reading}){gap}*\(",
        ]
    )


# Matched against the lower-cased text, in the subset of `connectors.client_tags`.
VERBATIM = _verbatim(rf"{BLOCK_COMMENT}|(--|//|#)[^\r\n]*[\r\n]", "['$]", r"(e?'+\s*[a-z_`\"]|\$\$)")
_VERBATIM_ONCE_MASKED = _verbatim(r"(--|//|#|/\*)§", "['$§]", "§")

_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?\b"


def numbered(rows: pa.Table) -> pa.Table:
    return rows.append_column("number", pa.arange(0, rows.num_rows))


def with_shapes(table: str, dialect: str) -> str:
    """A DuckDB query: a `numbered` table's rows, in any order, with the `text_shape` of each `query_text`."""
    folding = _Folding(dialect)
    # BI tools quote every name, and stepping over each doubles the cost. So mask without regard to
    # them, and start again with care only if a mask has landed inside one, or a value may matter.
    return f"""
        with distinct_texts as (
            select query_text, list(number) as numbers from {table} group by query_text
        ), masked as (
            select {folding.quick()} as quick, flatten(list(numbers)) as numbers
            from distinct_texts group by quick
        ), judged as materialized (
            select numbers,
                case when not {folding.needs_care("quick")} then {folding.digest("quick")} end as digest
            from masked
        )
        select {table}.*,
            case when {folding.is_beyond_patterns()} then md5(query_text)
                when digest is null then {folding.digest(folding.careful())} else digest end
            || case when {folding.is_cut_short()} then strlen(query_text)::varchar else '' end as text_shape
        from {table} left join (select unnest(numbers) as number, digest from judged) using (number)
    """


class _Folding:
    """DuckDB expressions over a `query_text` of one dialect."""

    def __init__(self, dialect: str):
        self._syntax = platform_of(dialect).syntax
        self._tokenizer = tokenizer = Dialect.get_or_raise(dialect).tokenizer_class
        self._quoted_names = [_quoted(quote, tokenizer.IDENTIFIER_ESCAPES) for quote in tokenizer.IDENTIFIERS]
        self._line_start = "|".join(re.escape(mark) for mark in tokenizer.COMMENTS if isinstance(mark, str))
        # A comment leaves its opener, to tell `/* a */ b` from `'a' b`. At either end that is trimmed.
        self._comment = rf"({self._line_start})[^\r\n]*|(/\*){for_re2(BLOCK_COMMENT)[3:]}"

    def quick(self) -> str:
        return self._masked(self._syntax.unquoted_names)

    def careful(self) -> str:
        names = [*self._quoted_names, *self._syntax.unquoted_names]
        uncomment = f"({'|'.join([*names, _strings(self._tokenizer)])})|{self._comment}"
        return f"""
            case when regexp_matches(query_text, {literal(f"(?i){for_re2(VERBATIM)}")})
                then regexp_replace(query_text, {literal(uncomment)}, '\\1\\2\\3§', 'g')
                else {self._masked(names)}
            end"""

    def needs_care(self, masked: str) -> str:
        marks = re.escape("".join("".join(quote) for quote in self._tokenizer.IDENTIFIERS))
        inside_a_name = f"^(?:[^{marks}]*[{marks}][^{marks}§]*[{marks}])*[^{marks}]*[{marks}][^{marks}]*§"
        if len(self._tokenizer.IDENTIFIERS) > 1:
            inside_a_name = f"[{marks}]"  # one kind of quote may stand in another, so they cannot be counted
        pattern = f"(?i){for_re2(_VERBATIM_ONCE_MASKED)}|{inside_a_name}"
        return f"regexp_matches({masked}, {literal(pattern)})"

    def digest(self, text: str) -> str:
        # Not DuckDB's own hash, under which texts that differ in two characters can collide.
        blank = rf"(?:[\s;]|(?:{self._line_start}|/\*)§)+"
        start, end = literal(f"^{blank}"), literal(f"{blank}$")
        return f"md5(regexp_replace(regexp_replace({text}, {start}, ''), {end}, ''))"

    def is_beyond_patterns(self) -> str:
        """No regular expression finds the end of a `$tag$` string or of a nested comment."""
        signs = []
        if "$" in self._tokenizer.HEREDOC_STRINGS:
            signs.append(r"\$[^\s\d$][^\s$]*\$")
        if self._tokenizer.NESTED_COMMENTS:
            signs.append(r"/\*(?:[^*]|\*+[^*/])*/\*")
        return f"regexp_matches(query_text, {literal('|'.join(signs))})" if signs else "false"

    def is_cut_short(self) -> str:
        """Such a text must not share the shape of a whole one."""
        limits = (*CELL_LIMITS, *self._syntax.log_limits)
        at_a_limit = [
            f"{size}(query_text) between {limit[0]} and {limit[-1]}"
            for limit in limits
            for size in ("length", "strlen")
        ]
        is_cut = " or ".join([*at_a_limit, f"strlen(query_text) > {MAX_CHARACTERS}"])
        # Only CASE spares a short text the counting of its characters.
        return (
            f"case when strlen(query_text) < {min(limit[0] for limit in limits)} then false else {is_cut} end"
        )

    def _masked(self, names: Sequence[str]) -> str:
        """The pattern matches what is to go. Its six groups are what stays."""
        tokenizer = self._tokenizer
        kept = [
            *names,
            rf"\b\d+(?:\s|{for_re2(self._comment)})*(?:!?=|<>)\s*\d+\b",  # `1 = 0` makes a probe
            r"\b(?i:by|limit) ?\+",  # `+1` is an ordinal too
            r"'(?i:hour|day|week|month|quarter|year)'",  # sets the grain that a rollup needs
        ]
        string = "|".join(_quoted(q, tokenizer.STRING_ESCAPES) for q in tokenizer.QUOTES if len(q) == 1)
        is_parameter = "$" in tokenizer.HEREDOC_STRINGS and not self._syntax.has_column_numbers
        value = rf"(?:{string}|{'[-$]' if is_parameter else '-'}?[\d.]+|\?|null|NULL)"
        # RE2 is twice as slow once this compiles to over 512 instructions: measure any addition.
        pattern = "|".join(
            [
                f"({'|'.join(kept)})",
                self._comment,
                _strings(tokenizer),
                rf"(\b(?i:in|values))\s*\(\s*(?:{value}\s*(?:,|\), ?\()\s*)*{value}\s*\)",
                rf"(\b(?i:between))\s+-?[\d.]+\s+(?i:and)\s+{_NUMBER}",
                rf"([-<>=]|[\w)] ?\+|\b(?i:offset)\s)\s*{_NUMBER}",
            ]
        )
        return f"regexp_replace(query_text, {literal(pattern)}, '\\1\\2\\3\\4\\5\\6§', 'g')"


def _strings(tokenizer: type[Tokenizer]) -> str:
    quotes = sorted(tokenizer.QUOTES, key=len, reverse=True)
    strings = [_quoted(quote, tokenizer.STRING_ESCAPES) for quote in quotes]
    if ("E'", "'") in tokenizer.BYTE_STRINGS:  # in which alone a backslash escapes
        strings.append(r"\b[Ee]" + _quoted("'", ["\\", "'"]))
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
