"""A table that gives names to BI tools' numeric ids."""

from contextlib import ExitStack
from pathlib import Path

from connectors.duck import connect
from connectors.files.export import open_export, reading

_REQUIRED = ("tool", "id", "name")
_KINDS = ("person", "dashboard")


def read_names(path: Path) -> dict[tuple[str, str, str], str]:
    """By tool, "person" or "dashboard", and id. A row without a kind names both."""
    with ExitStack() as cleanup, connect() as db, reading(path):
        export = open_export(db, path, (*_REQUIRED, "kind"), cleanup)
        for column in _REQUIRED:
            export.require(column, remedy="It needs the columns tool, id and name, and may have kind.")
        rows = db.execute(
            f"select trim(columns(*)::varchar) from (select tool, id, name, kind from {export.rows})"
        ).fetchall()
    return {
        (tool.lower(), kind, id.removesuffix(".0")): name  # as pandas writes a column of ids with a gap
        for tool, id, name, given in rows
        if tool and id and name
        for kind in (_KINDS if not given else ["dashboard" if given.lower() == "dashboard" else "person"])
    }
