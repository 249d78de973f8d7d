"""Which names a text spells, for text that cannot be resolved."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"\w+")


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def spelled(names: Iterable[str], text: str, words: set[str]) -> list[str]:
    """`words` is `words_of(text)`. A name with spaces or punctuation is looked for as it stands."""
    return [name for name in names if name in words or (not _WORD.fullmatch(name) and name in text.lower())]
