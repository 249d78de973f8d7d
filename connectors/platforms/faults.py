"""What the warehouses share in turning a client's failures into messages."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

from connectors.errors import InputError, ServiceError
from connectors.notices import Notice
from connectors.platforms.log_source import Access

_SECRET_WORDS = ("pass", "secret", "token", "private_key", "keyfile_json")


class WarehouseError(ServiceError):
    def __init__(self, message: str, code: str, *, is_refusal: bool) -> None:
        super().__init__(message)
        self.code = code  # the warehouse's own, which names nothing of the user's
        self.is_refusal = is_refusal  # unlike a timeout, it would come again


def client_module(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"{name} is not installed. Run: pip install 'usage-advisor[{extra}]'") from None


def cause(error: Exception, settings: Mapping[str, Any]) -> str:
    """A client's own words, on one line and without any secret of the connection's settings."""
    text = str(error) or type(error).__name__
    for key in settings:
        if any(word in key for word in _SECRET_WORDS) and not key.endswith(("_path", "_uri")):
            with suppress(InputError):  # a setting that cannot be rendered was never sent
                text = text.replace(str(settings[key]), "***") if settings[key] else text
    return " ".join(text.split())[:500].rstrip(".")


def try_again(section: str) -> str:
    return (
        "Try again: a sync resumes where it stopped. If it timed out, raise `timeout_seconds` or lower "
        f"`days_per_chunk` under [{section}] in advisor.toml."
    )


@contextmanager
def optional(notices: list[Notice], loss: Notice) -> Iterator[None]:
    """Carry on after a failure, with a notice of what it costs. Only a refusal is worth a loss that lasts."""
    try:
        yield
    except WarehouseError as error:
        if loss.lasts and not error.is_refusal:
            raise
        if all(notice.code != loss.code for notice in notices):
            notices.append(replace(loss, remedy=str(error)))


def tried(what: str, *attempts: Callable[[], Iterable[object]], required: bool, place: str = "") -> Access:
    try:
        for attempt in attempts:
            list(attempt())
    except WarehouseError as error:
        return Access(what, required, str(error), place, error.code)
    return Access(what, required, None, place)
