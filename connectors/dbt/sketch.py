"""SQL that no parser could take, since Jinja has left gaps in it, read one token at a time."""

from dataclasses import dataclass, field

from connectors.dbt.jinja.draft import Kind, Token

SET_OPERATIONS = {"union", "intersect", "minus", "except"}
AGGREGATES = {"count", "sum", "min", "max", "avg"}
_BEFORE_STARS = {"select", "distinct", "all", ",", "."}
_AFTER_STARS = {"from", ",", "except", "exclude", "rename"}
_BEFORE_TABLES = {"from", "join", "using", "into", "table", "update"}
_NONE = Token(Kind.MARK, "", is_unseen=False)


@dataclass
class Need:
    """Of one node's columns."""

    names: set[str] = field(default_factory=set)  # words, or patterns with `*`
    is_total: bool = False


class Sketch:
    """Tokens, and what stands beside each."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self._texts = {place: token.text for place, token in enumerate(tokens)}

    def at(self, place: int) -> Token:
        return self.tokens[place] if 0 <= place < len(self.tokens) else _NONE

    def text(self, place: int) -> str:
        return self._texts.get(place, "")

    def is_star(self, place: int) -> bool:
        token = self.at(place)
        if token.text != "*":
            return False
        return (
            token.follows_edge
            or self.text(place - 1) in _BEFORE_STARS
            or self.text(place + 1) in _AFTER_STARS
        )

    def is_table(self, place: int) -> bool:
        """Whether it ends a name that stands where a table's does."""
        return self.text(place + 1) != "." and self.before_name(place) in _BEFORE_TABLES

    def before_name(self, place: int) -> str:
        """The word before the dotted name that ends here."""
        while self.text(place - 1) == ".":
            place -= 2
            while self.at(place).kind is Kind.GAP and self.at(place - 1).kind is Kind.GAP:
                place -= 1
        return self.text(place - 1)

    def is_value(self, place: int) -> bool:
        """A string that is only selected or compared."""
        if self.at(place).kind is not Kind.STRING:
            return False
        before = "=" if (self.text(place - 2), self.text(place - 1)) == ("<", ">") else self.text(place - 1)
        is_plain = (
            before in ("=", "like", "ilike", "select", "when", "then", "else") or self.text(place + 1) == "as"
        )
        return is_plain or self._is_listed(place)

    def _is_listed(self, place: int) -> bool:
        start = place
        while self.text(start - 1) == "," and self.at(start - 2).kind is Kind.STRING and place - start < 200:
            start -= 2
        return self.text(start - 1) == "(" and self.text(start - 2) == "in"

    def names(self, place: int) -> set[str]:
        """The columns that a token could be."""
        token = self.at(place)
        words = token.words
        if not words or self.is_value(place) or (self.text(place - 1) == "as" and not token.follows_edge):
            return set()
        return {token.text, token.pattern, *words} - {""}

    @property
    def all_names(self) -> set[str]:
        return {name for place in range(len(self.tokens)) for name in self.names(place)}

    @property
    def has_star(self) -> bool:
        return any(self.is_star(place) for place, text in self._texts.items() if text == "*")

    @property
    def compares_rows(self) -> bool:
        """Whether all that a star passes on may count."""
        words = {token.text for token in self.tokens}
        return self.has_star and not words.isdisjoint({*SET_OPERATIONS, "insert", "distinct"})
