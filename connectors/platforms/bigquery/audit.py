"""The audit log of a project that holds tables: reads that are no jobs, and jobs that ran elsewhere."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from connectors.files.logs import NoQueriesError, read_logs
from connectors.log import Log
from connectors.notices import Notice
from connectors.platforms.bigquery.audit_layout import DIRECT_REASONS
from connectors.platforms.bigquery.session import AUDIT_ROLE, Session
from connectors.platforms.faults import WarehouseError, tried
from connectors.platforms.log_source import Access

Entry = dict[str, Any]

_READ = "protoPayload.metadata.tableDataRead"
_DEFAULT_RETENTION = timedelta(30)


class AuditLog:
    kept_days = 180  # 30 by default, but a project may keep more, and JOBS reaches this far
    lag = timedelta(hours=1)

    def __init__(
        self, session: Session, project: str, datasets: Sequence[str], synced: Sequence[str], tag_pattern: str
    ) -> None:
        """Jobs that read `datasets` are looked for outside the `synced` projects."""
        self._session, self._project, self._tag_pattern = session, project, tag_pattern
        self._datasets, self._synced = datasets, synced
        self._require_access = cache(self._prove_access)
        self.source = f"bigquery/{project}/audit-log"
        self.if_unread = Notice(
            f"no-audit-log-{project}",
            f"Spark, pandas and jobs in other projects may read the tables of {project} unseen: "
            "only its audit log shows them.",
            hides_readers=True,
        )

    def log(self, first: date, last: date) -> Log:
        self._require_access()
        return Log(self._batches(_period(first, last + timedelta(1))), "bigquery")

    def check(self) -> Iterator[Access]:
        nothing = _period(date(2000, 1, 1), date(2000, 1, 2))
        yield tried(
            "The audit log",
            self._require_access,
            lambda: self._pages(nothing),
            required=False,
            place=self._project,
        )

    def forecast(self) -> None:
        """Reading it is free."""

    def _prove_access(self) -> list[Entry]:
        """It looks empty to a role that may see only the other logs. But dbt's builds are always in it."""
        today = datetime.now(UTC).date()
        recent = _period(today - _DEFAULT_RETENTION, today + timedelta(1))
        of_bigquery = f'{recent} AND protoPayload.serviceName="bigquery.googleapis.com"'
        for page in self._session.log_entries(self._project, of_bigquery, page_size=1):
            return page
        raise WarehouseError(
            "It shows nothing of BigQuery in the last 30 days. Check that no exclusion drops its data-access "
            f"entries. If they are there: {self._session.grant(self._project, AUDIT_ROLE)}",
            code="emptyAuditLog",
            is_refusal=True,
        )

    def _batches(self, period: str) -> Iterator[pa.RecordBatch]:
        """By way of a file, to be read as an export of the same entries would be."""
        with TemporaryDirectory(prefix="advisor-") as folder:
            path = Path(folder, "audit-log.jsonl")
            with path.open("w", encoding="utf-8") as file:
                file.writelines(
                    f"{json.dumps(entry)}\n" for entry in chain.from_iterable(self._pages(period))
                )
            try:
                yield from read_logs([path], self._tag_pattern).batches if path.stat().st_size else ()
            except NoQueriesError:
                return

    def _pages(self, period: str) -> Iterator[list[Entry]]:
        """Of any service, since the Storage API has a name of its own."""
        direct = f'{_READ}.reason={_any_of(DIRECT_REASONS)} AND NOT protoPayload.resourceName:"/datasets/_"'
        yield from self._session.log_entries(self._project, f"{period} AND {direct}")
        yield from self._jobs_elsewhere(period)

    def _jobs_elsewhere(self, period: str) -> Iterator[list[Entry]]:
        """A page for each project will do: once it is known, its own JOBS tells the rest."""
        known = set(self._synced)
        jobs = f'{period} AND {_READ}.reason="JOB"'
        if self._datasets:
            jobs += f" AND resource.labels.dataset_id={_any_of(self._datasets)}"
        while True:
            others = (
                f"{jobs} AND NOT {_READ}.jobName:{_any_of([f'projects/{name}/' for name in sorted(known)])}"
            )
            page = next(self._session.log_entries(self._project, others), [])
            yield page
            if not (found := set(filter(None, map(_project_of_job, page))) - known):
                return
            known |= found


def _period(since: date, until: date) -> str:
    return (
        'log_id("cloudaudit.googleapis.com/data_access")'
        f' AND timestamp>="{since}T00:00:00Z" AND timestamp<"{until}T00:00:00Z"'
    )


def _any_of(values: Sequence[str]) -> str:
    return f"({' OR '.join(map(json.dumps, values))})"


def _project_of_job(entry: Entry) -> str | None:
    """Another organization's may be withheld."""
    read = entry.get("protoPayload", {}).get("metadata", {}).get("tableDataRead", {})
    match = re.match(r"projects/([^/]+)/", read.get("jobName", ""))
    return match[1].lower() if match else None
