"""`advisor sync`: bringing the store up to date, one committed step at a time."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

import pyarrow.compute as pc

from connectors.catalog import ObjectKind, Table
from connectors.dbt.cloud import fetch_artifacts
from connectors.errors import InputError, ServiceError
from connectors.log import Log
from connectors.notices import Notice
from connectors.platforms.connecting import Connection
from connectors.platforms.faults import optional
from connectors.platforms.log_source import FileSource
from connectors.project import Project
from reports.formatting import count
from usage_advisor.analysis.models import make_models
from usage_advisor.config import Config
from usage_advisor.history.store import Store, writing
from usage_advisor.inputs import Inputs
from usage_advisor.sync import bi
from usage_advisor.sync.connect import NoWarehouseError, connected
from usage_advisor.sync.periods import Period, periods_to_pull

Say = Callable[[str], None]

_UNFINISHED = Notice(
    "unfinished",
    "The last sync did not finish, so some reads may be missing.",
    "Run `advisor sync` again.",
    hides_readers=True,
)


@dataclass(frozen=True)
class Synced:
    store: Path
    tables: int  # and views, in the catalog
    queries: int  # stored by this sync
    warnings: list[str]  # what it could not see


def sync(
    inputs: Inputs, say: Say = lambda text: None, *, days: int | None = None, again: bool = False
) -> Synced:
    """Pull the last `days`, or all that the warehouse keeps. Call it before `inputs.project` is read."""
    cloud_warnings = _refresh_artifacts(inputs, say) if uses_cloud(inputs) else []
    pulled = bi.pull(inputs, say)
    try:
        synced = _sync_warehouse(inputs, say, days, again, is_optional=uses_cloud(inputs) or pulled.tools > 0)
    except (InputError, ServiceError) as error:
        raise (pulled.beside(error) if pulled.tools else error) from None
    pulled.raise_failures()
    return replace(synced, warnings=[*cloud_warnings, *pulled.warnings, *synced.warnings])


def _sync_warehouse(inputs: Inputs, say: Say, days: int | None, again: bool, *, is_optional: bool) -> Synced:
    project = inputs.project if inputs.is_compiled else Project()
    built = {model.table for model in make_models(project, inputs.config) if model.table and model.has_sql}
    try:
        with connected(inputs, project) as connection, writing(inputs.store_path) as store:
            pull = _Pull(connection, store, say)
            # The catalog comes first: a log without the views and shares beside it would make cuts look safe.
            tables = pull.catalog(built)
            queries = pull.logs(days, again)
            notices = pull.finish()
    except NoWarehouseError as error:
        if not is_optional:
            raise
        say(str(error))
        return Synced(inputs.store_path, tables=0, queries=0, warnings=[str(error)])
    return Synced(inputs.store_path, tables, queries, [notice.text for notice in notices])


def uses_cloud(inputs: Inputs) -> bool:
    return bool(inputs.config.dbt_cloud.job_id and not inputs.options.dbt)


def fetch_from_cloud(config: Config, folder: Path) -> list[str]:
    cloud = config.dbt_cloud
    return fetch_artifacts(cloud.url, cloud.account_id or 0, cloud.job_id or 0, folder)


def _refresh_artifacts(inputs: Inputs, say: Say) -> list[str]:
    with writing(inputs.store_path):  # for its lock, and its folder that git ignores
        warnings = fetch_from_cloud(inputs.config, inputs.cloud_folder)
    say("\n".join([f"Fetched dbt Cloud's artifacts into {inputs.cloud_folder}.", *warnings]))
    return warnings


class _Pull:
    """The steps of one sync, in their order."""

    def __init__(self, connection: Connection, store: Store, say: Say) -> None:
        self._connection, self._store, self._say = connection, store, say
        store.adopt(connection.dialect)
        self._tables, earlier = store.catalog()
        self._lasting = [notice for notice in earlier if notice.lasts]
        self._unread: list[Notice] = []  # of logs that a sync can do without

    def catalog(self, built: Collection[str]) -> int:
        warehouses = self._connection.warehouses
        tables = {table.name: table for warehouse in warehouses for table in warehouse.catalog(built)}
        if any(warehouse.notices for warehouse in warehouses):
            tables = _with_unseen(tables, self._tables)
        self._tables = tables
        self._store.save_catalog(tables, [*self._notices(), _UNFINISHED])
        relations = sum(table.kind is not ObjectKind.ROUTINE for table in tables.values())
        self._say(f"Read the catalog: {count(relations, 'table')}.")
        return relations

    def logs(self, days: int | None, again: bool) -> int:
        connection = self._connection
        periods = periods_to_pull(
            connection.logs, self._store, days=days, again=again, longest=connection.days_per_chunk
        )
        queries = sum(map(self._try_to_replace, periods))
        if connection.files:
            queries += self._add(connection.files, days)
        if again and days is None:
            self._lasting = []
        return queries

    def finish(self) -> list[Notice]:
        notices = self._notices() + [
            Notice("no-queries", f"{log.source} has no queries. Is it the right account or region?")
            for log in self._connection.logs
            if not log.if_unread and not self._store.has_queries_of(log.source)
        ]
        self._store.save_catalog(self._tables, notices)
        for notice in notices:
            self._say(f"Note: {notice.text}")
        return notices

    def _try_to_replace(self, period: Period) -> int:
        """Days that could not be read are not marked as synced, so the next sync asks for them again."""
        loss = period.log.if_unread
        if not loss:
            return self._replace(period)
        if all(notice.code != loss.code for notice in self._unread):
            with optional(self._unread, loss):
                return self._replace(period)
        return 0

    def _replace(self, period: Period) -> int:
        source, log = period.log.source, period.log.log(period.first, period.last)
        queries = self._store.replace_days(source, period.days, log, is_partial=period.is_partial)
        if queries or not period.log.if_unread:
            self._say(
                f"Stored {source}, {period.first} to {period.last}: {count(queries, 'query', 'queries')}."
            )
        return queries

    def _add(self, files: FileSource, days: int | None) -> int:
        queries = self._store.add(_of_last(days, files.log()) if days else files.log())
        if files.source:
            self._say(f"Stored {files.source}: {count(queries, 'new query', 'new queries')}.")
        return queries

    def _notices(self) -> list[Notice]:
        connection = self._connection
        unseen = [notice for warehouse in connection.warehouses for notice in warehouse.notices]
        if connection.files:
            unseen += connection.files.notices
        codes = {notice.code for notice in unseen}
        earlier = [notice for notice in self._lasting if notice.code not in codes]
        return list(dict.fromkeys([*unseen, *earlier, *self._unread, *connection.flaws]))


def _with_unseen(tables: dict[str, Table], earlier: dict[str, Table]) -> dict[str, Table]:
    """The routines and hidden readers that could not be asked for may still be there."""
    merged = dict(tables)
    for name, known in earlier.items():
        if known.kind is ObjectKind.ROUTINE:
            merged.setdefault(name, known)
        elif name in tables and not tables[name].hidden_reader:
            merged[name] = replace(tables[name], hidden_reader=known.hidden_reader)
    return merged


def _of_last(days: int, log: Log) -> Log:
    today = datetime.combine(datetime.now(UTC).date(), time())
    since = today - timedelta(min(days - 1, (today - datetime.min).days))
    return replace(log, batches=(batch.filter(pc.field("start_time") >= since) for batch in log.batches))
