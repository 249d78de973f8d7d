"""A second chance for a statement that sqlglot rejects: ODBC escapes, Python's `%s`, a keyword it lacks."""

from sqlglot.tokenizer_core import Token, TokenType

_ESCAPES = ("D", "T", "TS", "OJ", "ESCAPE")


def repaired(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    are_escapes: list[bool] = []  # for each open brace
    words = [token.text.upper() for token in tokens]
    index = 0
    while index < len(tokens):
        token, kind, ahead = tokens[index], tokens[index].token_type, words[index + 1 : index + 5]
        index += 1
        if kind is TokenType.L_BRACE:
            are_escapes.append(len(ahead) > 1 and ahead[0] in _ESCAPES and ahead[1] not in (":", "."))
            if are_escapes[-1]:
                index += ahead[0] != "ESCAPE"
                continue
        elif kind is TokenType.R_BRACE and are_escapes and are_escapes.pop():
            continue
        elif kind is TokenType.MOD and (ahead[:1] == ["S"] or (ahead[:1], ahead[2:]) == (["("], [")", "S"])):
            last = index if ahead[0] == "S" else index + 3
            if tokens[last].start == tokens[last - 1].end + 1:
                token, index = Token(TokenType.PLACEHOLDER, "?"), last + 1
        elif kind is TokenType.VAR and words[index - 1] == "MATCH_RECOGNIZE":
            token = Token(TokenType.MATCH_RECOGNIZE, token.text)
        kept.append(token)
    return kept
