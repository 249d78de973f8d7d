"""Under pseudonyms, a person's name must not show in a dashboard's name or a table's outside dbt either.

Only finished documents are disguised, so the advice is the same with pseudonyms as without.
"""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel

Document = TypeVar("Document")

_WORD = re.compile(r"[A-Z][a-z]+(?![^\W\d_A-Z])|[^\W\d_]+")  # `AnaRuiz` is two
_SHORTEST = 2


def words_in(names: Iterable[str]) -> list[str]:
    return [word.lower() for name in names for word in _WORD.findall(name)]


class Disguise:
    """`dbt_ana` becomes `dbt_name1`, and "Ana's sales" becomes "name1's sales"."""

    def __init__(
        self, people: Iterable[str], titles: Iterable[str], tables: Iterable[str], public: Container[str]
    ):
        """A `public` word stays, although someone's name has it."""
        words = dict.fromkeys(word for name in people for word in _spellings(name) if word not in public)
        self._stand_ins = {word: f"name{number}" for number, word in enumerate(words, 1)}
        parts = {part for table in tables for part in table.split(".")}
        patterns = [rf"(?<!\w){re.escape(title)}(?!\w)" for title in self._telling(titles)]
        patterns += map(_as_identifier, self._telling(parts))
        self._names = re.compile("|".join(patterns)) if patterns else None
        self._text = cache(self._of_text)

    def __call__(self, document: Document) -> Document:
        return cast(Document, self._of(document)) if self._names else document

    def _telling(self, names: Iterable[str]) -> list[str]:
        """Those with a person's name in them, the longest first."""
        telling = (name for name in set(names) if not self._stand_ins.keys().isdisjoint(words_in([name])))
        return sorted(telling, key=len, reverse=True)

    def _of(self, value: Any) -> Any:
        if type(value) is str:
            return self._text(value)
        if isinstance(value, dict):
            return {self._of(key): self._of(each) for key, each in value.items()}
        if type(value) in (list, tuple, set):
            return type(value)(map(self._of, value))
        if isinstance(value, BaseModel):
            return value.model_copy(update={name: self._of(each) for name, each in value})
        if is_dataclass(value) and not isinstance(value, type):
            return replace(
                value, **{each.name: self._of(getattr(value, each.name)) for each in fields(value)}
            )
        return value

    def _of_text(self, text: str) -> str:
        def of_name(name: re.Match[str]) -> str:
            return _WORD.sub(lambda word: self._stand_ins.get(word[0].lower(), word[0]), name[0])

        return self._names.sub(of_name, text) if self._names else text


def _spellings(name: str) -> Iterator[str]:
    """ana.ruiz@shop.example may be ana, ruiz, anaruiz, aruiz or anar."""
    words = words_in([name.partition("@")[0]])
    yield from (word for word in words if len(word) >= _SHORTEST)
    if len(words) > 1:
        yield from ("".join(words), words[0][0] + words[-1], words[0] + words[-1][0])


def _as_identifier(name: str) -> str:
    """A plain word, such as `will`, may be prose unless a dot joins it to another name."""
    pattern, dot = f"(?i:{re.escape(name)})", r'["`]?\.["`]?'
    if not name.isalpha():
        return rf"(?<!\w){pattern}(?!\w)"
    return rf'(?<!\w){pattern}(?={dot}\w)|(?<=[\w"`]\.)["`]?{pattern}(?!\w)'
