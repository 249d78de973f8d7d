"""SQL that is fit to show: no comments, and placeholders for its values.

This runs outside the workers, so it only tokenizes: some texts keep the parser busy for hours.
"""

import re
from collections.abc import Iterator

from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from usage_advisor.sql.parsing.words import Words

MAX_SHOWN = 20_000

_DATE_PARTS = {"hour", "day", "week", "month", "quarter", "year"}
_BEFORE_ORDINALS = {TokenType.GROUP_BY, TokenType.ORDER_BY, TokenType.LIMIT}
_CLAUSES = {TokenType[name] for name in ("SELECT", "FROM", "WHERE", "HAVING", "QUALIFY", "UNION", "PIPE_GT")}
_CLAUSES |= _BEFORE_ORDINALS
_AMONG_ORDINALS = {TokenType.COMMA, TokenType.ASC, TokenType.DESC}
_AFTER_ORDINALS = _CLAUSES | _AMONG_ORDINALS | {TokenType.R_PAREN, TokenType.SEMICOLON, TokenType.OFFSET}
_LONG_LINE = 100
_FILE = re.compile(r"\w+:/|/\w")


def masked(text: str, dialect: str) -> str | None:
    """The query as it was laid out. None if it is too long to show, or cannot be masked for sure."""
    if len(text) > MAX_SHOWN:
        return None
    try:
        words = Words.of(text, Dialect.get_or_raise(dialect))
    except (SqlglotError, RecursionError):
        return None
    tokens = [token for token in words.tokens if token.token_type is not TokenType.HINT]
    return "".join(_pieces(tokens, text, path_keys(words.having(tokens)))) if tokens else ""


def path_keys(words: Words) -> set[int]:
    """The places of `b` and `c` in `a:b[0].c`, which are a document's keys and no columns."""
    keys: set[int] = set()
    if not words.dialect.parser_class.COLON_IS_VARIANT_EXTRACT:
        return keys
    for colon in range(1, len(words) - 1):
        # A variable's colon, as in `where :a > 0`, stands apart from what is before it.
        if words[colon] == ":" and (words.is_name(colon - 1) or _ends_operand(words, colon - 1)):
            keys.update(_keys_after(words, colon))
    return keys


def _ends_operand(words: Words, index: int) -> bool:
    touches = words.tokens[index].end + 1 == words.tokens[index + 1].start
    return touches and (words[index] in (")", "]") or words[index].isalnum())


def _keys_after(words: Words, place: int) -> Iterator[int]:
    while words[place] in (":", ".", "["):
        if words[place] == "[":
            place = words.closing(place) + 1
        else:
            yield place + 1
            place += 2


def _pieces(tokens: list[Token], text: str, keys: set[int]) -> Iterator[str]:
    body = text[tokens[0].start : tokens[-1].end]
    needs_breaks = len(body) > _LONG_LINE and "\n" not in body
    end, in_ordinals = tokens[0].start, False
    for index, token in enumerate(tokens):
        kind = token.token_type
        if gap := text[end : token.start]:
            yield "\n" if needs_breaks and kind in _CLAUSES else _blank(gap)
        spelling = text[max(token.start, end) : token.end + 1]
        is_hidden = index in keys or _is_value(tokens, index, in_ordinals)
        yield "?" if is_hidden else without_path(token) or _uncommented(token, spelling)
        end = token.end + 1
        continues_ordinals = in_ordinals and (kind in _AMONG_ORDINALS or kind is TokenType.NUMBER)
        in_ordinals = kind in _BEFORE_ORDINALS or continues_ordinals


def without_path(token: Token) -> str | None:
    """What to show of a stage's path or a file's, whose folders are often named for a customer."""
    if token.token_type is not TokenType.IDENTIFIER and token.text.startswith("@") and "/" in token.text:
        return token.text.partition("/")[0] + "/?"
    return "?" if _FILE.match(token.text) else None


def _uncommented(token: Token, spelling: str) -> str:
    """`ORDER BY` may have a comment inside."""
    if " " not in token.text or token.token_type is TokenType.IDENTIFIER:
        return spelling
    return token.text.lower() if spelling[:1].islower() else token.text


def _is_value(tokens: list[Token], index: int, in_ordinals: bool) -> bool:
    token = tokens[index]
    if token.token_type is TokenType.NUMBER:
        is_alone = all(after.token_type in _AFTER_ORDINALS for after in tokens[index + 1 : index + 2])
        is_position = index > 0 and tokens[index - 1].text == "$" and tokens[index - 1].end + 1 == token.start
        return not (is_position or (in_ordinals and is_alone))
    if token.token_type.name.endswith("STRING"):
        is_truncation = index > 1 and tokens[index - 2].text.upper() == "DATE_TRUNC"
        return not (is_truncation and token.text.lower() in _DATE_PARTS)
    if token.token_type is TokenType.IDENTIFIER:
        return token.text.startswith("'")  # a pivot names a column `"'value'"`
    return token.text[:1].isdigit()  # `1_000`, `0x1F`


def _blank(gap: str) -> str:
    """What is between two tokens, less its comments."""
    _, newline, line = gap.rpartition("\n")
    return newline + line[: len(line) - len(line.lstrip(" \t"))] if newline else " "
