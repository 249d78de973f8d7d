"""One PostgreSQL database's catalog, and the files in which its server logs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from connectors.catalog import ObjectKind, Table
from connectors.errors import InputError
from connectors.log import Log
from connectors.logs import read_logs
from connectors.names import routine_name
from connectors.notices import Notice
from connectors.platforms.log_source import Access
from connectors.platforms.postgres import sql
from connectors.platforms.postgres.log import NoStatementsError
from connectors.platforms.postgres.logging_settings import flaws
from connectors.platforms.postgres.session import Session
from connectors.platforms.tables import assemble, name_of

_NAME_THE_LOG = "Set `log` under [postgres] in advisor.toml to the folder of the server's log files."


class Database:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.notices: list[Notice] = []

    def catalog(self, described: Collection[str]) -> list[Table]:
        select = self._session.select
        tables = select(sql.TABLES)
        definitions = {name_of(row): row["definition"] for row in tables if row["definition"]}
        readers = {name_of(row): row["reader"] for row in select(sql.READERS)}
        return [*assemble(tables, select(sql.COLUMNS), definitions, readers), *self._routines()]

    def check(self) -> Iterator[Access]:
        self._session.select(f"{sql.COLUMNS} limit 1")
        yield Access("pg_catalog", required=True, problem=None)

    def _routines(self) -> Iterator[Table]:
        """A call does not show which overload it means, so they are one routine."""
        overloads = defaultdict(list)
        for row in self._session.select(sql.ROUTINES):
            if row["definition"]:  # null if it was dropped meanwhile
                overloads[routine_name(name_of(row))].append(row["definition"].strip().removesuffix(";"))
        for name, definitions in overloads.items():
            yield Table(name, {}, ObjectKind.ROUTINE, definition=";\n".join(definitions))


class LogFiles:
    def __init__(self, folder: Path, paths: Sequence[str], tag_pattern: str, session: Session) -> None:
        self._paths = [folder / Path(path).expanduser() for path in paths]
        self._tag_pattern, self._session = tag_pattern, session
        self.source = ", ".join(paths)
        self.notices: list[Notice] = []

    def log(self) -> Log:
        return Log(self._batches(), "postgres")

    def check(self) -> Iterator[Access]:
        for flaw in flaws(self._session):
            yield Access("Logging", required=flaw.loses_reads, problem=flaw.text)
        if not self._paths:
            yield Access("The server's log", required=False, problem=_NAME_THE_LOG)
            return
        try:
            next(iter(self._read().batches), None)
            yield Access("The server's log", required=True, problem=None, place=self.source)
        except InputError as error:
            is_required = not isinstance(error, NoStatementsError)
            yield Access("The server's log", is_required, str(error), place=self.source)

    def _read(self) -> Log:
        return read_logs(self._paths, self._tag_pattern)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        found = flaws(self._session)
        self.notices += [Notice("logging", flaw.text) for flaw in found]
        if not self._paths:
            self.notices.append(Notice("no-log", "Only the catalog was synced. " + _NAME_THE_LOG))
            return
        # Nothing says since when the settings are so. They are taken to hold for all that is new.
        loses_reads = any(flaw.loses_reads for flaw in found)
        try:
            for batch in self._read().batches:
                yield _as_sampled(batch) if loses_reads else batch
        except NoStatementsError as error:
            self.notices.append(Notice("no-statements", str(error)))


def _as_sampled(batch: pa.RecordBatch) -> pa.RecordBatch:
    place = batch.schema.get_field_index("is_sampled")
    return batch.set_column(place, "is_sampled", pa.repeat(True, batch.num_rows))
