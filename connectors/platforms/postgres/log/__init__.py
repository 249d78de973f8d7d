"""The server's own log files.

`formats` splits them into entries. DuckDB does the rest, in this order: entries.sql keeps what tells of a
statement, statements.sql counts each once, search_paths.sql follows sessions, and sampling.sql finds the
days on which statements were left out.
"""

import tempfile
from collections.abc import Iterator, Sequence
from datetime import timedelta
from importlib.resources import files
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from connectors.client_tags import client_tags_sql
from connectors.duck import connect, literal
from connectors.errors import InputError
from connectors.files.export import reading
from connectors.log import Log, log_batch
from connectors.platforms.log_source import TAG
from connectors.platforms.postgres.log.formats import FORMATS, format_of, pieces
from connectors.platforms.postgres.log.time_zones import offset_of

OWN_COMMENT = f"/* {TAG} */"  # starts each of our statements: a stderr log does not name the application
PREFIX = "%m:%r:%u@%d:[%p]:"

_BATCH_ROWS = 16_384
_MEMORY_LIMIT = "600MB"  # past it, DuckDB spills to disk


class NoStatementsError(InputError):
    """The files are a server's log, but nothing ran, or nothing that ran was logged."""


def recognises(path: Path) -> bool:
    with reading(path):
        return path.is_file() and format_of(path) is not None


def read(paths: Sequence[Path], tag_pattern: str) -> Log:
    """All files together, since a session may span several."""
    return Log(_batches(paths, tag_pattern), "postgres")


def _batches(paths: Sequence[Path], tag_pattern: str) -> Iterator[pa.RecordBatch]:
    with tempfile.TemporaryDirectory(prefix="advisor-") as spill, connect() as db:
        db.execute(f"set memory_limit = '{_MEMORY_LIMIT}'; set temp_directory = {literal(spill)}")
        db.execute(_script("entries.sql"))
        for number, path in enumerate(paths):
            with reading(path):
                _add_entries(db, number, path)
        _add_zones(db, paths)
        with reading(paths[0]):
            db.execute(_script("statements.sql"))
            _require_statements(db, paths)
            db.execute(_script("search_paths.sql") + _script("sampling.sql"))
            tags = client_tags_sql("text", ["'application_name=' || application_name"], tag_pattern)
            rows = _script("rows.sql").format(client_tags=tags, own_comment=literal(OWN_COMMENT))
            yield from map(log_batch, db.sql(rows).to_arrow_reader(_BATCH_ROWS))


def _add_entries(db: DuckDBPyConnection, number: int, path: Path) -> None:
    if not (log_format := format_of(path)):
        return
    for piece in pieces(path, log_format):
        db.register("piece", piece).execute(f"""
            insert into entries by name
            with fields as ({log_format.entries_sql})
            select {number} as file, {FORMATS.index(log_format)} as format, * from entries_of('fields')""")


def _add_zones(db: DuckDBPyConnection, paths: Sequence[Path]) -> None:
    db.execute("create table zones (zone varchar, seconds_ahead double)")
    found = db.execute("""
        select zone, mode(seen_offset), min(file), count_if(written_time is null or pid is null)
        from entries where zone is not null or kind in ('announced', 'timed') group by zone order by zone""")
    for zone, seen, file, incomplete in found.fetchall():
        if incomplete:
            raise _poor_prefix(paths[file])
        offset = offset_of(zone, None if seen is None else timedelta(seconds=seen))
        if offset is None:
            raise InputError(
                f"The times in {paths[file]} are in `{zone}`, which does not tell their offset from UTC. "
                f"Set log_timezone = 'UTC' on the server. In these files, replace `{zone}` after each time "
                "with the offset, such as `+0530` or `-06`."
            )
        db.execute("insert into zones values (?, ?)", [zone, offset.total_seconds()])


def _require_statements(db: DuckDBPyConnection, paths: Sequence[Path]) -> None:
    nameless = "select file from timeline where kind in ('announced', 'timed') and user_name is null limit 1"
    for (file,) in db.execute(nameless).fetchall():
        raise _poor_prefix(paths[file])
    if not db.execute("from statements limit 1").fetchall():
        place = paths[0] if len(paths) == 1 else f"{paths[0]} and the files with it"
        raise NoStatementsError(
            f"Found no statements in {place}. Set log_min_duration_statement = 0 on the server, and "
            "lc_messages to English or C."
        )


def _poor_prefix(path: Path) -> InputError:
    return InputError(
        f"The lines of {path} do not give each statement's time, process, user and database. On the "
        f"server, set log_destination = 'jsonlog' or 'csvlog', or log_line_prefix = '{PREFIX}'."
    )


def _script(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
