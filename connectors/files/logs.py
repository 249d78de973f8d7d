"""Exported query logs: Snowflake's QUERY_HISTORY, BigQuery's JOBS, or the plain layout."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa

from connectors.duck import connect
from connectors.errors import InputError
from connectors.files import layouts
from connectors.files.export import Export, open_export, reading
from connectors.log import LOG_SCHEMA, Log

_BATCH_ROWS = 16_384


def read_logs(paths: Sequence[str | Path], mark_pattern: str, *, text_only: bool = False) -> Log:
    """Stream files, folders and globs in order. With `text_only`, a file needs no time or user."""
    with ExitStack() as cleanup:
        db = cleanup.enter_context(connect())
        db.execute(files(__package__).joinpath("values.sql").read_text("utf-8"))
        exports = [open_export(db, path, layouts.COLUMNS, cleanup) for path in _find(paths)]
        for export in exports:
            for names in [layouts.TEXT] if text_only else [layouts.TEXT, layouts.TIME, layouts.USER]:
                export.require(*names, remedy="Export the log again with it, under a header row.")
        dialect = _dialect(exports)
        return Log(_batches(db, exports, mark_pattern, text_only, cleanup.pop_all()), dialect)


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
    return sorted(f for f in folder.rglob("*") if f.is_file() and not f.name.startswith((".", "_")))


def _dialect(exports: list[Export]) -> str | None:
    found = {name: e.path for e in exports if (name := layouts.dialect_of(e.columns))}
    if len(found) > 1:
        raise InputError(
            f"{found['snowflake']} is from Snowflake and {found['bigquery']} is from BigQuery. "
            "Analyse one warehouse at a time."
        )
    return next(iter(found), None)


def _batches(
    db: duckdb.DuckDBPyConnection,
    exports: list[Export],
    mark_pattern: str,
    text_only: bool,
    cleanup: ExitStack,
) -> Iterator[pa.RecordBatch]:
    with cleanup:
        db.execute("create table scripts (id varchar)")
        for export in exports:
            if "parent_job_id" in export.columns:
                with reading(export.path):
                    db.execute(
                        f"insert into scripts select distinct parent_job_id from {export.rows} where parent_job_id is not null"
                    )
        for export in exports:
            with reading(export.path):
                sql = layouts.select(export.rows, mark_pattern, text_only)
                for batch in db.execute(sql).to_arrow_reader(_BATCH_ROWS):
                    if faults := batch["fault"].drop_null():
                        raise InputError(f"Cannot read {export.path}: {faults[0]}")
                    yield batch.select(LOG_SCHEMA.names).cast(LOG_SCHEMA)
