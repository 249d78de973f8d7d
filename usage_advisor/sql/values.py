"""Hiding the values that a query brought into a calculation, while its logic stays readable.

Unlike `masking`, this takes any text, such as a diff of a model with Jinja in it. So it has a lexer of its
own, which never fails.
"""

import re
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import NamedTuple

from sqlglot.dialects.dialect import Dialect

from connectors.text_edits import Edit, with_edits

PLACEHOLDER = "?"

_EQUALITIES = {"=", "==", "<>", "!=", "<=>", "in", "from", "any", "all", "@>", "<@", "&&"}
_COMPARISONS = _EQUALITIES | {"<", ">", "<=", ">=", "between", "like", "ilike", "rlike", "regexp", "~", "~*"}
_ARITHMETIC = {"*", "/", "+", "-", "%"}
_BETWEEN_TESTS = {
    ",",
    ";",
    "and",
    "or",
    "when",
    "then",
    "else",
    "as",
    "select",
    "from",
    "where",
    "on",
    "having",
}
_CHOICES = {"if", "iff", "iif", "coalesce", "ifnull", "nvl", "nvl2"}  # their later arguments are results
_NUMERIC = _CHOICES | {"", "case", "cast", "round", "trunc", "power", "pow", "least", "greatest"}
_MATCHERS = re.compile(r"\[|decode|nullif|equal_null|field|get|\w*(contains|position|overlap)\w*")
_HARMLESS = re.compile(
    r"[\W_]{0,3}|-?[01]|(\d{1,3} )?(second|minute|hour|day|week|month|quarter|year)s?", re.IGNORECASE
)
_LONGEST_PLAIN_NUMBER = 4  # digits; a longer one may be an id, unless it is a round threshold


class _Token(NamedTuple):
    kind: str  # string, key, number or word
    text: str  # a string's without its quotes, a word's in lower case
    start: int
    end: int


@dataclass
class _Group:
    """What stands between two brackets, or between CASE and END."""

    function: str
    before: str  # the word before it
    shown: list[_Token] = field(default_factory=list)  # the values in it that are not hidden so far
    test_start: int = 0  # in `shown`, of those in the test that is being read
    is_equated: bool = False  # that test is an equality
    has_subject: bool = False  # as in `case id when`


def hide_values(text: str, dialect: str, spelled: Container[str] = ()) -> str:
    """With a placeholder for each value that is compared or used as a key, unless it is among `spelled`.

    Round thresholds (`amount > 1000`) and results (`then 'large'`) stay. Comments go.
    """
    text = _lexer(dialect).sub(lambda found: " " if found["comment"] else found[0], text)
    tokens = _tokens(text, dialect)
    hidden = {token for token in _hidden(tokens) if token.text not in spelled}
    strings = {token.text for token in hidden if token.kind == "string"}  # a result may repeat one
    hidden.update(token for token in tokens if token.kind == "string" and token.text in strings)
    return with_edits(text, (Edit(token.start, token.end, PLACEHOLDER) for token in hidden))


def hidden_values(text: str, dialect: str, spelled: Container[str] = ()) -> set[str]:
    """Those that `hide_values` hides, without their quotes."""
    return {token.text for token in _hidden(_tokens(text, dialect)) if token.text not in spelled}


def values_in(text: str, dialect: str) -> set[str]:
    """Every string, key and number. Those of a project's own SQL are what it has `spelled`."""
    return {token.text for token in _tokens(text, dialect) if token.kind != "word"}


def telling_values(text: str, dialect: str) -> set[str]:
    """All but such as 0, '' and '7 days'."""
    return {value for value in values_in(text, dialect) if not _HARMLESS.fullmatch(value)}


def without_values(text: str, values: Collection[str]) -> str:
    """With a placeholder for each of these values, however SQL or YAML has quoted it."""
    if not values:
        return text
    patterns = [_any_spelling(value) for value in sorted(values, key=len, reverse=True)]
    return re.sub(rf"(?m)(^@@.*?@@)|{'|'.join(patterns)}", lambda found: found[1] or PLACEHOLDER, text)


def _any_spelling(value: str) -> str:
    if re.fullmatch(r"[\d.]+", value):
        return rf"(?<![\w.]){re.escape(value)}(?!\w|\.\d)"
    pieces = re.split(r"""(?:\\n|[\\'"\s])+""", value)
    body = r"""(?:\\n|\n[-+]|[\\'"\s])+""".join(map(re.escape, pieces))
    if re.fullmatch(r"\w+", value):  # which a column or a keyword may spell too
        return rf"""(?<=['"$:]){body}(?!\w)"""
    return rf"(?<!\w){body}(?!\w)"


def _hidden(tokens: list[_Token]) -> Iterator[_Token]:
    words = ["", "", *(token.text if token.kind == "word" else "" for token in tokens), "", ""]
    groups = [_Group("", "")]
    yield from _ranges_of_one(tokens)
    for index, token in enumerate(tokens):
        earlier, before, word, after = words[index : index + 4]
        if word in ("(", "[", "case"):
            groups.append(_open(earlier, before, word))
            groups[-1].has_subject = word == "case" and after != "when"
        elif word in (")", "]", "end") and len(groups) > 1:
            yield from _close(groups.pop(), groups[-1], after)
        elif token.kind != "word" and not _is_harmless(token, before):
            if _is_shown(token, _past_sign(earlier, before), after, groups[-1]):
                groups[-1].shown.append(token)
            else:
                yield token
        yield from _equated(groups[-1], before, word)


def _ranges_of_one(tokens: list[_Token]) -> Iterator[_Token]:
    """`id between 81 and 81` is an equality."""
    for index, token in enumerate(tokens):
        if token.kind == "word" and token.text == "between":
            numbers = (each for each in tokens[index:] if each.kind == "number")
            ends = [each for each in islice(numbers, 2) if not _is_harmless(each, "")]
            if len(ends) == 2 and ends[0].text == ends[1].text:
                yield from ends


def _equated(group: _Group, before: str, word: str) -> Iterator[_Token]:
    """Any value on either side of an equality may be an id, as in `id - 123 = 0`."""
    if word in _BETWEEN_TESTS and (before, word) != ("distinct", "from"):
        group.test_start, group.is_equated = len(group.shown), word == "when" and group.has_subject
    elif word in _EQUALITIES:
        group.is_equated = True
    if group.is_equated:
        yield from group.shown[group.test_start :]
        group.test_start = len(group.shown)


def _open(earlier: str, before: str, opener: str) -> _Group:
    is_call = opener == "(" and before.isidentifier() and before not in _COMPARISONS
    return _Group(before, earlier) if is_call else _Group(opener.strip("("), before)


def _past_sign(earlier: str, before: str) -> str:
    """The word before a value, its minus sign aside."""
    is_sign = before == "-" and (earlier in _COMPARISONS or earlier in ("(", "[", ",", "when"))
    return earlier if is_sign else before


def _close(group: _Group, outer: _Group, after: str) -> Iterator[_Token]:
    """A result is a value like any other when the whole is compared: `email = iff(a, 'x', 'y')`."""
    for token in group.shown:
        comparisons = _EQUALITIES if token.kind == "number" else _COMPARISONS
        is_matched = _MATCHERS.fullmatch(outer.function) and token.kind != "number"
        if group.before in comparisons or after in comparisons or is_matched:
            yield token
        else:
            outer.shown.append(token)


def _is_harmless(token: _Token, before: str) -> bool:
    is_amount = before == "interval" and token.text.lstrip("-").isdigit()
    return is_amount or (token.kind != "key" and _HARMLESS.fullmatch(token.text) is not None)


def _is_shown(token: _Token, before: str, after: str, group: _Group) -> bool:
    if token.kind == "number":
        return _is_plain_number(token, before, after, group)
    is_result = before in ("then", "else") or (before == "," and group.function in _CHOICES)
    return token.kind == "string" and is_result and after not in _COMPARISONS


def _is_plain_number(token: _Token, before: str, after: str, group: _Group) -> bool:
    """A threshold, a factor or a result, rather than an id."""
    if before in _ARITHMETIC:
        return True
    if before in _EQUALITIES or after in _EQUALITIES or (before, after) == ("when", "then"):
        return False
    if {before, after} & (_COMPARISONS | {"and"}) and _may_be_an_id(token.text):
        return False
    if before not in ("(", "[", ",") or after in _COMPARISONS | _ARITHMETIC:
        return True
    if _MATCHERS.fullmatch(group.function):
        return False
    return group.function in _NUMERIC or len(token.text) <= _LONGEST_PLAIN_NUMBER


def _may_be_an_id(number: str) -> bool:
    """48151623 may, where 250000, 99999 and 99.99 are thresholds."""
    return len(number.partition(".")[0].rstrip("0").rstrip("9")) > _LONGEST_PLAIN_NUMBER


def _tokens(text: str, dialect: str) -> list[_Token]:
    tokens = []
    for found in _lexer(dialect).finditer(text):
        if (name := found.lastgroup) is not None and name != "comment":
            kind = name.partition("_")[0]
            value = found[name].lower() if kind == "word" else found[name]
            tokens.append(_Token(kind, value, found.start(), found.end()))
    return tokens


@cache
def _lexer(dialect: str) -> re.Pattern[str]:
    tokenizer = Dialect.get_or_raise(dialect).tokenizer_class
    escape = r"\\.|" if "\\" in tokenizer.STRING_ESCAPES else ""
    line_comments = "|".join(re.escape(start) for start in tokenizer.COMMENTS if isinstance(start, str))
    prefix = r"(?:\b[rRbBnN]{1,2})?"
    triple_quoted = rf"{prefix}(?P<triple>'''|\"\"\")(?P<string_triple>(?:{escape}.)*?)(?:(?P=triple)|\Z)"
    double_quoted = rf'{prefix}"(?P<string_double>(?:{escape}[^"])*+)"?'
    patterns = [
        r"\{\{[^\n]*?\}\}|\{%[^\n]*?%\}|\{#.*?#\}|`[^`\n]*`",  # the project's own words, and names
        rf"(?P<comment>(?:{line_comments})[^\n]*|/\*.*?(?:\*/|\Z))",
        *([triple_quoted] if "'''" in tokenizer.QUOTES else []),
        r"\b[eE]'(?P<string_escaped>(?:\\.|''|[^'])*+)'?",
        rf"{prefix}'(?P<string_plain>(?:{escape}''|[^'])*+)'?",
        r'(?<=[\w"\])]:)(?P<key>(?:[^\W\d]\w*|"[^"\n]*")(?:(?:\[\d+\])*\.(?:\w+|"[^"\n]*"))*)',  # `a:b.c`
        double_quoted if '"' in tokenizer.QUOTES else r'"[^"\n]*"',
        r"(?P<tag>\$\w*\$)(?P<string_dollars>.*?)(?:(?P=tag)|\Z)",
        r"(?P<number>\d[\w.]*)",
        r"(?P<word>\w+(?:'(?:s|t|re|ll|ve|d)\b(?!'))?|::|[<>=!@&~]+\*?|\S)",  # prose has apostrophes
    ]
    return re.compile("|".join(patterns), re.DOTALL)
