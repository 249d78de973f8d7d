"""Google's credentials, from a dbt-bigquery target. An empty one means the default credentials."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from connectors.errors import InputError
from connectors.platforms.faults import client_module

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def google(module: str) -> Any:
    return client_module(f"google.{module}", "bigquery")


def credentials_of(profile: Mapping[str, Any]) -> Any:
    method = profile.get("method") or "oauth"
    if method not in _METHODS:
        raise InputError(
            f"The dbt profile's method `{method}` is not known. Use one of: {', '.join(_METHODS)}."
        )
    credentials = _METHODS[method](profile)
    if account := profile.get("impersonate_service_account"):
        return google("auth.impersonated_credentials").Credentials(credentials, account, _SCOPES)
    return credentials


def default_project() -> str | None:
    """Which dbt takes when its profile names none."""
    try:
        _, project = google("auth").default(scopes=_SCOPES)
    except google("auth.exceptions").DefaultCredentialsError:
        return None
    return str(project) if project else None


def _default(profile: Mapping[str, Any]) -> Any:
    credentials, _ = google("auth").default(scopes=_SCOPES)
    return credentials


def _key_file(profile: Mapping[str, Any]) -> Any:
    accounts = google("oauth2.service_account").Credentials
    return accounts.from_service_account_file(Path(profile["keyfile"]).expanduser(), scopes=_SCOPES)


def _key(profile: Mapping[str, Any]) -> Any:
    key = profile["keyfile_json"]
    if isinstance(key, str):
        key = json.loads(key if key.lstrip().startswith("{") else base64.b64decode(key))
    key = {**key, "private_key": key["private_key"].replace("\\n", "\n")}
    return google("oauth2.service_account").Credentials.from_service_account_info(key, scopes=_SCOPES)


def _tokens(profile: Mapping[str, Any]) -> Any:
    names = ("token", "refresh_token", "client_id", "client_secret", "token_uri")
    return google("oauth2.credentials").Credentials(**{name: profile.get(name) for name in names})


class _IdentityProvider:
    """Gives google-auth the token that it exchanges for one of Google's."""

    def __init__(self, endpoint: Mapping[str, str]) -> None:
        self._url, self._form = endpoint["request_url"], endpoint["request_data"]

    def get_subject_token(self, context: object, request: object) -> str:
        import requests  # or every command would wait for it, as it reads the settings

        headers = {"content-type": "application/x-www-form-urlencoded"}
        reply = requests.post(self._url, self._form, headers=headers, timeout=60, allow_redirects=False)
        if not reply.ok:
            raise google("auth.exceptions").RefreshError(
                f"`token_endpoint` answered HTTP {reply.status_code}"
            )
        return str(reply.json()["access_token"])


def _federated(profile: Mapping[str, Any]) -> Any:
    return google("auth.identity_pool").Credentials(
        audience=profile["workload_pool_provider_path"],
        subject_token_type="urn:ietf:params:oauth:token-type:jwt",
        subject_token_supplier=_IdentityProvider(profile["token_endpoint"]),
        service_account_impersonation_url=profile.get("service_account_impersonation_url"),
        scopes=_SCOPES,
    )


_METHODS = {
    "oauth": _default,
    "oauth-secrets": _tokens,
    "service-account": _key_file,
    "service-account-json": _key,
    "external-oauth-wif": _federated,
}
