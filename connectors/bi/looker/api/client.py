"""Looker's SDK, over our transport. Its own follows redirects, and asks the web about each error."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any

from connectors.bi.entries import Document, Entry, UnreadableError
from connectors.bi.http import Server, secret
from connectors.bi.tool import Site
from connectors.errors import ServiceError
from connectors.platforms.faults import client_module

ID_VARIABLE, SECRET_VARIABLE = "LOOKERSDK_CLIENT_ID", "LOOKERSDK_CLIENT_SECRET"

Sdk = Any  # a `Looker40SDK` whose calls return `Entry`s: its own models refuse a reply with fields left out


@contextmanager
def connected(site: Site) -> Iterator[Sdk]:
    looker = client_module("looker_sdk", "looker")
    with Server(site, f"{ID_VARIABLE} and {SECRET_VARIABLE}") as server:
        keys = {
            "client_id": secret(ID_VARIABLE, "the client id of a Looker API key"),
            "client_secret": secret(SECRET_VARIABLE, "the client secret of a Looker API key"),
        }
        settings = SimpleNamespace(base_url=server.url, is_configured=lambda: None, read_config=lambda: keys)
        transport = _Transport(server, looker.rtl.transport)
        session = looker.auth_session.AuthSession(settings, transport, transport.token, "4.0")
        sdk = looker.methods40.Looker40SDK(
            session, transport.entry, looker.serialize.serialize40, transport, "4.0"
        )
        try:
            yield sdk
        except UnreadableError as error:
            raise server.misread(error.place.path) from None
        with suppress(ServiceError):  # the token expires by itself
            sdk.logout()


class _Transport:
    def __init__(self, server: Server, module: Any) -> None:
        self._server, self._module = server, module
        self._path = ""  # of the last call

    def request(
        self,
        method: Any,
        path: str,
        query_params: dict[str, str] | None = None,
        body: bytes | None = None,
        authenticator: Any = None,
        transport_options: dict[str, Any] | None = None,
    ) -> Any:
        headers = {"Content-Type": "application/json", **(transport_options or {}).get("headers", {})}
        headers |= authenticator({}) if authenticator else {}
        content = self._server.send(method.name, path, params=query_params, data=body, headers=headers)
        self._path = path[path.index("/api/4.0") :]
        text = content.decode(errors="replace").strip() or "?"  # the SDK would pass an empty reply unread
        return self._module.Response(True, text.encode(), self._module.ResponseMode.STRING)

    def entry(self, data: str, structure: Any) -> Entry:
        try:
            value = json.loads(data)
        except (ValueError, RecursionError):
            raise self._server.misread(self._path) from None
        if not isinstance(value, list if getattr(structure, "__origin__", None) else dict):
            raise self._server.misread(self._path)
        return Entry(value, Document(f"Looker's {self._path}"))

    def token(self, data: str, structure: Any) -> Any:
        reply = self.entry(data, structure)
        token, seconds = reply["access_token"].text, reply["expires_in"].text
        if not (token and token.isascii() and token.isprintable() and seconds.isdigit()):
            raise self._server.misread(self._path)
        return structure(access_token=token, token_type="Bearer", expires_in=int(seconds))
