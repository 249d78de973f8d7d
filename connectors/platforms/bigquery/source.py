"""BigQuery's log and catalog for one project in one region, from INFORMATION_SCHEMA."""

import re
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from connectors.catalog import Table
from connectors.client_tags import TRAILING_COMMENTS, for_re2
from connectors.errors import InputError, ServiceError
from connectors.log import Log
from connectors.platforms.bigquery import sql
from connectors.platforms.bigquery.session import Session
from connectors.platforms.faults import optional, problem_with
from connectors.platforms.grouping import GroupedLog
from connectors.platforms.log_source import TAG, UNTIL_AGAIN, Access, Notice, Patterns
from connectors.platforms.routines import routines
from connectors.platforms.tables import assemble, name_of, rows

__all__ = ["BigQuery", "Session"]

_REQUIRED = ("JOBS", "TABLES", "COLUMNS")
_NO_SOURCES = Notice(
    "no-job-sources",
    f"Some extract and copy jobs read tables unseen, {UNTIL_AGAIN} can look them up.",
    lasts=True,
)
_NO_ROUTINES = Notice("no-routines", "The SQL of functions and procedures is unknown.")
_NO_SIZES = Notice("no-sizes", "The sizes of tables are unknown.")
_NO_SHARES = Notice("no-shares", "Subscribers may read tables unseen, through shared datasets.")


class BigQuery:
    kept_days = 180
    lag = timedelta(days=1)  # a job is logged at once, but may run for a day before it has an outcome

    def __init__(
        self, session: Session, project: str, region: str, patterns: Patterns, grouped: GroupedLog
    ) -> None:
        for name in (project, region):  # they are written into SQL, where they cannot be bound
            if not re.fullmatch(r"[a-z0-9][a-z0-9.:-]*", name):
                raise InputError(
                    f"{name!r} is not the id of a BigQuery project or region. "
                    "Correct `projects` or `regions` under [bigquery] in advisor.toml."
                )
        self._select = partial(session.select, project, region)
        self._sources_of = partial(session.sources_of, project, region)
        self._patterns, self._grouped = patterns, grouped
        self.source = f"bigquery/{project}/{region}"
        self._built: list[str] = []
        self.notices: list[Notice] = []

    def log(self, first: date, last: date) -> Log:
        keying = {
            "since": datetime.combine(first, time(), UTC),
            "until": datetime.combine(last + timedelta(days=1), time(), UTC),
            "verbatim": for_re2(self._patterns.verbatim),
            "built": self._built,
            **sql.KEY_PATTERNS,
        }
        marking = {
            "tag": TAG,
            "client_tags": for_re2(self._patterns.client_tags),
            "trailing": for_re2(TRAILING_COMMENTS),
        }
        for ids in self._grouped.start(self._select(sql.GROUPS, keying | marking)):
            for samples in self._select(sql.TEXTS, {**keying, "ids": ids}):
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
        for view in sql.ROLES:
            probe = partial(self._select, sql.JOBS_PROBE if view == "JOBS" else sql.PROBE % view)
            yield Access(f"{self.source} INFORMATION_SCHEMA.{view}", view in _REQUIRED, problem_with(probe))

    def _unlisted_reads(self, samples: pa.Table) -> Iterator[pa.Table]:
        """JOBS promises `referenced_tables` for queries only. The other jobs can be asked, one by one."""
        lists_none = pc.list_value_length(pc.field("table_names")) == 0
        jobs = samples.filter(pc.field("job_type").isin(["EXTRACT", "COPY"]) & lists_none)
        if jobs.num_rows:
            with ThreadPoolExecutor(8) as pool:
                names = list(pool.map(self._sources_of, jobs["sample_id"].to_pylist()))
            yield _one_row_a_table(jobs["text_key"], pa.array(names, pa.list_(pa.string())))
            if not all(names):
                raise ServiceError("BigQuery no longer has them.")


def _one_row_a_table(keys: pa.Array, names: pa.Array) -> pa.Table:
    without_partition = pc.replace_substring_regex(pc.list_flatten(names), "[$@].*", "")
    return pa.table({"text_key": keys.take(pc.list_parent_indices(names)), "table_name": without_partition})
