"""The options that every analysing command takes, and the Python API too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

# Told the step, how much more of it is done, and its total if that is known.
Progress = Callable[[str, int, int | None], None]


def no_progress(step: str, done: int, total: int | None) -> None:
    pass


@dataclass(frozen=True)
class Options:
    log: Sequence[str | Path] = ()
    dbt: Path | None = None
    catalog: Path | None = None
    dialect: str | None = None
    store: Path | None = None
    select: Sequence[str] = ()
    days: int = 90
    as_of: date | None = None
    pseudonyms: bool = False
    progress: Progress = no_progress
