"""A run of tokens, read as words."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

STRINGS = frozenset(kind for kind in TokenType if kind.name.endswith("_STRING")) | {TokenType.STRING}
NESTING = {
    **dict.fromkeys((TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE), 1),
    **dict.fromkeys((TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE), -1),
}
_QUOTED = STRINGS | {TokenType.IDENTIFIER}


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(slots=True)
class Words:
    tokens: list[Token]
    text: str  # all that was tokenized, of which this may be a part
    dialect: Dialect

    @staticmethod
    def of(text: str, dialect: Dialect) -> "Words":
        return Words(_tokenizer(dialect.tokenizer_class)(dialect).tokenize(text), text, dialect)

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, index: int) -> str:
        """In upper case. Empty for what is quoted, and past either end."""
        if not 0 <= index < len(self.tokens) or self.tokens[index].token_type in _QUOTED:
            return ""
        return self.tokens[index].text.upper().partition(" ")[0]

    def __iter__(self) -> Iterator[str]:
        return (self[index] for index in range(len(self)))

    def part(self, start: int, end: int | None = None) -> "Words":
        return self.having(self.tokens[start:end])

    def having(self, tokens: list[Token]) -> "Words":
        return Words(tokens, self.text, self.dialect)

    def replaced(self, start: int, end: int, sql: str = "") -> "Words":
        """With other SQL in the place of some tokens."""
        new = Words.of(sql, self.dialect).tokens
        return self.having([*self.tokens[:start], *new, *self.tokens[end:]])

    def string(self, index: int) -> str | None:
        is_string = 0 <= index < len(self) and self.tokens[index].token_type in STRINGS
        return self.tokens[index].text if is_string else None

    def is_name(self, index: int) -> bool:
        """Quoted or not, but no keyword."""
        return self.tokens[index].token_type in (TokenType.VAR, TokenType.IDENTIFIER)

    def names(self) -> list[str]:
        """All that might be a name, since a keyword may be one too."""
        return [t.text for t in self.tokens if t.token_type is TokenType.IDENTIFIER or _is_word(t)]

    def find(self, wanted: Container[str], start: int = 0) -> int:
        """The first such word outside brackets. Failing that, where the enclosing bracket or the run ends."""
        depth = 0
        for index in range(start, len(self)):
            if depth == 0 and self[index] in wanted:
                return index
            depth += NESTING.get(self.tokens[index].token_type, 0)
            if depth < 0:
                return index
        return len(self)

    def has(self, wanted: Container[str]) -> bool:
        """Outside brackets."""
        return self[self.find(wanted)] in wanted

    def closing(self, opening: int) -> int:
        return self.find((), opening + 1)

    def inside(self, opening: int) -> "Words":
        return self.part(opening + 1, self.closing(opening))

    def entries(self) -> Iterator["Words"]:
        """What the commas separate."""
        start = 0
        while start < len(self):
            end = self.find({","}, start)
            yield self.part(start, end)
            start = end + 1

    def skipping(self, idle: Container[str], start: int) -> int:
        while self[start] in idle:
            start += 1
        return start

    def name_end(self, start: int) -> int:
        """Where a name such as `a.b`, `my-project.b.c` or `identifier('a')` ends."""
        if self[start] == "IDENTIFIER" and self[start + 1] == "(":
            return self.closing(start + 1) + 1
        end = start + 1
        while end < len(self) and self._continues_name(end):
            end += 1
        return end

    def name(self, start: int) -> list[str]:
        """Its parts, lower-cased."""
        return "".join(token.text for token in self.tokens[start : self.name_end(start)]).lower().split(".")

    def table(self, start: int) -> exp.Table:
        tokens = self.tokens[start : self.name_end(start)]
        if len(tokens) == 1 and "." not in tokens[0].text:  # which may be a keyword
            return exp.Table(this=exp.Identifier(this=tokens[0].text, quoted=not self[start]))
        (table,) = self.dialect.parser().parse_into(exp.Table, tokens, self.text)
        assert isinstance(table, exp.Table)
        return table

    def _continues_name(self, index: int) -> bool:
        before, word = self[index - 1], self[index]
        if "." in (word, before[-1:]):
            return True
        touches = self.tokens[index].start == self.tokens[index - 1].end + 1
        return touches and ("-" in (word, before) or before.isdigit())


def _is_word(token: Token) -> bool:
    return token.token_type not in STRINGS and token.text.replace("$", "_").isidentifier()


@cache
def _tokenizer(dialects_own: type[Tokenizer]) -> type[Tokenizer]:
    """One that goes on after CALL, DECLARE and the like, where sqlglot's takes the rest for a string."""
    return type("Tokenizer", (dialects_own,), {"COMMANDS": set()})
