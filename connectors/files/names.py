"""A table that gives names to BI tools' numeric ids."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from connectors.duck import connect
from connectors.errors import InputError
from connectors.files.export import open_export, reading

_REQUIRED = ("tool", "id", "name")
_KINDS = ("person", "dashboard")


def read_names(path: Path, tools: Collection[str]) -> dict[tuple[str, str, str], str]:
    """By tool, "person" or "dashboard", and id. A row without a kind names both."""
    with ExitStack() as cleanup, connect() as db, reading(path):
        export = open_export(db, path, (*_REQUIRED, "kind"), cleanup)
        for column in _REQUIRED:
            export.require(column, remedy="It needs the columns tool, id and name, and may have kind.")
        rows = db.execute(
            f"select trim(columns(*)::varchar) from (select tool, id, name, kind from {export.rows})"
        ).fetchall()
    spellings = {tool.lower(): tool for tool in tools}
    names = {}
    for tool, id, name, kind in rows:
        if id and name:
            tool = spellings[_one_of(spellings, tool, "tool", path)]
            for each in [_one_of(_KINDS, kind, "kind", path)] if kind else _KINDS:
                names[tool, each, id.removesuffix(".0")] = name  # as pandas writes ids with a gap
    return names


def _one_of(known: Collection[str], value: str | None, column: str, path: Path) -> str:
    """A misspelt row would name nothing, and say nothing."""
    if not value or value.lower() not in known:
        raise InputError(f"{path} has the {column} `{value or ''}`. Use one of: {', '.join(sorted(known))}.")
    return value.lower()
