"""`advisor sync`: bringing the store up to date, one committed chunk of days at a time."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from pathlib import Path

from connectors.dbt.artifacts import find_manifest
from connectors.dbt.cloud import fetch_artifacts
from connectors.platforms.log_source import LogSource, Notice
from connectors.project import Project
from reports.formatting import count
from usage_advisor.analysis.models import make_models
from usage_advisor.config import Config
from usage_advisor.history.store import Store, writing
from usage_advisor.inputs import Inputs
from usage_advisor.sync.connect import Connection, NoWarehouseError, connected

Say = Callable[[str], None]

_UNFINISHED = Notice(
    "unfinished", "The last sync did not finish, so some reads may be missing. Run `advisor sync` again."
)


def sync(
    inputs: Inputs, say: Say = lambda text: None, *, days: int | None = None, again: bool = False
) -> None:
    """Pull the last `days`, or all that the warehouse keeps. Call it before `inputs.project` is read."""
    uses_cloud = inputs.config.dbt_cloud.job_id and not inputs.options.dbt
    if uses_cloud:
        with writing(inputs.store_path):  # for its lock, and its folder that git ignores
            warnings = fetch_from_cloud(inputs.config, inputs.cloud_folder)
        say("\n".join([f"Fetched dbt Cloud's artifacts into {inputs.cloud_folder}.", *warnings]))
    # The log can be pulled before the project has ever been compiled.
    is_compiled = inputs.options.dbt or (inputs.manifest_path and find_manifest(inputs.manifest_path))
    project = inputs.project if is_compiled else Project()
    built = {model.table for model in make_models(project, inputs.config) if model.table and model.has_sql}
    try:
        with connected(inputs, project) as connection, writing(inputs.store_path) as store:
            _pull(connection, store, built, days, again, say)
    except NoWarehouseError as error:
        if not uses_cloud:
            raise
        say(str(error))


def fetch_from_cloud(config: Config, folder: Path) -> list[str]:
    cloud = config.dbt_cloud
    return fetch_artifacts(cloud.url, cloud.account_id or 0, cloud.job_id or 0, folder)


def _pull(
    connection: Connection, store: Store, built: Collection[str], days: int | None, again: bool, say: Say
) -> None:
    now, warehouses = datetime.now(UTC), connection.warehouses
    lost = [notice for notice in store.catalog()[1] if notice.lasts]

    def notices() -> list[Notice]:
        unseen = [notice for warehouse in warehouses for notice in warehouse.notices]
        codes = {notice.code for notice in unseen}
        earlier = [notice for notice in lost if notice.code not in codes]
        blind_spots = [Notice("blind-spot", text) for text in connection.blind_spots]
        return list(dict.fromkeys([*unseen, *earlier, *blind_spots]))

    # The catalog comes first: a log without the views and shares beside it would make cuts look safe.
    tables = {table.name: table for warehouse in warehouses for table in warehouse.catalog(built)}
    if any(warehouse.notices for warehouse in warehouses):  # what could not be asked is not therefore gone
        for name, known in store.catalog()[0].items():
            if known.hidden_reader and name in tables and not tables[name].hidden_reader:
                tables[name] = replace(tables[name], hidden_reader=known.hidden_reader)
    store.save_catalog(tables, [*notices(), _UNFINISHED])
    say(f"Read the catalog: {count(len(tables), 'table')}.")

    chunks = []
    for warehouse in warehouses:
        wanted = {now.date() - timedelta(back) for back in range(warehouse.kept_days)[:days]}
        wanted -= set() if again else store.synced_days(warehouse.source)
        chunks += [
            (*chunk, warehouse) for chunk in _chunks(wanted, warehouse, now, connection.days_per_chunk)
        ]
    # Across projects too the newest come first, so that none runs ahead of one that fails.
    for period, is_partial, warehouse in sorted(chunks, key=lambda chunk: chunk[0][0], reverse=True):
        first, last = period[-1], period[0]
        pulled = store.replace_days(
            warehouse.source, period, warehouse.log(first, last), is_partial=is_partial
        )
        say(f"Stored {warehouse.source}, {first} to {last}: {count(pulled, 'query', 'queries')}.")
    if again and days is None:
        lost.clear()
    for warehouse in warehouses:
        if not store.has_queries_of(warehouse.source):
            warehouse.notices.append(
                Notice("no-queries", f"{warehouse.source} has no queries. Is it the right account or region?")
            )
    store.save_catalog(tables, notices())
    for notice in notices():
        say(f"Note: {notice.text}")


def _chunks(
    days: set[date], warehouse: LogSource, now: datetime, size: int
) -> Iterator[tuple[list[date], bool]]:
    """Runs of consecutive days, newest first, and whether rows of theirs may still arrive."""
    first_unsettled = (now - warehouse.lag).date()
    numbered = enumerate(sorted(days, reverse=True))
    for (_, is_partial), run in groupby(
        numbered, lambda n: (n[1] + timedelta(n[0]), n[1] >= first_unsettled)
    ):
        period = [day for _, day in run]
        for start in range(0, len(period), size):
            yield period[start : start + size], is_partial
