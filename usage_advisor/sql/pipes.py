"""The operators of BigQuery's pipe syntax that sqlglot lacks, or folds into the step before."""

from itertools import pairwise

from sqlglot.tokenizer_core import Token, TokenType


def spell_out_pipes(text: str, tokens: list[Token]) -> str:
    """Rewrite DROP, RENAME and SET as selects, and keep a later ORDER BY from replacing an earlier one."""
    pieces, copied = [], 0
    for index, token in enumerate(tokens[:-2]):
        operator = tokens[index + 1].text.upper()
        if token.token_type is not TokenType.PIPE_GT or token.start < copied:
            continue
        if operator == "ORDER BY":
            pieces.append(f"{text[copied : token.start]}|> SELECT * ")
            copied = token.start
        elif operator in ("DROP", "RENAME", "SET") and (entries := _entries(tokens, index + 2)):
            parts = [_rewrite(operator, entry, text) for entry in entries]
            modifier = {"DROP": "EXCEPT", "RENAME": "RENAME", "SET": "REPLACE"}[operator]
            pieces.append(f"{text[copied : token.start]}|> SELECT * {modifier} ({', '.join(parts)})")
            copied = entries[-1][-1].end + 1
    return "".join(pieces) + text[copied:]


def _entries(tokens: list[Token], start: int) -> list[list[Token]]:
    """The comma-separated arguments of the operator."""
    cuts, depth, index = [start - 1], 0, start
    while index < len(tokens):
        kind = tokens[index].token_type
        depth += (kind in (TokenType.L_PAREN, TokenType.L_BRACKET)) - (
            kind in (TokenType.R_PAREN, TokenType.R_BRACKET)
        )
        if depth < 0 or (depth == 0 and kind in (TokenType.PIPE_GT, TokenType.SEMICOLON)):
            break
        if depth == 0 and kind is TokenType.COMMA:
            cuts.append(index)
        index += 1
    return [tokens[before + 1 : after] for before, after in pairwise([*cuts, index]) if after > before + 1]


def _rewrite(operator: str, entry: list[Token], text: str) -> str:
    def spelled(first: Token, last: Token) -> str:
        return text[first.start : last.end + 1]

    if operator == "SET" and len(entry) > 2:
        return f"{spelled(entry[2], entry[-1])} AS {spelled(entry[0], entry[0])}"
    if operator == "RENAME":
        return f"{spelled(entry[0], entry[0])} AS {spelled(entry[-1], entry[-1])}"
    return spelled(entry[0], entry[-1])
