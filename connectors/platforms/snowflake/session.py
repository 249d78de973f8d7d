"""A connection to Snowflake, through either major version of its connector."""

import base64
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from connectors.errors import InputError, ServiceError
from connectors.platforms.faults import cause, client_module, try_again
from connectors.platforms.log_source import TAG
from connectors.platforms.snowflake.sql import ROLES

_SAME_IN_DBT = """account user password role warehouse authenticator token host port protocol proxy_host
    proxy_port workload_identity_provider workload_identity_entra_resource""".split()  # noqa: SIM905
_NOT_AUTHORIZED = (2003, 3001)
_NO_WAREHOUSE = 606


def arguments_from_dbt(profile: Mapping[str, Any]) -> dict[str, Any]:
    """The connector's arguments for a target of a dbt-snowflake profile."""
    if profile.get("oauth_client_secret"):
        raise InputError(
            "Signing in with the dbt profile's OAuth refresh token is not supported. Add a connection to "
            "Snowflake's connections.toml, and name it as `connection` under [snowflake] in advisor.toml."
        )
    arguments = {key: str(profile[key]) for key in _SAME_IN_DBT if profile.get(key)}
    if "account" not in arguments:
        raise InputError("The dbt profile has no `account`. Add it to the target in profiles.yml.")
    arguments["account"] = arguments["account"].replace("_", "-")
    if arguments.get("authenticator") == "jwt":
        arguments["authenticator"] = "oauth"
    if profile.get("private_key") or profile.get("private_key_path"):
        return {**arguments, "authenticator": "SNOWFLAKE_JWT", "private_key": _private_key(profile)}
    return arguments


def arguments_from_file(name: str | None) -> dict[str, Any]:
    """The connector's arguments for a connection in connections.toml: the named one, else the default."""
    settings = client_module("snowflake.connector.config_manager", "snowflake").CONFIG_MANAGER
    try:
        name, known = name or str(settings["default_connection_name"]), settings["connections"]
    except Exception as error:  # its words may quote a line with a password
        raise InputError(
            f"Snowflake's connections.toml cannot be read ({type(error).__name__}). "
            "Make it valid TOML that only you can read (chmod 600)."
        ) from None
    if name not in known:
        raise InputError(
            f"Snowflake's connections.toml has no connection `{name}`. Add it, name another as `connection` "
            "under [snowflake] in advisor.toml, or give the dbt project a Snowflake profile."
        )
    return {"connection_name": name}


class Session:
    def __init__(self, arguments: Mapping[str, Any], timeout: int) -> None:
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

    def select(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Iterator[pa.Table]:
        with self._cursor(sql, parameters) as cursor:
            for part in cursor.fetch_arrow_batches(force_microsecond_precision=True):
                yield part.rename_columns([name.lower() for name in part.column_names])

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
        except Exception as error:
            remedy = self._remedy(getattr(error, "errno", None), sql)
            raise ServiceError(f"Snowflake failed: {cause(error, self._arguments)}. {remedy}") from None

    def _remedy(self, errno: int | None, sql: str) -> str:
        role = self._connection.role or "<your role>"
        if errno in _NOT_AUTHORIZED:
            needed = sorted({grant for view, grant in ROLES.items() if f"account_usage.{view}" in sql})
            grants = " ".join(f"GRANT DATABASE ROLE SNOWFLAKE.{grant} TO ROLE {role};" for grant in needed)
            return f"Ask an administrator to run: {grants}" if grants else f"Check the privileges of {role}."
        if errno == _NO_WAREHOUSE:
            warehouse = self._arguments.get("warehouse", "<a warehouse>")
            return (
                "Set `warehouse` under [snowflake] in advisor.toml, or ask an administrator to run: "
                f"GRANT USAGE ON WAREHOUSE {warehouse} TO ROLE {role};"
            )
        return try_again("snowflake")


def _private_key(profile: Mapping[str, Any]) -> bytes:
    """dbt takes a PEM file, PEM text or base64 DER; both connectors take plain DER."""
    keys = client_module("cryptography.hazmat.primitives.serialization", "snowflake")
    passphrase = str(profile.get("private_key_passphrase") or "").encode() or None
    try:
        text = profile.get("private_key") or Path(profile["private_key_path"]).expanduser().read_text()
        if "-----BEGIN" in text:
            key = keys.load_pem_private_key(text.encode(), passphrase)
        else:
            key = keys.load_der_private_key(base64.b64decode(text), passphrase)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"The dbt profile's private key cannot be read: {cause(error, profile)}. "
            "Check `private_key_path` or `private_key`, and `private_key_passphrase`."
        ) from None
    return bytes(key.private_bytes(keys.Encoding.DER, keys.PrivateFormat.PKCS8, keys.NoEncryption()))
