"""Calls to a BI tool's API. A secret goes only to its `url`, and no message quotes a reply."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from connectors.bi.entries import Entry, Faults
from connectors.bi.record import Place
from connectors.bi.tool import Site
from connectors.errors import InputError, ServiceError
from connectors.platforms.log_source import Access

PAGE_SIZE = 200
NO_SCHEDULES = "Schedules are unknown, so all saved content counts as in use"

_LONGEST_WAIT = 60  # seconds
_LOOPBACK = ("127.0.0.1", "localhost", "::1")

Item = TypeVar("Item")


class RefusedError(ServiceError):
    """The server is up and knows the caller, but will not give this one thing."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _LONGEST_WAIT)


class Server:
    def __init__(self, site: Site, secrets: str) -> None:
        """`secrets` names the variables to check if the server does not know the caller."""
        self.name = site.settings.tool.title()
        self.url = _checked_url(site)
        self._secrets, self._timeout = secrets, site.settings.timeout_seconds
        self._session = requests.Session()
        self._session.auth = lambda request: request  # or ~/.netrc would replace the header
        self._session.trust_env = self.url.startswith("https://")  # a proxy would see plain HTTP
        retry = _Retry(
            5,
            connect=1,
            read=1,
            other=0,
            backoff_factor=1,
            allowed_methods=None,
            raise_on_status=False,
            status_forcelist=(429, 502, 503, 504),
        )
        self._session.mount(f"{urlsplit(self.url).scheme}://", HTTPAdapter(max_retries=retry))

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def send(self, method: str, url: str, **parts: Any) -> bytes:
        try:
            reply = self._session.request(method, url, timeout=self._timeout, allow_redirects=False, **parts)
        except requests.exceptions.SSLError:
            remedy = "Set REQUESTS_CA_BUNDLE if a private authority signed its certificate."
            raise ServiceError(f"No secure connection to {self.url} could be made. {remedy}") from None
        except requests.RequestException:
            remedy = "Check the network, and `url` and `timeout_seconds` under [[bi]] in advisor.toml."
            raise ServiceError(f"{self.name} did not answer at {self.url}. {remedy}") from None
        if reply.status_code >= 300:
            raise self._failure(urlsplit(url).path, reply.status_code)
        return reply.content

    def misread(self, path: str) -> ServiceError:
        remedy = "Check that `url` under [[bi]] in advisor.toml leads to it, and not to a sign-in page."
        return ServiceError(f"The reply to {path} is not what {self.name}'s API gives. {remedy}")

    def _failure(self, path: str, status: int) -> ServiceError:
        fact = f"{self.name} answered {path} with HTTP {status}."
        if status < 400:
            return ServiceError(f"{fact} Secrets never follow a redirect: give the final `url` under [[bi]].")
        if status == 401 or (path.endswith("/login") and status < 429):
            return ServiceError(f"{fact} Check {self._secrets}, and `url` under [[bi]] in advisor.toml.")
        if status == 429 or status > 500:
            return ServiceError(f"{fact} Try again later.")
        remedy = "See its log." if status == 500 else "Give the account the rights in docs/bi-tools.md."
        return RefusedError(f"{fact} {remedy}", status)


def secret(variable: str, what: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value and value.isascii() and value.isprintable()):
        raise InputError(f"Set {variable} to {what}.")
    return value


def paged(page: Callable[[int], Sequence[Entry]]) -> list[Entry]:
    """`page` takes an offset. A short page is not the last: a server may have a lower limit than ours."""
    found: dict[str, Entry] = {}
    offset = 0
    while True:
        items, known = page(offset), len(found)
        found |= {item["id"].text: item for item in items}
        offset += len(items)
        if len(found) == known:
            return list(found.values())


@contextmanager
def refusable(place: Place, faults: Faults) -> Iterator[Place]:
    """For one object. If it cannot be had, it might need anything, and the rest is still read."""
    with faults.caught():
        try:
            yield place
        except RefusedError as error:
            faults.add(place, f"the answer was HTTP {error.status}")


def unless_refused(call: Callable[[], Item], loss: str, notes: list[str]) -> Item | None:
    """For what a pull can do without. The `loss` is then added to the `notes`."""
    try:
        return call()
    except RefusedError as error:
        notes.append(f"{loss}. {error}")
        return None


def tried(calls: Mapping[str, Callable[[], object]], *, required: bool) -> Iterator[Access]:
    for what, call in calls.items():
        try:
            call()
        except RefusedError as error:
            yield Access(what, required, str(error))
        else:
            yield Access(what, required, None)


def _checked_url(site: Site) -> str:
    url = (site.settings.url or "").strip().rstrip("/")
    url = url if "://" in url else f"https://{url}"
    setting = f"The `url` of {site.settings.tool} under [[bi]] in advisor.toml"
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not any(sign in url for sign in "@?#\\")
    except ValueError:
        is_plain = False
    if not is_plain:
        raise InputError(f"{setting} must be a plain address. Secrets come from the environment.")
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in _LOOPBACK):
        raise InputError(f"{setting} must start with https://, or its secret would travel in the clear.")
    return parts.geturl().removesuffix("/api/4.0").removesuffix("/api")
