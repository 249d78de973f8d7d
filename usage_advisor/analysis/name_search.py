"""Which names a text spells, for text that cannot be resolved."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Generic, TypeVar

_WORD = re.compile(r"\w+")
_WILDCARD = re.compile(r"\.(\w+)\*")
_STAR = (
    r"(select|distinct|all|struct|top \d+|[,.{/]|(?<!count)\()\s*\*(?!/)|\n\s*\*\s*(,|\n|from|except|exclude)"
)
_TAKES_ROWS = r"\b(natural|pivot|to_json\w*|row_to_json|array_agg|farm_fingerprint|clone|stream)\b"
_TABLE_ARGUMENT = r"\btable\s+[\w`\"]+[\w.`\"-]*\s*[,)]"
_WHOLE_ROWS = re.compile("|".join([_STAR, _TAKES_ROWS, _TABLE_ARGUMENT, r"\|>", r"\$\d"]))
_QUOTE = r"[\"`]?"
_BEFORE_VALUES = r"(?:\b(?:select|distinct|by|where|and|or|on|when|then|else|returning)\s|[(\[,=<>|])\s*"
_NO_ALIAS = r"(?!(?:where|join|on|using|union|intersect|except|having|values|select)\b)"

Thing = TypeVar("Thing")


class Text:
    """Lower-cased, to be searched for lower-cased names."""

    def __init__(self, text: str):
        self.content = text.lower()

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.content))

    @property
    def may_take_whole_rows(self) -> bool:
        """As SQL, it may read columns that it does not spell."""
        return bool(_WHOLE_ROWS.search(self.content))

    def may_take_rows_of(self, table: str) -> bool:
        """As SQL, it uses the table or its alias as a value, or goes by the order of its columns."""
        name = rf"(?<!\w){re.escape(table)}\b{_QUOTE}"
        aliased = rf"{name}\s+(?:as\s+)?{_NO_ALIAS}{_QUOTE}(\w+)\b{_QUOTE}"
        rows = "|".join(map(re.escape, {table, *re.findall(aliased, self.content)}))
        uses = (
            rf"{_BEFORE_VALUES}{_QUOTE}(?:{rows})\b{_QUOTE}+(?!\s*[.(])",
            rf"{aliased}\s*\(",
            rf"\b(?:into|table)\s+[\w.\"`-]*{name}+(?!\s*\((?!\s*(?:select|with)\b))",
        )
        return any(re.search(use, self.content) for use in uses)

    def spells(self, name: str) -> bool:
        """A name with spaces or punctuation is looked for as it stands."""
        return name in self.words or (not _WORD.fullmatch(name) and name in self.content)

    def spelled(self, names: Iterable[str]) -> list[str]:
        return list(filter(self.spells, names))


class NameIndex(Generic[Thing]):
    """Finds the things that a text names, in time that does not grow with their number."""

    def __init__(self, named: Iterable[tuple[str, Thing]]):
        self._things: dict[str, list[Thing]] = defaultdict(list)
        for name, thing in named:
            self._things[name].append(thing)
        self._odd_names = [name for name in self._things if not _WORD.fullmatch(name)]

    def named_in(self, text: Text) -> set[Thing]:
        return {thing for name in self._names_in(text) for thing in self._things[name]}

    def taken_whole_in(self, text: Text) -> set[Thing]:
        names = filter(text.may_take_rows_of, self._names_in(text))
        return {thing for name in names for thing in self._things[name]}

    def _names_in(self, text: Text) -> list[str]:
        names = [*(text.words & self._things.keys()), *text.spelled(self._odd_names)]
        for prefix in _WILDCARD.findall(text.content):
            names += [name for name in self._things if name.startswith(prefix)]
        return names
