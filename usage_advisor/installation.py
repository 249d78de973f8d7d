"""Two of our packages have common names, which a user's own `reports.py` or `connectors/` can hide."""

import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

SIBLINGS = ("connectors", "reports")

_HOME = Path(__file__).resolve().parents[1]


def require_own_packages() -> None:
    """For the API, which must leave `sys.path` alone. The user's file is not run."""
    for name in SIBLINGS:
        if stranger := _strangers_file(find_spec(name)):
            raise ImportError(
                f"{stranger} hides usage-advisor's own `{name}` package. Rename it, "
                "run Python from another folder, or use the `advisor` command, which works anywhere.",
                name=name,
                path=str(stranger),
            )


def prefer_own_packages() -> None:
    """For the command, which needs nothing from the working folder, nor from one that hides our packages."""
    with suppress(FileNotFoundError):  # the working folder was deleted, and hides nothing
        places = [Path(entry).resolve() for entry in sys.path]
        ahead = places[: places.index(_HOME)] if _HOME in places else places  # no later one can hide ours
        unwanted = {Path.cwd(), *filter(_hides_ours, ahead)} - {_HOME}
        sys.path[:] = [entry for entry, place in zip(sys.path, places, strict=True) if place not in unwanted]


def _hides_ours(folder: Path) -> bool:
    return any(_strangers_file(PathFinder.find_spec(name, [str(folder)])) for name in SIBLINGS)


def _strangers_file(spec: ModuleSpec | None) -> Path | None:
    """A mere folder of the same name has no origin, and hides nothing."""
    if not spec or not spec.origin:
        return None
    file = Path(spec.origin).resolve()
    return None if file == (_HOME / spec.name / "__init__.py").resolve() else file
