"""Exported query logs: Snowflake's QUERY_HISTORY, BigQuery's JOBS, or the plain layout."""

import glob
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from connectors.duck import connect
from connectors.errors import InputError
from connectors.files import layouts, scripts
from connectors.files.export import Export, literal, open_export, reading
from connectors.files.times import bad_time, time_formats
from connectors.log import LOG_SCHEMA, Log

_BATCH_ROWS = 16_384
_SETTINGS = """
    -- The first reorders rows by making a join of an IN list; the second runs fallbacks on every row.
    set disabled_optimizers = 'in_clause,common_subexpressions';
    set enable_external_file_cache = false;  -- or memory would grow with the file
    set streaming_buffer_size = '128MB';  -- room for a second thread to work ahead
"""
# What a folder may hold beside its logs. Anything else must be one, so that none is passed over.
_NO_LOG = re.compile(
    r"(^|/)(\.|~\$|__MACOSX/|_SUCCESS$|README|Thumbs\.db$|desktop\.ini$)|\.(md|sql|manifest)$"
)


def read_logs(paths: Sequence[str | Path], tag_pattern: str, *, text_only: bool = False) -> Log:
    """Stream files, folders and globs in order. With `text_only`, a file needs no time or user."""
    with ExitStack() as cleanup:
        spill = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="advisor-"))
        db = cleanup.enter_context(connect())
        db.execute(f"{_SETTINGS} set temp_directory = {literal(spill)}")
        for macros in "values.sql", "nested.sql":
            db.execute(files("connectors.files").joinpath(macros).read_text("utf-8"))
        exports = [
            layouts.without_namesakes(open_export(db, path, layouts.COLUMNS, cleanup))
            for path in _find(paths)
        ]
        needed = (layouts.TEXT, layouts.TIME, layouts.USER)
        for export in exports:
            for names in needed[:1] if text_only else needed:
                export.require(*names, remedy="Export the log again with it, under a header row.")
        dialect = _dialect(exports)
        return Log(_batches(db, exports, tag_pattern, text_only, cleanup.pop_all()), dialect)


def _find(paths: Sequence[str | Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for given in paths:
        path = Path(given).expanduser()
        matches = [path] if path.exists() else map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
        inside = [file for match in matches for file in (_files_in(match) if match.is_dir() else [match])]
        if not inside:
            raise InputError(f"There is no log file at {given}. Check the path.")
        for file in inside:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _files_in(folder: Path) -> list[Path]:
    inside = sorted(file for file in folder.rglob("*") if not file.is_dir())
    return [file for file in inside if not _NO_LOG.search(file.relative_to(folder).as_posix())]


def _dialect(exports: list[Export]) -> str | None:
    found = {name: export.path for export in exports if (name := layouts.dialect_of(export))}
    if len(found) > 1:
        raise InputError(
            f"{found['snowflake']} is from Snowflake and {found['bigquery']} is from BigQuery. "
            "Analyse one warehouse at a time."
        )
    return next(iter(found), None)


def _batches(
    db: DuckDBPyConnection, exports: list[Export], tag_pattern: str, text_only: bool, cleanup: ExitStack
) -> Iterator[pa.RecordBatch]:
    with cleanup:
        has_queries = False
        scripts.index_jobs(db, exports, tag_pattern)
        for number, export in enumerate(exports):
            rows = scripts.with_kin(db, number, export)
            for batch in _read(db, export, rows, tag_pattern, text_only):
                has_queries = has_queries or _says_anything(batch)
                yield batch
        if not has_queries:
            raise InputError(
                f"{exports[0].path} holds no queries. Export a period that has some, with their text."
            )


def _says_anything(batch: pa.RecordBatch) -> bool:
    return bool(pc.max(batch["query_text"]).as_py() or batch["access_history"].drop_null())


def _read(
    db: DuckDBPyConnection, export: Export, rows: str, tag_pattern: str, text_only: bool
) -> Iterator[pa.RecordBatch]:
    time = "creation_time" if "creation_time" in export.columns else "start_time"
    done = 0
    with reading(export.path):
        sql = layouts.log_sql(rows, tag_pattern, time, time_formats(db, export, time))
        for batch in db.sql(sql).to_arrow_reader(_BATCH_ROWS):
            if batch["start_time"].null_count and not text_only:
                row = batch["start_time"].is_null().index(True).as_py()
                raise bad_time(export, time, done + row + 1, batch["written_time"][row].as_py())
            done += len(batch)
            yield batch.select(LOG_SCHEMA.names).cast(LOG_SCHEMA)
