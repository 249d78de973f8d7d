"""Folding: the SQL that reduces a query's text to its shape.

Two texts of one shape must read the same things. So a value is masked only where it cannot be an
ordinal or a LIMIT, and no value is masked in a text where one might name something.
"""

import re

from sqlglot.dialects.dialect import Dialect

# Matched against the lower-cased text, in the subset of `connectors.marks`.
VERBATIM = (
    r"identifier\s*[(/-]|table\s*\(\s*[^f\s]|execute\s|\bcall\s|pivot\s*[(/-]|_table_suffix|\*\s*ilike"
    r"|columns\s*\(|\b(procedure|function|task|declare|let)\s|(^|;|\*/|\n)\s*set\s+[^=]+=\s*\(?\s*['$\"]"
)
LONG_TEXT = 20_000  # longer ones may have been cut short, which their shape must not hide

_NUMBER = r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?\b"


def shape_sql(text: str, dialect: str) -> str:
    """A DuckDB expression for the shape of the text in this column."""
    string, quoted_name, comment = _lexemes(dialect)
    value = rf"(?:{string}|-?{_NUMBER})"
    constant_test = r"\b\d+\s*=\s*\d+\b"  # `1 = 0` makes a probe
    mask = "|".join(
        [
            rf"({quoted_name}|{constant_test})",
            comment,
            string,
            rf"(\b(?i:in)\s*\()\s*{value}(?:\s*,\s*{value})*\s*\)",
            rf"(\b(?i:between)\s+)-?{_NUMBER}\s+(?i:and)\s+-?{_NUMBER}",
            rf"([-+<>=])\s*{_NUMBER}",
        ]
    )
    uncomment = rf"({quoted_name}|{string})|{comment}"
    return f"""
        case when regexp_matches({text}, {_literal(f"(?i){VERBATIM}")})
            then rtrim(regexp_replace({text}, {_literal(uncomment)}, '\\1 ', 'g'))
            else regexp_replace({text}, {_literal(mask)}, '\\1\\2\\3\\4?', 'g')
        end || case when strlen({text}) > {LONG_TEXT} and length({text}) between 99990 and 102400
            or strlen({text}) between 99990 and 102400 then strlen({text})::varchar else '' end
    """


def _lexemes(dialect: str) -> tuple[str, str, str]:
    """Patterns for a string, a quoted name and a comment, from what sqlglot's own tokenizer goes by."""
    tokenizer = Dialect.get_or_raise(dialect).tokenizer_class

    def delimited(delimiters: str | tuple[str, str], escapes: list[str]) -> str:
        start, end = (delimiters, delimiters) if isinstance(delimiters, str) else delimiters
        start, last = re.escape(start), re.escape(end[0])
        backslash, escape = (r"\\", r"|\\[\s\S]") if "\\" in escapes else ("", "")
        if len(end) > 1:
            return (
                rf"{start}(?:[^{backslash}]{escape})*?{re.escape(end)}"
                if escape
                else rf"{start}[\s\S]*?{re.escape(end)}"
            )
        doubled = f"|{last}{last}" if end in escapes else ""
        return rf"{start}(?:[^{last}{backslash}]{escape}{doubled})*{last}"

    quotes = sorted(tokenizer.QUOTES, key=len, reverse=True)
    strings = [delimited(quote, tokenizer.STRING_ESCAPES) for quote in quotes]
    if "$$" in tokenizer.RAW_STRINGS or "$" in tokenizer.HEREDOC_STRINGS:
        strings.append(r"\B\$\$[\s\S]*?\$\$")
    names = [delimited(quote, tokenizer.IDENTIFIER_ESCAPES) for quote in tokenizer.IDENTIFIERS]
    comments = [
        rf"{re.escape(c)}[^\r\n]*" if isinstance(c, str) else delimited(c, []) for c in tokenizer.COMMENTS
    ]
    return "|".join(strings), "|".join(names), "|".join(comments)


def _literal(pattern: str) -> str:
    return "'" + pattern.replace("'", "''") + "'"
