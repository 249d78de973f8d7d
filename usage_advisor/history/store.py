"""The store: one DuckDB file with the folded history. `--log` goes through a temporary one."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from importlib.resources import files
from pathlib import Path

import duckdb
import msgspec
import pyarrow as pa

from connectors.catalog import Table
from connectors.duck import connect
from connectors.errors import InputError
from connectors.log import LOG_SCHEMA, Log
from usage_advisor.atomic_write import own_folder
from usage_advisor.history.fingerprint import numbered, with_shapes

FORMAT = 1
SAMPLES_PER_SHAPE = 3

_CHUNK_BYTES = 64 << 20
# An import of a synced day counts for nothing, but may have seen a reader that the sync cannot.
_SUPERSEDED = "queries = 0, seconds = 0, credits = 0, estimated_credits = 0, bytes_billed = 0, slot_ms = 0"
_MEMORY_LIMIT = "1GB"  # past it, DuckDB spills to disk


class Store:
    def __init__(self, db: duckdb.DuckDBPyConnection):
        self.db = db
        db.execute(f"set memory_limit = '{_MEMORY_LIMIT}'; set preserve_insertion_order = false")

    @property
    def dialect(self) -> str | None:
        return self._setting("dialect")

    def add(self, log: Log, on_rows: Callable[[int], None] = lambda rows: None) -> int:
        """Import files, all or nothing. Returns how many queries were new."""
        with self._transaction():
            self._stage(log, on_rows)
            self.db.execute(
                f"""
                delete from staged where rowid not in (
                    select arg_max(staged.rowid, queries) from staged
                    anti join (
                        from runs
                        where day between (select min(day) from staged) and (select max(day) from staged)
                    ) using (day, query)
                    group by day, query
                );
                update staged set {_SUPERSEDED} where day in (select day from runs where source is not null);
                insert into runs from staged
                """
            )
            return self._count("select coalesce(sum(queries), 0) from staged", None)

    def replace_days(self, source: str, days: Sequence[date], log: Log, *, is_partial: bool = False) -> int:
        """Put a warehouse's record of whole UTC days in place of its earlier one, and of imports.

        Days that are `is_partial` are to be pulled again: rows may still be on their way.
        """
        with self._transaction():
            self._stage(log, lambda rows: None)
            given = {"source": source, "days": list(days)}
            in_days = "day in (select unnest($days::date[]))"
            # A day that the warehouse has already forgotten leaves what we have alone.
            sent = f"{in_days} and day in (select day from staged)"
            self.db.execute(f"delete from runs where {sent} and source = $source", given)
            self.db.execute(
                f"update runs set {_SUPERSEDED} where {sent} and source is null", {"days": list(days)}
            )
            self.db.execute(f"delete from synced_days where {in_days} and source = $source", given)
            self.db.execute(
                "insert into synced_days select $source, unnest($days::date[]), $is_partial",
                {**given, "is_partial": is_partial},
            )
            self.db.execute(
                f"insert into runs select * replace ($source as source) from staged where {in_days}", given
            )
            return self._count(
                f"select coalesce(sum(queries), 0) from staged where {in_days}", {"days": list(days)}
            )

    def synced_days(self, source: str) -> set[date]:
        """The days that need not be pulled again."""
        found = self.db.execute("select day from synced_days where source = ? and not is_partial", [source])
        return {day for (day,) in found.fetchall()}

    def save_catalog(self, tables: Mapping[str, Table], warnings: Sequence[str] = ()) -> None:
        self._set("catalog", msgspec.json.encode((tables, warnings)).decode())

    def catalog(self) -> tuple[dict[str, Table], list[str]]:
        """The live catalog of the last sync, and what that sync could not see."""
        return msgspec.json.decode(
            self._setting("catalog") or "[{}, []]", type=tuple[dict[str, Table], list[str]]
        )

    def _stage(self, log: Log, on_rows: Callable[[int], None]) -> None:
        """Fold the log into the temporary table `staged`, and keep its new shapes and senders."""
        dialect = self.dialect or log.dialect or "snowflake"
        # One fold serves all dialects that quote alike, and BigQuery quotes like no other.
        if log.dialect and (log.dialect == "bigquery") != (dialect == "bigquery"):
            raise InputError(
                f"The store holds {dialect} queries, and this log {log.dialect} ones. Use another --store."
            )
        self._set("dialect", dialect)
        self.db.execute("create or replace temporary table staged as from runs limit 0")
        fold = script("fold.sql").format(shaped=with_shapes("chunk", dialect), samples=SAMPLES_PER_SHAPE)
        for piece in _chunks(log.batches):
            # DuckDB finds `chunk` among the locals. Registered, each would be kept until the commit.
            chunk = numbered(piece)
            self.db.execute(fold)
            on_rows(chunk.num_rows)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.db.begin()
        try:
            yield
        except BaseException:
            self.db.rollback()
            raise
        self.db.commit()

    def _row(self, sql: str, parameters: object = None) -> tuple[object, ...]:
        return self.db.execute(sql, parameters).fetchall()[0]

    def _count(self, sql: str, parameters: object) -> int:
        return int(str(self._row(sql, parameters)[0]))

    def _setting(self, name: str) -> str | None:
        (value,) = self._row(f"select any_value(value) from settings where name = '{name}'")
        return None if value is None else str(value)

    def _set(self, name: str, value: str) -> None:
        if self._setting(name) != value:
            self.db.execute("insert or replace into settings values (?, ?)", [name, value])


@contextmanager
def writing(path: Path) -> Iterator[Store]:
    """Open the store, or create it: for its owner alone, and out of git's sight."""
    with _explained(path):
        if not path.exists():
            _create(path)
        with _opened(path, read_only=False) as store:
            yield store


@contextmanager
def reading(path: Path) -> Iterator[Store]:
    if not path.is_file():
        raise InputError(
            f"There is no store at {path}. Run `advisor sync` or `advisor import FILE`, or pass --log."
        )
    with _explained(path), _opened(path, read_only=True) as store:
        yield store


@contextmanager
def temporary() -> Iterator[Store]:
    with tempfile.TemporaryDirectory(prefix="advisor-") as folder, _explained(Path(folder)), connect() as db:
        db.execute("set temp_directory = '{}'".format(folder.replace("'", "''")))
        db.execute(script("schema.sql").format(format=FORMAT))
        yield Store(db)


def _create(path: Path) -> None:
    if not path.parent.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(path.parent.iterdir()) or path.parent.name == ".advisor":
        own_folder(path.parent)
    # Built aside and linked into place, so that a kill leaves no half-made store and a rival's wins.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as folder:
        draft = Path(folder, path.name)
        with connect(str(draft)) as db:
            db.execute(script("schema.sql").format(format=FORMAT))
        draft.chmod(0o600)
        if not path.exists():
            os.link(draft, path)


@contextmanager
def _opened(path: Path, *, read_only: bool) -> Iterator[Store]:
    umask = os.umask(0o077)  # DuckDB's write-ahead log and spill files hold queries too
    try:
        with connect(str(path), read_only=read_only) as db:
            store = Store(db)
            try:
                found = store._setting("format")
            except (duckdb.CatalogException, duckdb.BinderException):
                found = None
            if found is None:
                raise InputError(f"{path} is not a store of usage-advisor. Pass another --store.")
            if found != str(FORMAT):
                raise InputError(
                    f"{path} has format {found}, and this version reads {FORMAT}. Upgrade usage-advisor."
                )
            yield store
    finally:
        os.umask(umask)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        duckdb.IOException,
        duckdb.TransactionException,
        duckdb.FatalException,
        duckdb.SerializationException,
        FileExistsError,
    ) as error:
        if isinstance(error, FileExistsError) or "lock" in str(error).lower().split():
            raise InputError(f"Another advisor is using {path}. Try again when it has finished.") from None
        raise InputError(
            f"The store {path} cannot be used: {error}. What it held is unchanged. "
            "Check that the file is a store, and that its disk is writable and has room."
        ) from None


def script(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Large enough to keep every core busy, small enough to bound memory."""
    pending: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        pending += [batch.slice(start, 2048) for start in range(0, batch.num_rows, 2048)]
        size += batch.nbytes
        if size >= _CHUNK_BYTES:
            yield pa.Table.from_batches(pending, LOG_SCHEMA)
            pending, size = [], 0
    if pending:
        yield pa.Table.from_batches(pending, LOG_SCHEMA)
