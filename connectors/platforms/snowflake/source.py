"""Snowflake's log and catalog, from SNOWFLAKE.ACCOUNT_USAGE."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta
from functools import cached_property, partial

from connectors.catalog import Table
from connectors.log import Log
from connectors.names import table_name
from connectors.platforms.faults import optional, problem_with
from connectors.platforms.grouping import GroupedLog
from connectors.platforms.log_source import TAG, UNTIL_AGAIN, Access, Notice, Patterns
from connectors.platforms.routines import routines
from connectors.platforms.snowflake import sql
from connectors.platforms.snowflake.session import Session, arguments_from_dbt, arguments_from_file
from connectors.platforms.tables import Row, assemble, name_of, rows

__all__ = ["Session", "Snowflake", "arguments_from_dbt", "arguments_from_file"]

_REQUIRED = ("query_history", "tables", "columns", "views")
_NO_COSTS = Notice(
    "no-costs", f"Costs are estimates, {UNTIL_AGAIN} can read QUERY_ATTRIBUTION_HISTORY.", lasts=True
)
_NO_ACCESS_HISTORY = Notice(
    "no-access-history",
    f"Only the SQL tells what was read, {UNTIL_AGAIN} can read ACCESS_HISTORY.",
    lasts=True,
)
_NO_DYNAMIC_TABLES = Notice("no-dynamic-tables", "The SQL of dynamic tables is unknown.")
_NO_DEPENDENCIES = Notice("no-dependencies", "Functions, streams and dynamic tables may read tables unseen.")
_NO_SHARES = Notice("no-shares", "Other accounts may read tables unseen, through shares.")
_SOME_STREAMS = Notice("some-streams", "Streams on which the role has no privilege may read tables unseen.")
_NO_STREAMS = Notice("no-streams", "Streams may read tables unseen.")


def _no_routines(kind: str) -> Notice:
    return Notice(f"no-routines-{kind}", f"The SQL of {kind.replace('_', ' ')} is unknown.")


class Snowflake:
    kept_days = 365
    # A query is logged when it ends, within two days, and its cost 8 hours later.
    lag = timedelta(days=2, hours=8)

    def __init__(self, session: Session, patterns: Patterns, grouped: GroupedLog) -> None:
        self._session, self._patterns, self._grouped = session, patterns, grouped
        self.notices: list[Notice] = []

    @cached_property
    def source(self) -> str:
        [account] = self._session.ask(sql.ACCOUNT)
        region = account["region"].rpartition(".")[2]  # its group is named only once there are several
        return f"snowflake/{account['locator']}.{region}".lower()

    def log(self, first: date, last: date) -> Log:
        select, grouped = self._session.select, self._grouped
        parameters = {
            "since": f"{first}T00:00:00+00:00",
            "until": f"{last + timedelta(days=1)}T00:00:00+00:00",
            "tag": TAG,
            "verbatim": self._patterns.verbatim.replace(r"\$", "[$]"),  # so that none looks like a variable
            "client_tags": self._patterns.client_tags,
            **sql.PATTERNS,
        }
        portions = None
        with optional(self.notices, _NO_COSTS):
            portions = grouped.start(select(sql.groups(with_costs=True), parameters))
        if portions is None:
            portions = grouped.start(select(sql.groups(with_costs=False), parameters))
        for ids in portions:
            grouped.add_texts(select(sql.TEXTS, {**parameters, "ids": ids}))
        with optional(self.notices, _NO_ACCESS_HISTORY):
            grouped.add_access_history(select(sql.READS_OF_EXACT_TEXTS, parameters))
            for ids in portions:
                grouped.add_samples_reads(select(sql.READS_OF_SAMPLES, {**parameters, "ids": ids}))
        return Log(grouped.batches(), "snowflake")

    def catalog(self, described: Collection[str]) -> list[Table]:
        select = self._session.select
        definitions = {name_of(row): row["view_definition"] for row in rows(select(sql.VIEWS))}
        with optional(self.notices, _NO_DYNAMIC_TABLES):
            for row in self._session.ask(sql.SHOW_DYNAMIC_TABLES):
                definitions[table_name(row["database_name"], row["schema_name"], row["name"])] = row["text"]
        definitions = {name: text for name, text in definitions.items() if text}
        found = routines(self._routine_rows())
        defined = (table_name(*routine.spelling) for routine in found if routine.definition)
        readers = self._hidden_readers({*described, *definitions, *defined})
        return assemble(rows(select(sql.TABLES)), rows(select(sql.COLUMNS)), definitions, readers) + found

    def check(self) -> Iterator[Access]:
        for view in sql.ROLES:
            probe = partial(
                self._session.select, f"select 1 as found from snowflake.account_usage.{view} limit 1"
            )
            yield Access(f"ACCOUNT_USAGE.{view.upper()}", view in _REQUIRED, problem_with(probe))

    def _routine_rows(self) -> Iterator[Row]:
        for view, statement in sql.ROUTINES.items():
            with optional(self.notices, _no_routines(view)):
                yield from rows(self._session.select(statement))
        with optional(self.notices, _no_routines("alerts")):
            for row in self._session.ask(sql.SHOW_ALERTS):
                place = {"alert_database": row["database_name"], "alert_schema": row["schema_name"]}
                yield {**row, **place, "alert_name": row["name"]}

    def _hidden_readers(self, described: set[str]) -> dict[str, str]:
        readers = {}
        with optional(self.notices, _NO_DEPENDENCIES):
            for row in rows(self._session.select(sql.DEPENDENCIES)):
                if row["reader"] not in described:
                    readers[name_of(row)] = f"{row['kind']} {row['reader']}"
        for row in self._streams():
            stream = table_name(row["database_name"], row["schema_name"], row["name"])
            readers[table_name(row["table_name"]).replace('"', "")] = f"stream {stream}"
        with optional(self.notices, _NO_SHARES):
            for row in rows(self._session.select(sql.SHARES)):
                readers[name_of(row)] = f"share {row['share_name']}"
        return readers

    def _streams(self) -> list[Row]:
        with optional(self.notices, _SOME_STREAMS):
            return list(rows(self._session.select(sql.STREAMS)))
        with optional(self.notices, _NO_STREAMS):
            return self._session.ask(sql.SHOW_STREAMS)
        return []
