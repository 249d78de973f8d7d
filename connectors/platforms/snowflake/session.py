"""A connection to Snowflake, through either major version of its connector."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import pyarrow as pa

from connectors.errors import ServiceError
from connectors.platforms.faults import WarehouseError, cause, client_module, try_again
from connectors.platforms.log_source import TAG
from connectors.platforms.snowflake.sql import ROLES

_NOT_AUTHORIZED = (2003, 3001)
_NO_SUCH_COLUMN = 904
_NO_WAREHOUSE = 606
_TEXT = 2  # a column's type code

Parameters = Mapping[str, Any] | None
Used = TypeVar("Used")


class _InvalidTextError(WarehouseError):
    def __init__(self, is_text: dict[str, bool]) -> None:
        super().__init__("Snowflake sent a name that is not valid UTF-8.", "invalidText", is_refusal=True)
        self.is_text = is_text  # by column


class Session:
    def __init__(self, arguments: Mapping[str, Any], timeout: int) -> None:
        # As dbt does. Otherwise each login asks the clouds' metadata services where it runs, for telemetry.
        os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        connector = client_module("snowflake.connector", "snowflake")
        self._arguments = arguments
        # Connector 5 warns of a default for asynchronous queries, of which there are none here.
        warnings.filterwarnings("ignore", "enable_server_session_keep_alive", FutureWarning)
        try:
            self._connection = connector.connect(
                **arguments,
                database="SNOWFLAKE",
                schema="ACCOUNT_USAGE",
                paramstyle="pyformat",
                login_timeout=min(timeout, 120),
                network_timeout=timeout,
                session_parameters={
                    "QUERY_TAG": TAG,
                    "TIMEZONE": "UTC",
                    "STATEMENT_TIMEOUT_IN_SECONDS": timeout,
                    "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
                    "CLIENT_TELEMETRY_ENABLED": False,
                },
            )
        except Exception as error:
            origin = "connections.toml" if "connection_name" in arguments else "the dbt profile"
            raise ServiceError(
                f"Could not sign in to Snowflake: {cause(error, arguments)}. "
                f"Check the account, user and credentials in {origin}, and the network."
            ) from None

    def select(self, sql: str, parameters: Parameters = None) -> Iterator[pa.Table]:
        with self._cursor(sql, parameters) as cursor:
            try:
                for part in cursor.fetch_arrow_batches(force_microsecond_precision=True):
                    part.validate(full=True)
                    yield part.rename_columns([name.lower() for name in part.column_names])
            except Exception as error:
                if not re.search("(?i)utf-?8", str(error)):
                    raise
                is_text = {column[0].lower(): column[1] == _TEXT for column in cursor.description}
                raise _InvalidTextError(is_text) from None

    def select_texts(
        self, use: Callable[[Iterable[pa.Table]], Used], sql: str, parameters: Parameters = None
    ) -> Used:
        """For what people wrote, which Snowflake may send as invalid UTF-8. `use` may have to start over."""
        try:
            return use(self.select(sql, parameters))
        except _InvalidTextError as error:
            is_text = error.is_text
        columns = (f"hex_encode({name}) as {name}" if is_text[name] else name for name in is_text)
        parts = self.select(f"select {', '.join(columns)} from ({sql})", parameters)
        return use(
            pa.table({name: _from_hex(part[name]) if is_text[name] else part[name] for name in is_text})
            for part in parts
        )

    def ask(self, sql: str) -> list[dict[str, Any]]:
        """For SHOW and the like, which do not answer in Arrow."""
        with self._cursor(sql, None) as cursor:
            names = [column[0].lower() for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def close(self) -> None:
        with suppress(Exception):  # all is stored by now, and a lost session expires by itself
            self._connection.close()

    @contextmanager
    def _cursor(self, sql: str, parameters: Mapping[str, Any] | None) -> Iterator[Any]:
        try:
            with self._connection.cursor() as cursor:
                cursor.execute(sql, parameters)
                yield cursor
        except WarehouseError:
            raise
        except Exception as error:
            errno = getattr(error, "errno", None)
            raise WarehouseError(
                f"Snowflake failed: {cause(error, self._arguments)}. {self._remedy(errno, sql)}",
                code=f"{type(error).__name__} {errno}",
                is_refusal=errno in (*_NOT_AUTHORIZED, _NO_SUCH_COLUMN),
            ) from None

    def _remedy(self, errno: int | None, sql: str) -> str:
        role = self._connection.role or "<your role>"
        if errno in _NOT_AUTHORIZED:
            needed = sorted({grant for view, grant in ROLES.items() if f"account_usage.{view}" in sql})
            grants = " ".join(f"GRANT DATABASE ROLE SNOWFLAKE.{grant} TO ROLE {role};" for grant in needed)
            return f"Ask an administrator to run: {grants}" if grants else f"Check the privileges of {role}."
        if errno == _NO_SUCH_COLUMN:
            return "Its views may have changed. Please report this, with `advisor doctor --bundle FILE`."
        if errno == _NO_WAREHOUSE:
            warehouse = self._arguments.get("warehouse", "<a warehouse>")
            return (
                "Set `warehouse` under [snowflake] in advisor.toml, or ask an administrator to run: "
                f"GRANT USAGE ON WAREHOUSE {warehouse} TO ROLE {role};"
            )
        return try_again("snowflake")


def _from_hex(column: pa.ChunkedArray) -> pa.Array:
    texts = [digits and bytes.fromhex(digits).decode(errors="replace") for digits in column.to_pylist()]
    return pa.array(texts, pa.string())
