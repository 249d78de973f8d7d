"""SQL that is fit to show: no comments, and placeholders for its values."""

from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

MAX_SHOWN = 20_000

_DATE_PARTS = {"hour", "day", "week", "month", "quarter", "year"}
_LISTS_OF_ORDINALS = (TokenType.GROUP_BY, TokenType.ORDER_BY, TokenType.LIMIT)


def masked(text: str, dialect: str) -> str | None:
    """Lay the query out and mask it. None if it is too long to show, or cannot be masked for sure."""
    if len(text) > MAX_SHOWN:
        return None
    language = Dialect.get_or_raise(dialect)
    try:
        sql = ";\n".join(
            tree.sql(language, pretty=True, comments=False) for tree in language.parse(text) if tree
        )
        tokens = language.tokenize(sql)
    except (SqlglotError, RecursionError):
        return None
    pieces, copied, in_ordinals = [], 0, False
    for index, token in enumerate(tokens):
        kind = token.token_type
        is_date_part = token.text.lower() in _DATE_PARTS and "TRUNC" in tokens[index - 2].text.upper()
        if (kind is TokenType.NUMBER and not in_ordinals) or (
            kind.name.endswith("STRING") and not is_date_part
        ):
            pieces += [sql[copied : token.start], "?"]
            copied = token.end + 1
        in_ordinals = kind in _LISTS_OF_ORDINALS or (
            in_ordinals and kind in (TokenType.NUMBER, TokenType.COMMA, TokenType.ASC, TokenType.DESC)
        )
    return "".join(pieces) + sql[copied:]
