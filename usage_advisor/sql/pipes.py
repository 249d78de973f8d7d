"""BigQuery's pipe syntax, reduced to the part of it that sqlglot parses without loss."""

from itertools import pairwise

from sqlglot.tokenizer_core import Token, TokenType

STEP = "__tmp"  # how sqlglot, too, starts the name of a CTE that is one step of a pipe

_SYNONYMS = {"WINDOW": "EXTEND", "CALL": "DISTINCT |> EXTEND"}  # a function may read any column
_STAR_MODIFIERS = {"DROP": "EXCEPT", "RENAME": "RENAME", "SET": "REPLACE"}


def spell_out_pipes(text: str, tokens: list[Token]) -> str:
    """Make each operator a step of its own, lest it overwrite a clause of the one before."""
    edits: list[tuple[int, int, str]] = []
    for index, (pipe, operator) in enumerate(pairwise(tokens)):
        if pipe.token_type is not TokenType.PIPE_GT:
            continue
        word = operator.text.upper()
        if word != "LIMIT":
            edits.append((pipe.start, pipe.start, f"|> AS {STEP}_{index} "))
        if word in _SYNONYMS:
            edits.append((operator.start, operator.end + 1, _SYNONYMS[word]))
        elif word in _STAR_MODIFIERS and (entries := _entries(tokens, index + 2)):
            edits.append((operator.start, operator.end + 1, f"SELECT * {_STAR_MODIFIERS[word]} ("))
            for first, *rest in entries:
                if word == "SET" and rest:  # `a = b` becomes `b AS a`
                    end = rest[-1].end + 1
                    edits += [(first.start, rest[0].end + 1, ""), (end, end, f" AS `{first.text}`")]
            edits.append((entries[-1][-1].end + 1, entries[-1][-1].end + 1, ") "))
    pieces, copied = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[0]):
        pieces += [text[copied:start], new]
        copied = end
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
