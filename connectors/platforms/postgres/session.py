"""A read-only connection to PostgreSQL, through psycopg."""

from collections.abc import Mapping
from typing import Any

from connectors.errors import InputError, ServiceError
from connectors.platforms.faults import cause, client_module
from connectors.platforms.log_source import TAG
from connectors.platforms.postgres.log import OWN_COMMENT
from connectors.platforms.tables import Row

_SAME_IN_DBT = ("host", "port", "user", "password", "dbname", "sslmode", "sslcert", "sslkey", "sslrootcert")
_DBT_ALIASES = {"pass": "password", "database": "dbname"}


class Session:
    def __init__(self, profile: Mapping[str, Any], timeout: int) -> None:
        """`profile` is a dbt-postgres target. Its `role` is not needed: any role can read pg_catalog."""
        self._psycopg = client_module("psycopg", "postgres")
        self._timeout = timeout
        keys = {_DBT_ALIASES.get(key, key): key for key in profile}
        given = {name: profile[keys[name]] for name in _SAME_IN_DBT if name in keys}
        self._arguments = {name: str(value) for name, value in given.items() if value}
        if missing := [key for key in ("host", "dbname") if key not in self._arguments]:
            raise InputError(f"The dbt profile has no `{missing[0]}`. Add it to the target in profiles.yml.")
        try:
            self._connection = self._psycopg.connect(
                **self._arguments,
                application_name=TAG,
                client_encoding="utf8",
                connect_timeout=min(timeout, 30),
                autocommit=True,
                prepare_threshold=None,  # a pooler may not keep prepared statements
                row_factory=self._psycopg.rows.dict_row,
            )
        except self._psycopg.Error as error:
            raise ServiceError(
                f"Could not sign in to PostgreSQL: {cause(error, self._arguments)}. "
                "Check the host, user and credentials in the dbt profile, and the network."
            ) from None

    def select(self, sql: str) -> list[Row]:
        # One message is one transaction, so nothing stays set in a pooled session. With no schema on
        # the path, the server prints every name in full.
        settings = "set transaction read only; set local search_path = ''; set local statement_timeout"
        try:
            cursor = self._connection.execute(f"{OWN_COMMENT} {settings} = '{self._timeout}s'; {sql}")
            while cursor.nextset():
                pass
            return list(cursor.fetchall())
        except self._psycopg.Error as error:
            raise ServiceError(
                f"PostgreSQL failed: {cause(error, self._arguments)}. Check that the role may read "
                "pg_catalog. If it timed out, raise `timeout_seconds` under [postgres] in advisor.toml."
            ) from None

    def close(self) -> None:
        self._connection.close()
