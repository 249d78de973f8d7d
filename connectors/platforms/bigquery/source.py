"""BigQuery's log and catalog for one project in one region, from INFORMATION_SCHEMA."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from connectors.catalog import Table
from connectors.client_tags import TRAILING_COMMENTS, for_re2
from connectors.log import Log
from connectors.notices import Notice
from connectors.platforms.bigquery import sql
from connectors.platforms.bigquery.layout import BYTES_PER_TIB
from connectors.platforms.bigquery.session import Session
from connectors.platforms.faults import WarehouseError, optional, tried
from connectors.platforms.grouping import GroupedLog
from connectors.platforms.log_source import SAMPLE_DAYS, TAG, UNTIL_AGAIN, Access, Forecast, Patterns
from connectors.platforms.routines import routines
from connectors.platforms.tables import Row, assemble, name_of, rows

_REQUIRED = ("JOBS", "TABLES", "COLUMNS")
_SCANS = 2  # of each day's texts: to group them, and to fetch the samples
_NO_SOURCES = Notice(
    "no-job-sources",
    f"Some extract and copy jobs read tables unseen, {UNTIL_AGAIN} can look them up.",
    lasts=True,
)
_NO_ROUTINES = Notice("no-routines", "The SQL of functions and procedures is unknown.", hides_readers=True)
_NO_SIZES = Notice("no-sizes", "The sizes of tables are unknown.")
_NO_SHARES = Notice(
    "no-shares", "Subscribers may read tables unseen, through shared datasets.", hides_readers=True
)


class BigQuery:
    kept_days = 180
    lag = timedelta(days=1)  # a job is logged at once, but may run for a day before it has an outcome
    if_unread = None

    def __init__(
        self, session: Session, project: str, region: str, patterns: Patterns, grouped: GroupedLog
    ) -> None:
        self._select = partial(session.select, project, region)
        self._sources_of = partial(session.sources_of, project, region)
        self._patterns, self._grouped = patterns, grouped
        self._built: list[str] = []
        self.source = f"bigquery/{project}/{region}"
        self.notices: list[Notice] = []

    def log(self, first: date, last: date) -> Log:
        parameters = self._parameters(first, last + timedelta(days=1))
        days = (last - first).days + 3  # with one on each side
        select = partial(self._select, true_bytes=lambda: self._volume["job_bytes"] / SAMPLE_DAYS * days)
        for ids in self._grouped.start(select(sql.GROUPS, parameters)):
            for samples in select(sql.TEXTS, {**parameters, "ids": ids}):
                self._grouped.add_texts([samples.select(["sample_id", "query_text"])])
                self._grouped.add_access_history(
                    [_one_row_a_table(samples["text_key"], samples["table_names"])]
                )
                with optional(self.notices, _NO_SOURCES):
                    self._grouped.add_access_history(self._unlisted_reads(samples))
        return Log(self._grouped.batches(), "bigquery")

    def catalog(self, described: Collection[str]) -> list[Table]:
        self._built = sorted(described)
        tables = {name_of(row): row for row in rows(self._select(sql.TABLES))}
        with optional(self.notices, _NO_SIZES):
            for row in rows(self._select(sql.SIZES)):
                if table := tables.get(name_of(row)):
                    table["size_bytes"] = row["total_logical_bytes"]
        shared = set()
        with optional(self.notices, _NO_SHARES):
            shared = {row["schema_name"] for row in rows(self._select(sql.SHARES))}
        found = []
        with optional(self.notices, _NO_ROUTINES):
            found = routines(rows(self._select(sql.ROUTINES)))
        return found + assemble(
            tables.values(),
            rows(self._select(sql.COLUMNS)),
            {name: row["ddl"] for name, row in tables.items() if row["ddl"]},
            {
                name: f"shared dataset {row['table_schema']}"
                for name, row in tables.items()
                if row["table_schema"] in shared
            },
        )

    def check(self) -> Iterator[Access]:
        nothing = {**self._parameters(date(2000, 1, 1), date(2000, 1, 1)), "ids": [""]}
        for view, statements in sql.BY_VIEW.items():
            parameters = nothing if view == "JOBS" else {}
            attempts = [
                partial(self._select, f"{statement}\nlimit 1", parameters) for statement in statements
            ]
            yield tried(
                f"INFORMATION_SCHEMA.{view}", *attempts, required=view in _REQUIRED, place=self.source
            )

    def forecast(self) -> Forecast:
        share = self.kept_days / SAMPLE_DAYS
        scanned = int(self._volume["job_bytes"] * share * _SCANS)
        return Forecast(int(self._volume["queries"] * share), scanned, scanned / BYTES_PER_TIB, "tib_billed")

    @cached_property
    def _volume(self) -> Row:
        """Of the last `SAMPLE_DAYS`. Nothing cheaper tells what this itself will cost."""
        since = _midnight(datetime.now(UTC).date() - timedelta(SAMPLE_DAYS - 1))
        [volume] = rows(self._select(sql.VOLUME, {"since": since, "tag": TAG}, true_bytes=lambda: 0))
        return volume

    def _parameters(self, since: date, until: date) -> dict[str, Any]:
        return {
            "since": _midnight(since),
            "until": _midnight(until),
            "tag": TAG,
            "built": self._built,
            "verbatim": for_re2(self._patterns.verbatim),
            "client_tags": for_re2(self._patterns.client_tags),
            "trailing": for_re2(TRAILING_COMMENTS),
            **sql.KEY_PATTERNS,
        }

    def _unlisted_reads(self, samples: pa.Table) -> Iterator[pa.Table]:
        """JOBS promises `referenced_tables` for queries only. The other jobs can be asked, one by one."""
        lists_none = pc.list_value_length(pc.field("table_names")) == 0
        jobs = samples.filter(pc.field("job_type").isin(["EXTRACT", "COPY"]) & lists_none)
        if jobs.num_rows:
            with ThreadPoolExecutor(8) as pool:
                names = list(pool.map(self._sources_of, jobs["sample_id"].to_pylist()))
            yield _one_row_a_table(jobs["text_key"], pa.array(names, pa.list_(pa.string())))
            if not all(names):
                raise WarehouseError("BigQuery no longer has them.", "notFound", is_refusal=True)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def _one_row_a_table(keys: pa.Array, names: pa.Array) -> pa.Table:
    without_partition = pc.replace_substring_regex(pc.list_flatten(names), "[$@].*", "")
    return pa.table({"text_key": keys.take(pc.list_parent_indices(names)), "table_name": without_partition})
