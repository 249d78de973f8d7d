"""SQL without its values and comments. Unlike that of `sql.masking`, it still binds as it did."""

import re
from collections.abc import Callable, Container
from functools import partial

from msgspec import Struct
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from usage_advisor.impact.sql.data_types import Family
from usage_advisor.impact.sql.type_uses import literal_family
from usage_advisor.sql.masking import path_keys, without_path
from usage_advisor.sql.parsing.words import STRINGS, Words, word_set
from usage_advisor.sql.quiet import quiet_sqlglot
from usage_advisor.sql.reads import Statement

# A string gives way to one that casts to the same type. The second of each makes another sample of the shape.
_STAND_INS = {
    Family.TEXT: ("?", "??"),
    Family.NUMBER: ("2", "3"),
    Family.DATE: ("2000-01-01", "2000-01-02"),
    Family.BOOLEAN: ("true", "true"),
}
_FLAGS = ("0", "1")
_UNIT = r"(second|minute|hour|day|week|month|quarter|year|epoch|dow|doy)s?"
_TAKE_UNITS = re.compile(r"(DATE|TIME(STAMP)?|DATETIME)_?(TRUNC|PART|ADD|DIFF)|EXTRACT")
_BEFORE_NAMES = word_set("IDENTIFIER TABLE")
_BEFORE_VALUES = word_set("= <> != LIKE ILIKE")
_BEFORE_BODIES = word_set("AS IMMEDIATE EXECUTE DO")
_BEFORE_COUNTS = word_set("LIMIT TOP FIRST NEXT $ #")
_AMONG_ORDINALS = word_set(", ( ASC DESC NULLS FIRST LAST ROLLUP CUBE")
_CLAUSES = word_set("SELECT FROM WHERE HAVING QUALIFY LIMIT ; IN VALUES")
_WORD = re.compile(r"\w+|[^\x00-\x7f]")
# What the doubts about a statement that was not understood, and the signs of dbt's own, go by.
_TELLING = re.compile(
    r"select|distinct|all|struct|top|count|from|except|exclude|natural|pivot|(row_)?to_json(b|_string)?|array_agg"
    r"|farm_fingerprint|clone|streams?|tables?|views|in|schema|database|with|grant|create|or|replace|as"
    r"|snapshotted_at|max_loaded_at|for|role"
)
_DBT_MARKS = re.compile(r"__dbt_(tmp|sp|backup)|dbt_internal_")


class Masked(Struct, frozen=True, array_like=True):
    text: str | None = None  # None if it cannot be split into tokens
    other_sample: str = ""


def masker(names: Container[str], dialect: str) -> Callable[[Statement], Masked]:
    """`names` has the words of every known table's and column's name."""
    return partial(_masked, names=names, dialect=Dialect.get_or_raise(dialect))


def outline(text: str, names: Container[str]) -> str:
    """For SQL that cannot be masked for sure: only its punctuation, and the names that it spells."""

    def kept(found: re.Match[str]) -> str:
        word = found[0].lower()
        if word in names or _TELLING.fullmatch(word):
            return word
        mark = _DBT_MARKS.search(word)
        return "1" if word.isdigit() else f"x{mark[0] if mark else ''}"

    return _WORD.sub(kept, text)


@quiet_sqlglot()
def _masked(statement: Statement, names: Container[str], dialect: Dialect) -> Masked:
    try:
        words = Words.of(statement.text, dialect)
        return Masked(*(_Mask(words, names, sample).text() for sample in (0, 1)))
    except (SqlglotError, RecursionError):
        return Masked()


class _Mask:
    def __init__(self, words: Words, names: Container[str], sample: int):
        self._words, self._names, self._sample = words, names, sample
        self._first = self._clause = ""  # words of the statement, and of the clause, so far
        self._depth = 0  # of the brackets since the clause began
        self._aliases = self._aliases_with_values() | self._misquoted_values()
        self._keys = path_keys(words)

    def text(self) -> str:
        pieces: list[str] = []
        end = 0
        for index, token in enumerate(self._words.tokens):
            if token.token_type is not TokenType.HINT:
                pieces += [" " if pieces and token.start > end else "", self._piece(index, end)]
            self._advance(index)
            end = max(end, token.end + 1)
        return "".join(pieces)

    def _advance(self, index: int) -> None:
        word, kind = self._words[index], self._words.tokens[index].token_type
        self._first = "" if word == ";" else self._first or word
        self._depth += (word == "(") - (word == ")")
        if kind in (TokenType.GROUP_BY, TokenType.ORDER_BY):
            self._clause, self._depth = "BY", 0
        elif word in _CLAUSES or self._depth < 0:
            self._clause, self._depth = word, 0

    def _piece(self, index: int, copied: int) -> str:
        token = self._words.tokens[index]
        if token.token_type in STRINGS:
            return exp.Literal.string(self._string(index, token.text)).sql(self._words.dialect)
        if index in self._keys:
            return "k"
        if shown := without_path(token):
            return shown.replace("?", "x")
        spelling = self._words.text[max(token.start, copied) : token.end + 1]
        if token.token_type is not TokenType.IDENTIFIER and token.text[:1].isdigit():
            is_in_name = (
                self._words.text[token.start - 1 : token.start] in ("-", ".") and token.text in self._names
            )
            is_kept = token.text in _FLAGS or is_in_name or self._is_structure(index)
            return spelling if is_kept else _STAND_INS[Family.NUMBER][self._sample]
        if self._words.is_name(index) and token.text.lower() in self._aliases:
            return self._aliases[token.text.lower()]
        has_comment = " " in token.text and token.token_type is not TokenType.IDENTIFIER  # as `ORDER BY` may
        return token.text if has_comment else spelling

    def _is_structure(self, index: int) -> bool:
        """A count of rows, or a column's place."""
        words = self._words
        is_listed = words[index - 1] in ("GROUP", "ORDER", ",") and self._clause == "BY" and not self._depth
        is_alone = words[index + 1] in {"", ")", *_AMONG_ORDINALS, *_CLAUSES} or words[index + 1].isalpha()
        return words[index - 1] in _BEFORE_COUNTS or (is_listed and is_alone)

    def _string(self, index: int, text: str) -> str:
        words = self._words
        function = words[index - 2] if words[index - 1] == "(" else ""
        if words[index - 1] in _BEFORE_BODIES:
            return _Mask(Words.of(text, words.dialect), self._names, self._sample).text()
        if (function in _BEFORE_NAMES or self._first == "SET") and outline(text, self._names) == text.lower():
            return text
        if text.lower() in self._names and self._is_subscript(index):
            return text
        if _TAKE_UNITS.fullmatch(function) and re.fullmatch(_UNIT, text, re.IGNORECASE):
            return text
        if words[index - 1] == "INTERVAL" and (unit := re.search(_UNIT, text, re.IGNORECASE)):
            return f"2 {unit[0]}"
        return _STAND_INS[literal_family(text)][self._sample]

    def _is_subscript(self, index: int) -> bool:
        """As in `address['zip']` and `struct_extract(u.address, 'zip')`."""
        words = self._words
        if words[index - 1] == "[":
            return words.tokens[index - 2].token_type in (TokenType.VAR, TokenType.IDENTIFIER)
        return words[index - 1] == "," and "STRUCT_EXTRACT" in (words[index - 4], words[index - 6])

    def _aliases_with_values(self) -> dict[str, str]:
        """A pivot names its columns after values. Those of a table or a view are its own."""
        strings = map(_plain, filter(None, map(self._words.string, range(len(self._words)))))
        values = {text for text in strings if len(text) > 2 and not re.fullmatch(_UNIT, text)}
        if not values or "CREATE" in self._words:
            return {}
        telling = (name for name in self._own_names() if not values.isdisjoint(_runs_of_words(name)))
        return {alias: f"alias_{number}" for number, alias in enumerate(telling, 1)}

    def _misquoted_values(self) -> dict[str, str]:
        """`email = "ana@example.com"` fails, and is logged all the same."""
        words = self._words
        quoted = (at for at, token in enumerate(words.tokens) if token.token_type is TokenType.IDENTIFIER)
        compared = (at for at in quoted if words[at - 1] in _BEFORE_VALUES and words[at + 1] != ".")
        texts = dict.fromkeys(words.tokens[at].text.lower() for at in compared)
        unknown = (text for text in texts if outline(text, self._names) != text and "CREATE" not in words)
        return {text: f"value_{number}" for number, text in enumerate(unknown, 1)}

    def _own_names(self) -> list[str]:
        words, has_pivot = self._words, "PIVOT" in self._words
        places = (at for at in filter(words.is_name, range(len(words))) if has_pivot or words[at - 1] == "AS")
        names = dict.fromkeys(words.tokens[at].text.lower() for at in places)
        return [name for name in names if name not in self._names]


def _plain(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.lower()))


def _runs_of_words(alias: str) -> set[str]:
    parts = _plain(alias).split("_")[:20]
    return {
        "_".join(parts[start:end]) for start in range(len(parts)) for end in range(start + 1, len(parts) + 1)
    }
