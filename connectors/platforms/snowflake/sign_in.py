"""The connector's arguments, from a dbt profile or connections.toml."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from connectors.errors import InputError, ServiceError
from connectors.platforms.faults import cause, client_module

_SAME_IN_DBT = (
    *("account", "user", "password", "role", "warehouse", "token", "host", "port", "protocol"),
    *("proxy_host", "proxy_port", "workload_identity_provider", "workload_identity_entra_resource"),
)
# dbt 2 may name a `method`, where dbt 1 names an `authenticator`.
_AUTHENTICATORS = {
    "warehouse": None,
    "keypair": None,  # which the key itself shows
    "sso": "externalbrowser",
    "warehouse_mfa": "username_password_mfa",
    "programmatic_access_token": "programmatic_access_token",
    "snowflake_oauth": "oauth",
    "snowflake_oauth_jwt": "jwt",
    "workload_identity": "workload_identity",
}
# So that a sign-in which dbt has cached spares the user another prompt.
_CACHING = {
    "externalbrowser": {"client_store_temporary_credential": True},
    "oauth_authorization_code": {"client_store_temporary_credential": True},
    "username_password_mfa": {"client_request_mfa_token": True},
}


def arguments_from_dbt(profile: Mapping[str, Any]) -> dict[str, Any]:
    arguments: dict[str, Any] = {key: str(profile[key]) for key in _SAME_IN_DBT if profile.get(key)}
    if "account" not in arguments:
        raise InputError("The dbt profile has no `account`. Add it to the target in profiles.yml.")
    arguments["account"] = arguments["account"].replace("_", "-")
    if profile.get("private_key") or profile.get("private_key_path"):
        return {**arguments, "authenticator": "SNOWFLAKE_JWT", "private_key": _private_key(profile)}
    return arguments | _by_authenticator(profile, arguments)


def arguments_from_file(name: str | None) -> dict[str, Any]:
    """For a connection in connections.toml: the named one, else the default."""
    settings = client_module("snowflake.connector.config_manager", "snowflake").CONFIG_MANAGER
    try:
        chosen, known = name or str(settings["default_connection_name"]), settings["connections"]
    except Exception as error:  # its words may quote a line with a password
        raise InputError(
            f"Snowflake's connections.toml cannot be read ({type(error).__name__}). "
            "Make it valid TOML that only you can read (chmod 600)."
        ) from None
    if chosen in known:
        return {"connection_name": chosen}
    lack = f"Snowflake's connections.toml has no connection `{chosen}`"
    if name:
        raise InputError(f"{lack}. Add it, or correct `connection` under [snowflake] in advisor.toml.")
    raise InputError(
        f"Found no way to sign in to Snowflake: the dbt project has no profile for it here, and {lack}. "
        "Add either, or name a `connection` under [snowflake] in advisor.toml."
    )


def _by_authenticator(profile: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    method = profile.get("method")
    if method and method not in _AUTHENTICATORS:
        raise InputError(
            f"The dbt profile's method `{method}` is not known. Use one of: {', '.join(_AUTHENTICATORS)}."
        )
    authenticator = str(_AUTHENTICATORS.get(method or "") or profile.get("authenticator") or "")
    match authenticator.lower():
        case "":
            return {}
        case "jwt":
            return {"authenticator": "oauth", "token": profile.get("jwt_token") or profile.get("token")}
        case "oauth" if profile.get("oauth_client_id") and profile.get("oauth_client_secret"):
            return {"authenticator": "oauth", "token": _access_token(profile, arguments)}
        case other:
            return {"authenticator": authenticator, **_CACHING.get(other, {})}


def _access_token(profile: Mapping[str, Any], arguments: Mapping[str, Any]) -> str:
    """In exchange for the profile's refresh token."""
    import requests  # or every command would wait for it, as it reads the settings

    host = arguments.get("host", f"{arguments['account']}.snowflakecomputing.com")
    port = f":{arguments['port']}" if "port" in arguments else ""
    refresh_token = profile.get("refresh_token") or profile.get("token")
    try:
        reply = requests.post(
            f"{arguments.get('protocol', 'https')}://{host}{port}/oauth/token-request",
            auth=(str(profile["oauth_client_id"]), str(profile["oauth_client_secret"])),
            data={"grant_type": "refresh_token", "refresh_token": refresh_token},
            timeout=60,
            allow_redirects=False,
        )
        reply.raise_for_status()
        return str(reply.json()["access_token"])
    except (requests.RequestException, KeyError, TypeError) as error:
        raise ServiceError(
            f"Snowflake gave no access token: {cause(error, profile)}. The refresh token may have expired: "
            "check it, `oauth_client_id` and `oauth_client_secret` in the dbt profile."
        ) from None


def _private_key(profile: Mapping[str, Any]) -> bytes:
    """dbt takes a PEM file, PEM text, or either form in base64; both connectors take plain DER."""
    keys = client_module("cryptography.hazmat.primitives.serialization", "snowflake")
    passphrase = str(profile.get("private_key_passphrase") or "").encode() or None
    try:
        text = profile.get("private_key") or Path(profile["private_key_path"]).expanduser().read_text()
        content = text.replace("\\n", "\n").encode() if "-----BEGIN" in text else base64.b64decode(text)
        load = keys.load_pem_private_key if b"-----BEGIN" in content else keys.load_der_private_key
        key = load(content, passphrase)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"The dbt profile's private key cannot be read: {cause(error, profile)}. "
            "Check `private_key_path` or `private_key`, and `private_key_passphrase`. If its cipher is an "
            "old one, encrypt it again with `openssl pkcs8 -topk8 -v2 aes256`."
        ) from None
    return bytes(key.private_bytes(keys.Encoding.DER, keys.PrivateFormat.PKCS8, keys.NoEncryption()))
