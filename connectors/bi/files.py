"""A BI project's files."""

from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from connectors.bi.record import Place, Unreadable
from connectors.folders import files_under

MAX_FILE_MB = 20


def paths_under(folder: Path, start: Path, *patterns: str) -> Iterator[str]:
    """As `Place.path`s, from the `folder` of advisor.toml. Hidden folders are left out."""
    root = folder / start.expanduser()
    for path in files_under(root):
        inner = path.relative_to(root)
        if any(map(inner.match, patterns)) and not any(part.startswith(".") for part in inner.parts):
            yield (start.expanduser() / inner).as_posix()


def read_text(folder: Path, path: str) -> str | Unreadable:
    """With its line ends as they are, and no byte order mark."""
    try:
        if (folder / path).stat().st_size > MAX_FILE_MB << 20:
            return Unreadable(place=Place(path), problem=f"it is over {MAX_FILE_MB} MB")
        content = (folder / path).read_bytes()
        return content.decode("utf-8-sig")
    except OSError as error:
        return Unreadable(place=Place(path), problem=str(error.strerror).lower())
    except UnicodeDecodeError:
        match = charset_normalizer.from_bytes(content, cp_isolation=["utf_16", "cp1252"], threshold=1).best()
        return str(match) if match else Unreadable(place=Place(path), problem="it is not text")
