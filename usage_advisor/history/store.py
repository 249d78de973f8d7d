"""The store: one DuckDB file with the folded history. `--log` goes through a temporary one."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TypeVar

import duckdb
import msgspec
from sqlglot.dialects.dialect import Dialect

from connectors.atomic_write import own_folder
from connectors.catalog import Table
from connectors.credentials import without_credentials
from connectors.duck import connect, literal
from connectors.errors import InputError
from connectors.log import Log
from connectors.notices import Notice
from usage_advisor.history import migration
from usage_advisor.history.folding import chunks, fold, script

FORMAT = 2

Document = TypeVar("Document")

_RUN_COLUMNS = (
    "day, shape, sender, succeeded, is_sampled, queries, seconds, cost, cost_unit, cost_is_estimate"
)
# An import of a synced day counts for nothing, but may have seen a reader that the sync cannot.
_UNCOUNTED = "queries = 0, seconds = 0, cost = 0"
# Reads that are no queries are logged apart from those, so neither kind stands in for the other.
_PART_OF_DAY = "(day, shape in (select shape from samples where job_type in ('read', 'trace')))"
_MEMORY_LIMIT = "1GB"  # past it, DuckDB spills to disk


class Store:
    def __init__(self, db: duckdb.DuckDBPyConnection, path: Path | None):
        self.db = db
        self._path = path

    @property
    def dialect(self) -> str | None:
        """Of its first log."""
        return _setting(self.db, "dialect")

    def add(self, log: Log, on_rows: Callable[[int], None] = lambda rows: None) -> int:
        """Import files, all or nothing. Returns how many queries were new."""
        with self._transaction():
            before = self._queries("runs")
            self._stage(log, on_rows)
            self.db.execute(
                script("repeats.sql").format(
                    uncounted=_UNCOUNTED, run_columns=_RUN_COLUMNS, part_of_day=_PART_OF_DAY
                )
            )
            return max(0, self._queries("runs") - before)

    def replace_days(self, source: str, days: Sequence[date], log: Log, *, is_partial: bool = False) -> int:
        """Put a warehouse's record of whole UTC days in place of its earlier one, and of imports.

        Days that are `is_partial` are to be pulled again: rows may still be on their way.
        """
        execute = self.db.execute
        with self._transaction():
            self._stage(log, lambda rows: None)
            execute(
                "create or replace temporary table asked as select unnest(?::date[]) as day", [list(days)]
            )
            execute("delete from staged where day not in (from asked)")
            # A day that the warehouse has already forgotten leaves what we have alone.
            execute("delete from runs where day in (select day from staged) and source = ?", [source])
            execute(
                f"update runs set {_UNCOUNTED} "
                f"where source is null and {_PART_OF_DAY} in (select {_PART_OF_DAY} from staged)"
            )
            columns = f"{_RUN_COLUMNS}, if(queries = 1, start_time, null) as start_time"
            execute(f"insert into runs by name select {columns}, ? as source from staged", [source])
            execute("delete from synced_days where day in (from asked) and source = ?", [source])
            execute("insert into synced_days select ?, day, ? from asked", [source, is_partial])
            return self._queries("staged")

    def synced_days(self, source: str) -> set[date]:
        """The days that need not be pulled again."""
        found = self.db.execute("select day from synced_days where source = ? and not is_partial", [source])
        return {day for (day,) in found.fetchall()}

    def has_queries(self) -> bool:
        return bool(self.db.execute("from runs limit 1").fetchall())

    def has_queries_of(self, source: str) -> bool:
        return bool(self.db.execute("from runs where source = ? limit 1", [source]).fetchall())

    def save_catalog(self, tables: Mapping[str, Table], notices: Sequence[Notice] = ()) -> None:
        dialect = self.dialect
        masked = {
            name: replace(table, definition=without_credentials(table.definition, dialect))
            for name, table in tables.items()
            if table.definition
        }
        self.save_documents(catalog={**tables, **masked}, notices=notices)

    def catalog(self) -> tuple[dict[str, Table], list[Notice]]:
        """The live catalog of the last sync, and what that sync could not see."""
        return self.document("catalog", dict[str, Table]) or {}, self.notices()

    def notices(self) -> list[Notice]:
        return self.document("notices", list[Notice]) or []

    def save_documents(self, **documents: object) -> None:
        """Keep records as JSON, by name: whatever is to be stored that is not a query."""
        with self._transaction():
            for name, document in documents.items():
                self._set(name, msgspec.json.encode(document).decode())

    def document(self, name: str, kind: type[Document]) -> Document | None:
        text = _setting(self.db, name)
        return None if text is None else msgspec.json.decode(text, type=kind)

    def take_over(self, old_store: Path) -> None:
        """Fill this empty store from one of format 1, which stays locked for as long as this is open."""
        self.db.execute(f"attach {literal(str(old_store))} as old; checkpoint old")
        settings = dict(self.db.execute("from old.settings").fetchall())
        if settings["format"] != "1":
            raise FileExistsError  # a rival has just done it
        if dialect := settings.get("dialect"):
            self._set("dialect", dialect)
            migration.copy_history(self.db, dialect)
        if catalog := settings.get("catalog"):
            self.save_catalog(*migration.old_catalog(catalog))
        self.db.execute("checkpoint")

    def check_readable_as(self, dialect: str) -> None:
        """Texts that differ only in their strings have one shape, so those must not turn out to be names."""
        strings = Dialect.get_or_raise(self.dialect).tokenizer_class.QUOTES
        if any(quote in strings for quote in Dialect.get_or_raise(dialect).tokenizer_class.IDENTIFIERS):
            raise InputError(
                f"The store holds {self.dialect} queries, which cannot be read as {dialect}. "
                f"Pass --dialect {self.dialect}, or import the log into another --store."
            )

    def _stage(self, log: Log, on_rows: Callable[[int], None]) -> None:
        """Fold the log into the temporary table `staged`."""
        dialect = self.adopt(log.dialect)
        into = "create or replace temporary table staged as"
        for chunk in chunks(log.batches):
            fold(self.db, chunk, dialect)
            self.db.execute(f"{into} select * exclude (number, text_hash) from folded")
            into = "insert into staged"
            on_rows(chunk.num_rows)

    def adopt(self, given: str | None) -> str:
        """A store has one dialect, since that decides which texts have one shape."""
        dialect = self.dialect or given
        if not dialect:
            raise InputError("The log's dialect is not known. Pass --dialect.")
        if given and given != dialect:
            raise InputError(
                f"The store holds {dialect} queries, and this log {given} ones. "
                f"Use another --store or, if both are from one warehouse, pass --dialect {dialect}."
            )
        self._set("dialect", dialect)
        return dialect

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        if self._path:  # DuckDB would let anyone read its write-ahead log, which holds queries too
            Path(f"{self._path}.wal").touch(mode=0o600)
        self.db.begin()
        try:
            yield
        except BaseException:
            self.db.rollback()
            raise
        self.db.commit()

    def _queries(self, table: str) -> int:
        [(total,)] = self.db.execute(f"select coalesce(sum(queries), 0) from {table}").fetchall()
        return int(total)

    def _set(self, name: str, value: str) -> None:
        if _setting(self.db, name) != value:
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
    with _explained(Path(tempfile.gettempdir())), _connected(":memory:") as db:
        _lay_out(db)
        yield Store(db, None)


def _create(path: Path) -> None:
    if not path.parent.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(path.parent.iterdir()) or path.parent.name == ".advisor":
        own_folder(path.parent)
    with _draft_beside(path) as draft:
        if not path.exists():
            os.link(draft, path)  # unlike a rename, it lets a rival's store win


def _migrate(path: Path) -> None:
    """Into a new file, so that it happens whole or not at all, and no byte of the old one stays."""
    target = path.resolve()
    with _draft_beside(target) as draft, _connected(str(draft)) as db:
        Store(db, None).take_over(target)
        path.with_suffix(".cache").unlink(missing_ok=True)
        draft.replace(target)


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    """An empty store, built aside so that a kill leaves no half-made one."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as folder:
        draft = Path(folder, "draft.duckdb")
        with connect(str(draft)) as db:
            _lay_out(db)
        draft.chmod(0o600)
        yield draft


def _lay_out(db: duckdb.DuckDBPyConnection) -> None:
    db.execute(f"{script('schema.sql')} insert into settings values ('format', '{FORMAT}')")


@contextmanager
def _opened(path: Path, *, read_only: bool) -> Iterator[Store]:
    with path.open("rb") as file:  # DuckDB would open a CSV or Parquet file too
        if b"DUCK" not in file.read(12):
            raise _no_store(path)
    with _connected(str(path), read_only=read_only) as db:
        if _format(db, path) == FORMAT:
            yield Store(db, path.resolve())
            return
    _migrate(path)
    with _opened(path, read_only=read_only) as store:
        yield store


@contextmanager
def _connected(path: str, *, read_only: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    with tempfile.TemporaryDirectory(prefix="advisor-") as spill, connect(path, read_only=read_only) as db:
        db.execute(f"""
            set temp_directory = {literal(spill)};
            set memory_limit = '{_MEMORY_LIMIT}';
            set preserve_insertion_order = false;
            -- The same as md5_number_lower, in a quarter of the time.
            create temporary macro key_of(text) as (md5_number(text) >> 64)::ubigint""")
        yield db


def _format(db: duckdb.DuckDBPyConnection, path: Path) -> int:
    try:
        found = _setting(db, "format") or ""
    except (duckdb.CatalogException, duckdb.BinderException):
        found = ""
    if not found.isdecimal():
        raise _no_store(path)
    if int(found) > FORMAT:
        raise InputError(
            f"{path} has format {found}, and this version reads {FORMAT}. Upgrade usage-advisor."
        )
    return int(found)


def _no_store(path: Path) -> InputError:
    return InputError(f"{path} is not a store of usage-advisor. Pass another --store.")


def _setting(db: duckdb.DuckDBPyConnection, name: str) -> str | None:
    [(value,)] = db.execute(f"select any_value(value) from settings where name = {literal(name)}").fetchall()
    return None if value is None else str(value)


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
        PermissionError,
    ) as error:
        if isinstance(error, FileExistsError) or "lock" in str(error).lower().split():
            raise InputError(f"Another advisor is using {path}. Try again when it has finished.") from None
        raise InputError(
            f"The store {path} cannot be used: {error}. What it held is unchanged. "
            "Check that the file is a store, and that its disk is writable and has room."
        ) from None
