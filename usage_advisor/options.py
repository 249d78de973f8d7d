"""The options that every analysing command takes, and the Python API too."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TypedDict

from connectors.errors import InputError

PathLike = str | os.PathLike[str]

# Told the step, how much more of it is done, and its total if that is known.
Progress = Callable[[str, int, int | None], None]


def no_progress(step: str, done: int, total: int | None) -> None:
    pass


class Settings(TypedDict, total=False):
    """The options as a caller gives them, but for the log and the project."""

    catalog: PathLike | None
    dialect: str | None
    store: PathLike | None
    digest: PathLike | None
    select: str | Sequence[str]
    days: int
    as_of: date | str | None
    pseudonyms: bool
    progress: Progress


class Keywords(Settings, total=False):
    """All the options, as a caller gives them."""

    log: PathLike | Sequence[PathLike]
    dbt: PathLike | Sequence[PathLike] | None


@dataclass(frozen=True)
class Options:
    log: Sequence[str | Path] = ()
    dbt: Path | None = None
    other_projects: Sequence[Path] = ()  # --dbt, after its first
    catalog: Path | None = None
    dialect: str | None = None
    store: Path | None = None
    digest: Path | None = None
    select: Sequence[str] = ()
    days: int = 90
    as_of: date | None = None
    pseudonyms: bool = False
    progress: Progress = field(default=no_progress, repr=False)

    @classmethod
    def of(cls, given: Keywords) -> "Options":
        if unknown := sorted(given.keys() - Keywords.__optional_keys__):
            known = ", ".join(sorted(Keywords.__optional_keys__))
            raise TypeError(f"`{unknown[0]}` is not an option. The options are: {known}.")
        if given.get("days", cls.days) < 1:
            raise InputError("--days must be 1 or more.")
        if given.get("digest") and given.get("log"):
            raise InputError("--digest is read in place of a log. Give one or the other.")
        projects = [Path(path) for path in listed(given.get("dbt"))]
        return cls(
            log=listed(given.get("log")),
            dbt=projects[0] if projects else None,
            other_projects=projects[1:],
            catalog=_path(given.get("catalog")),
            dialect=given.get("dialect"),
            store=_path(given.get("store")),
            digest=_path(given.get("digest")),
            select=listed(given.get("select")),
            days=given.get("days", cls.days),
            as_of=day_of(given.get("as_of"), "as_of"),
            pseudonyms=given.get("pseudonyms", cls.pseudonyms),
            progress=given.get("progress", no_progress),
        )


def listed(given: PathLike | Sequence[PathLike] | None) -> list[str]:
    """One name or path, or several."""
    several = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(each) for each in several or ()]


def day_of(given: date | str | None, option: str) -> date | None:
    try:
        return date.fromisoformat(str(given)[:10]) if given else None
    except ValueError:
        raise InputError(f"`{option}` is {given!r}. Give a date, such as 2026-12-31.") from None


def _path(given: PathLike | None) -> Path | None:
    return Path(given) if given else None
