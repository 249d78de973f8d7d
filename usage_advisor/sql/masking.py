"""SQL that is fit to show: no comments, and placeholders for its values.

This runs outside the workers, so it only tokenizes: some texts keep the parser busy for hours.
"""

from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

MAX_SHOWN = 20_000

_DATE_PARTS = {"hour", "day", "week", "month", "quarter", "year"}
_BEFORE_ORDINALS = {TokenType.GROUP_BY, TokenType.ORDER_BY, TokenType.LIMIT}
_CLAUSES = {TokenType[name] for name in ("SELECT", "FROM", "WHERE", "HAVING", "QUALIFY", "UNION", "PIPE_GT")}
_CLAUSES |= _BEFORE_ORDINALS
_AMONG_ORDINALS = {TokenType.COMMA, TokenType.ASC, TokenType.DESC}
_AFTER_ORDINALS = _CLAUSES | _AMONG_ORDINALS | {TokenType.R_PAREN, TokenType.SEMICOLON, TokenType.OFFSET}
_LONG_LINE = 100


def masked(text: str, dialect: str) -> str | None:
    """The query as it was laid out. None if it is too long to show, or cannot be masked for sure."""
    if len(text) > MAX_SHOWN:
        return None
    try:
        tokens = [
            t for t in Dialect.get_or_raise(dialect).tokenize(text) if t.token_type is not TokenType.HINT
        ]
    except (SqlglotError, RecursionError):
        return None
    is_one_line = bool(tokens) and len(body := text[tokens[0].start : tokens[-1].end]) > _LONG_LINE
    is_one_line = is_one_line and "\n" not in body
    pieces: list[str] = []
    end, in_ordinals = 0, False
    for index, token in enumerate(tokens):
        kind = token.token_type
        if pieces and (gap := text[end : token.start]):
            pieces.append("\n" if is_one_line and kind in _CLAUSES else _blank(gap))
        is_value = _is_value(tokens, index, in_ordinals)
        spelling = text[max(token.start, end) : token.end + 1]
        if " " in token.text and kind is not TokenType.IDENTIFIER:  # `ORDER BY` may have a comment inside
            spelling = token.text.lower() if spelling[:1].islower() else token.text
        pieces.append("?" if is_value else spelling)
        end = token.end + 1
        in_ordinals = kind in _BEFORE_ORDINALS or (
            in_ordinals and (kind in _AMONG_ORDINALS or kind is TokenType.NUMBER)
        )
    return "".join(pieces)


def _is_value(tokens: list[Token], index: int, in_ordinals: bool) -> bool:
    token = tokens[index]
    if token.token_type is TokenType.NUMBER:
        is_alone = all(after.token_type in _AFTER_ORDINALS for after in tokens[index + 1 : index + 2])
        return not (in_ordinals and is_alone)
    if token.token_type.name.endswith("STRING"):
        is_truncation = index > 1 and tokens[index - 2].text.upper() == "DATE_TRUNC"
        return not (is_truncation and token.text.lower() in _DATE_PARTS)
    return token.token_type is not TokenType.IDENTIFIER and token.text[:1].isdigit()  # `1_000`, `0x1F`


def _blank(gap: str) -> str:
    """What is between two tokens, less its comments."""
    _, newline, line = gap.rpartition("\n")
    return newline + line[: len(line) - len(line.lstrip(" \t"))] if newline else " "
