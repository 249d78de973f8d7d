"""What the API returns, beside the documents of `reports.document`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reports.document import Advice


@dataclass(frozen=True)
class Imported:
    added: int  # queries that were not in the store before
    store: Path


@dataclass(frozen=True)
class Demo:
    project: Path
    log: Path
    report: Path
    advice: Advice


@dataclass(frozen=True)
class RuleManual:
    name: str
    category: str
    summary: str
    text: str


@dataclass(frozen=True)
class Explanation:
    """What one query reads."""

    query_id: str | None
    understood: bool
    tables: list[str]
    columns: list[str]
    star_columns: list[str]
    joins: list[tuple[str, str]]
    problem: str | None = None


@dataclass(frozen=True)
class Explanations:
    """A stream in the log's order, to be read once: as records, or much faster as text."""

    json_lines: Iterator[str]  # many lines to a piece

    def __iter__(self) -> Iterator[Explanation]:
        import msgspec

        decoder = msgspec.json.Decoder(Explanation)
        for piece in self.json_lines:
            yield from decoder.decode_lines(piece)
