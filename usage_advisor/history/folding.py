"""Folding: the SQL that reduces a query's text to its shape.

Two texts of one shape must read the same things. So a value is masked only where it cannot be an
ordinal or a LIMIT, and no value is masked in a text where one might name something.
"""

import re

from sqlglot.dialects.dialect import Dialect
from sqlglot.tokens import Tokenizer

from connectors.marks import for_re2
from usage_advisor.sql.scripts import MAX_CHARACTERS

_BLOCK_COMMENT = r"/\*([^*]|\*+[^*/])*\*+/"
_LINE_COMMENT = r"(--|//|#)[^\r\n]*[\r\n]"
_GAP = rf"(\s|{_BLOCK_COMMENT}|{_LINE_COMMENT})"

# Matched against the lower-cased text, in the subset of `connectors.marks`.
VERBATIM = "|".join(
    [
        rf"(identifier|pivot|columns){_GAP}*\(|table{_GAP}*\({_GAP}*['$]|\*{_GAP}*ilike|_table_suffix",
        rf"execute{_GAP}+immediate|\bcall{_GAP}+[^ (]+{_GAP}*\(",
        rf"\b(create|alter)\b[^(]*\b(procedure|function|task){_GAP}|\b(declare|let){_GAP}|:=",
        rf"(^|;|\b(then|else|do|begin|loop|repeat)){_GAP}*set\b",
    ]
)
LONG_TEXT = 20_000  # longer ones may have been cut short, which their shape must not hide

_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?\b"
# Names that may seem to hold a comment or a value: `@stage//path`, `project-1`.
_UNQUOTED_NAMES = {"snowflake": [r"@[\w~%][^\s'\",;()]*"], "bigquery": [r"\w(?:-\w+)+"]}


def shape_sql(text: str, dialect: str) -> str:
    """A DuckDB expression for the shape of the text in this column."""
    tokenizer = Dialect.get_or_raise(dialect).tokenizer_class
    string, unquoted = _strings(tokenizer), _UNQUOTED_NAMES.get(dialect, [])
    quoted = [_quoted(quote, tokenizer.IDENTIFIER_ESCAPES) for quote in tokenizer.IDENTIFIERS]
    line_start = "|".join(re.escape(start) for start in tokenizer.COMMENTS if isinstance(start, str))
    # A comment leaves its opener, to tell `/* a */ b` from `'a' b`. At either end that is trimmed.
    comment = rf"({line_start})[^\r\n]*|(/\*){for_re2(_BLOCK_COMMENT)[3:]}"
    blank = rf"(?:[\s;]|(?:{line_start}|/\*)§)+"

    def masked(names: list[str]) -> str:
        return f"regexp_replace({text}, {_literal(_mask(names, comment, tokenizer))}, '\\1\\2\\3\\4\\5\\6§', 'g')"

    # BI tools quote every name, and stepping over each doubles the cost. So mask without regard to
    # them, and do it again with care only if a mask has then landed inside one.
    marks = re.escape("".join("".join(quote) for quote in tokenizer.IDENTIFIERS))
    inside_a_name = f"^(?:[^{marks}]*[{marks}][^{marks}§]*[{marks}])*[^{marks}]*[{marks}][^{marks}]*§"
    if len(tokenizer.IDENTIFIERS) > 1:
        inside_a_name = f"[{marks}]"  # one kind of quote may stand in another, so counting them tells nothing
    uncomment = f"({'|'.join([*quoted, *unquoted, string])})|{comment}"
    shape = f"""
        case when regexp_matches({text}, {_literal(f"(?i){for_re2(VERBATIM)}")})
            then regexp_replace({text}, {_literal(uncomment)}, '\\1\\2\\3§', 'g')
            else list_transform([{masked(unquoted)}], lambda quick:
                case when regexp_matches(quick, {_literal(inside_a_name)}) then {masked(quoted + unquoted)} else quick end
            )[1]
        end
    """
    return f"""
        regexp_replace(regexp_replace({shape}, {_literal(f"^{blank}")}, ''), {_literal(f"{blank}$")}, '')
        || case when strlen({text}) > {LONG_TEXT} and (
            length({text}) between 99990 and 102400 or strlen({text}) between 99990 and 102400
            or strlen({text}) > {MAX_CHARACTERS}
        ) then strlen({text})::varchar else '' end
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
