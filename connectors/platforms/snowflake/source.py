"""Snowflake's log and catalog, from SNOWFLAKE.ACCOUNT_USAGE."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, partial
from time import monotonic

from connectors.catalog import Table
from connectors.errors import ServiceError
from connectors.log import Log
from connectors.names import table_name
from connectors.notices import Notice
from connectors.platforms.faults import optional, tried
from connectors.platforms.grouping import GroupedLog
from connectors.platforms.log_source import SAMPLE_DAYS, TAG, UNTIL_AGAIN, Access, Forecast, Patterns
from connectors.platforms.routines import routines
from connectors.platforms.snowflake import sql
from connectors.platforms.snowflake.session import Parameters, Session
from connectors.platforms.snowflake.sizes import credits_per_hour
from connectors.platforms.tables import Row, assemble, name_of, rows

_REQUIRED = ("query_history", "tables", "columns", "views")
_SCANS = 2  # of each day's texts: to group them, and to find those of which every run's reads are wanted
_NO_COSTS = Notice(
    "no-costs", f"Costs are estimates, {UNTIL_AGAIN} can read QUERY_ATTRIBUTION_HISTORY.", lasts=True
)
_NO_ACCESS_HISTORY = Notice(
    "no-access-history",
    f"Only the SQL tells what was read, {UNTIL_AGAIN} can read ACCESS_HISTORY.",
    lasts=True,
)
_NO_DYNAMIC_TABLES = Notice("no-dynamic-tables", "The SQL of dynamic tables is unknown.")
_NO_ALERTS = Notice("no-alerts", "The SQL of alerts is known only from their runs.")
_NO_DEPENDENCIES = Notice(
    "no-dependencies", "Functions, streams and dynamic tables may read tables unseen.", hides_readers=True
)
_NO_SHARES = Notice("no-shares", "Other accounts may read tables unseen, through shares.", hides_readers=True)


def _no_routines(view: str) -> Notice:
    return Notice(
        f"no-{view.replace('_', '-')}", f"The SQL of {view.replace('_', ' ')} is unknown.", hides_readers=True
    )


class Snowflake:
    kept_days = 365
    # A query is logged when it ends, within two days, and its cost 8 hours later.
    lag = timedelta(days=2, hours=8)
    if_unread = None

    def __init__(self, session: Session, patterns: Patterns, grouped: GroupedLog) -> None:
        self._session, self._patterns, self._grouped = session, patterns, grouped
        self.notices: list[Notice] = []

    @cached_property
    def source(self) -> str:
        [account] = self._session.ask(sql.ACCOUNT)
        region = account["region"].rpartition(".")[2]  # its group is named only once there are several
        return f"snowflake/{account['locator']}.{region}".lower()

    def log(self, first: date, last: date) -> Log:
        select, select_texts, grouped = self._session.select, self._session.select_texts, self._grouped
        parameters = self._parameters(first, last + timedelta(days=1))
        portions = None
        if not self._lacks(_NO_COSTS):
            with optional(self.notices, _NO_COSTS):
                portions = select_texts(grouped.start, sql.groups(with_costs=True), parameters)
        if portions is None:
            portions = select_texts(grouped.start, sql.groups(with_costs=False), parameters)
        for ids in portions:
            select_texts(grouped.add_texts, sql.TEXTS, {**parameters, "ids": ids})
        if not self._lacks(_NO_ACCESS_HISTORY):
            with optional(self.notices, _NO_ACCESS_HISTORY):
                grouped.add_access_history(select(sql.READS_OF_EXACT_TEXTS, parameters))
                for ids in portions:
                    grouped.add_samples_reads(select(sql.READS_OF_SAMPLES, {**parameters, "ids": ids}))
        return Log(grouped.batches(), "snowflake")

    def catalog(self, described: Collection[str]) -> list[Table]:
        select = self._session.select
        definitions = {name_of(row): row["view_definition"] for row in self._written(sql.VIEWS)}
        with optional(self.notices, _NO_DYNAMIC_TABLES):
            for row in self._session.ask(sql.SHOW_DYNAMIC_TABLES):
                definitions[table_name(row["database_name"], row["schema_name"], row["name"])] = row["text"]
        definitions = {name: text for name, text in definitions.items() if text}
        found = routines(self._routine_rows())
        defined = (table_name(*routine.spelling) for routine in found if routine.definition)
        readers = self._hidden_readers({*described, *definitions, *defined})
        return assemble(rows(select(sql.TABLES)), rows(select(sql.COLUMNS)), definitions, readers) + found

    def check(self) -> Iterator[Access]:
        nothing = {**self._parameters(date(2000, 1, 1), date(2000, 1, 1)), "ids": [""]}
        for view, statements in sql.BY_VIEW.items():
            attempts = [partial(self._written, f"{statement}\nlimit 1", nothing) for statement in statements]
            yield tried(f"ACCOUNT_USAGE.{view.upper()}", *attempts, required=view in _REQUIRED)
        for statement in (sql.SHOW_DYNAMIC_TABLES, sql.SHOW_ALERTS):
            yield tried(statement.upper(), partial(self._session.ask, statement), required=False)

    def forecast(self) -> Forecast:
        today = datetime.now(UTC).date()
        sample = self._parameters(today - timedelta(SAMPLE_DAYS - 1), today + timedelta(1))
        [volume] = rows(self._session.select(sql.VOLUME, sample))
        share = self.kept_days / SAMPLE_DAYS
        # What a day's grouping takes beyond that of no day at all.
        seconds = max(
            0, self._seconds_to_group(today - timedelta(1), today) - self._seconds_to_group(today, today)
        )
        hours = seconds * _SCANS * self.kept_days / 3600
        rate = self._credits_per_hour()
        return Forecast(
            queries=int(volume["queries"] * share),
            scanned_bytes=int(volume["text_bytes"] * share * _SCANS),
            cost=max(hours, 1 / 60) * rate if rate else None,  # a warehouse bills a minute at least
            cost_unit="credit",
        )

    def _parameters(self, since: date, until: date) -> dict[str, str]:
        return {
            "since": f"{since}T00:00:00+00:00",
            "until": f"{until}T00:00:00+00:00",
            "tag": TAG,
            "verbatim": self._patterns.verbatim.replace(r"\$", "[$]"),  # so that none looks like a variable
            "client_tags": self._patterns.client_tags,
            **sql.PATTERNS,
        }

    def _lacks(self, loss: Notice) -> bool:
        """What was refused once is not asked for again in this sync."""
        return any(notice.code == loss.code for notice in self.notices)

    def _seconds_to_group(self, since: date, until: date) -> float:
        start = monotonic()
        counted = f"select count(*) as found from ({sql.groups(with_costs=False)})"
        list(self._session.select(counted, self._parameters(since, until)))
        return monotonic() - start

    def _credits_per_hour(self) -> int | None:
        with suppress(ServiceError):
            for warehouse in self._session.ask(sql.SHOW_WAREHOUSES):
                if warehouse["is_current"] == "Y":
                    return credits_per_hour(warehouse["size"])
        return None

    def _written(self, statement: str, parameters: Parameters = None) -> list[Row]:
        return self._session.select_texts(lambda parts: list(rows(parts)), statement, parameters)

    def _routine_rows(self) -> Iterator[Row]:
        for view, statement in sql.ROUTINES.items():
            with optional(self.notices, _no_routines(view)):
                yield from self._written(statement)
        with optional(self.notices, _NO_ALERTS):
            for row in self._session.ask(sql.SHOW_ALERTS):
                place = {"alert_database": row["database_name"], "alert_schema": row["schema_name"]}
                yield {**row, **place, "alert_name": row["name"]}

    def _hidden_readers(self, described: set[str]) -> dict[str, str]:
        readers = {}
        with optional(self.notices, _NO_DEPENDENCIES):
            for row in rows(self._session.select(sql.DEPENDENCIES)):
                if row["kind"] == "stream" or row["reader"] not in described:
                    readers[name_of(row)] = f"{row['kind']} {row['reader']}"
        for row in self._streams():
            stream = table_name(row["database_name"], row["schema_name"], row["name"])
            readers[table_name(row["table_name"]).replace('"', "")] = f"stream {stream}"
        with optional(self.notices, _NO_SHARES):
            for row in rows(self._session.select(sql.SHARES)):
                readers[name_of(row)] = f"share {row['share_name']}"
        return readers

    def _streams(self) -> list[Row]:
        """No database role opens STREAMS. But OBJECT_DEPENDENCIES lists them too, so neither is needed."""
        with suppress(ServiceError):
            return list(rows(self._session.select(sql.STREAMS)))
        with suppress(ServiceError):
            return self._session.ask(sql.SHOW_STREAMS)
        return []
