"""Exported query logs, in a platform's layout or the plain one."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib import resources
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from connectors.duck import connect, literal
from connectors.errors import InputError
from connectors.files import pieces, scripts
from connectors.files.export import open_export, reading
from connectors.files.finding import find_files
from connectors.files.layouts import LogFile, every_column, layouts, log_sql, recognised
from connectors.files.times import bad_time, time_formats
from connectors.log import Log, log_batch

_BATCH_ROWS = 16_384
_SETTINGS = """
    -- The first reorders rows by making a join of an IN list; the second runs fallbacks on every row.
    set disabled_optimizers = 'in_clause,common_subexpressions';
    set enable_external_file_cache = false;  -- or memory would grow with the file
    set read_ahead_depth = 0;
    set threads = 2;  -- each holds a whole row group, and folding is slower than two of them
    set streaming_buffer_size = '64MB';  -- room for a second thread to work ahead
"""


class NoQueriesError(InputError):
    """The files are logs, of a time when nothing ran."""


def read_logs(
    paths: Sequence[str | Path], tag_pattern: str, *, text_only: bool = False, dialect: str | None = None
) -> Log:
    """Stream files, folders and globs in order. With `text_only`, a file needs no time or user.

    `dialect` is the one that they will be read in, if that is known already.
    """
    with ExitStack() as cleanup:
        spill = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="advisor-"))
        db = cleanup.enter_context(connect())
        db.execute(f"{_SETTINGS} set temp_directory = {literal(spill)}")
        db.execute(resources.files("connectors.files").joinpath("values.sql").read_text("utf-8"))
        db.execute("".join(layout.macros for layout in layouts()))
        files = []
        for number, path in enumerate(find_files(paths)):
            export = open_export(db, path, every_column(), cleanup)
            files.append(recognised(number, export, dialect))
            files[-1].require_columns(text_only=text_only)
        implied = _dialect(files)
        return Log(_batches(db, files, tag_pattern, text_only, cleanup.pop_all()), implied)


def _dialect(files: list[LogFile]) -> str | None:
    origins = {
        file.platform.dialect: f"{file.export.path} is from {file.platform.title}"
        for file in files
        if file.platform
    }
    if len(origins) > 1:
        raise InputError(f"{' and '.join(origins.values())}. Analyse one warehouse at a time.")
    return next(iter(origins), None)


def _batches(
    db: DuckDBPyConnection, files: list[LogFile], tag_pattern: str, text_only: bool, cleanup: ExitStack
) -> Iterator[pa.RecordBatch]:
    with cleanup:
        has_queries = False
        scripts.index_jobs(db, files, tag_pattern)
        pieces.join_pieces(db, files)
        for file in files:
            for batch in _read(db, file, tag_pattern, text_only):
                has_queries = has_queries or _says_anything(batch)
                yield batch
        if not has_queries:
            raise NoQueriesError(
                f"{files[0].export.path} holds no queries. Export a period that has some, with their text."
            )


def _says_anything(batch: pa.RecordBatch) -> bool:
    return bool(pc.max(batch["query_text"]).as_py() or batch["access_history"].drop_null())


def _read(
    db: DuckDBPyConnection, file: LogFile, tag_pattern: str, text_only: bool
) -> Iterator[pa.RecordBatch]:
    export, time = file.export, file.time_column
    done = 0
    with reading(export.path):
        db.execute(f"create or replace macro as_moment(x) as as_time(x, {time_formats(db, export, time)})")
        sql = log_sql(file, pieces.with_joined_texts(file, scripts.with_kin(db, file)), tag_pattern)
        for batch in db.sql(sql).to_arrow_reader(_BATCH_ROWS):
            if batch["start_time"].null_count and not text_only:
                row = batch["start_time"].is_null().index(True).as_py()
                raise bad_time(export, time, done + row + 1, batch["written_time"][row].as_py())
            done += len(batch)
            yield log_batch(batch)
