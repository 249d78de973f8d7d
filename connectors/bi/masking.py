"""Saved SQL without its values and comments, so that a copy of it may be kept."""

import re
from collections.abc import Iterator

from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

_NAMING_CALLS = ("identifier", "table")  # whose string is a name
_ORDINALS = (TokenType.GROUP_BY, TokenType.ORDER_BY, TokenType.COMMA)


def without_values(sql: str, dialect: str | None) -> str | None:
    """None if a quote or a comment is not closed."""
    reader = Dialect.get(dialect or "") or Dialect
    try:
        tokens = reader().tokenize(sql)
    except TokenError:
        return None
    return "".join(_spelled(sql, tokens))


def _spelled(sql: str, tokens: list[Token]) -> Iterator[str]:
    clause = None
    for number, token in enumerate(tokens):
        before = tokens[max(0, number - 2) : number]
        if before and before[-1].end + 1 < token.start:
            yield " "
        if token.token_type in (TokenType.GROUP_BY, TokenType.ORDER_BY, TokenType.L_PAREN, TokenType.SELECT):
            clause = token.token_type
        if token.token_type.name.endswith("STRING") and not _is_name(before):
            yield "'?'"
        elif token.token_type is TokenType.NUMBER and not _is_position(sql, token, before, clause):
            yield "1"
        else:
            yield sql[token.start : token.end + 1]


def _is_name(before: list[Token]) -> bool:
    return len(before) == 2 and before[0].text.lower() in _NAMING_CALLS and before[1].text == "("


def _is_position(sql: str, token: Token, before: list[Token], clause: TokenType | None) -> bool:
    """An ordinal, as in `GROUP BY 2` and `$2`, or part of a name, as in `shop-42.sales.orders`."""
    if before and clause in _ORDINALS and before[-1].token_type in _ORDINALS:
        return True
    return bool(
        re.search(r"(?i)\$\Z|\b(?:from|join)\s+[a-z][\w-]*-\Z", sql[max(0, token.start - 99) : token.start])
    )
