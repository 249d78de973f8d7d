"""What the warehouses share in turning a client's failures into messages."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

import pyarrow as pa

from connectors.errors import InputError, ServiceError
from connectors.platforms.log_source import Notice

_SECRET_WORDS = ("pass", "secret", "token", "private_key", "keyfile_json")


def client_module(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"{name} is not installed. Run: pip install 'usage-advisor[{extra}]'") from None


def cause(error: Exception, settings: Mapping[str, Any]) -> str:
    """A client's own words, on one line and without any secret of the connection's settings."""
    text = str(error) or type(error).__name__
    for key, value in settings.items():
        if value and any(word in key for word in _SECRET_WORDS) and not key.endswith(("_path", "_uri")):
            text = text.replace(str(value), "***")
    return " ".join(text.split())[:500].rstrip(".")


def try_again(section: str) -> str:
    return (
        "Try again: a sync resumes where it stopped. If it timed out, raise `timeout_seconds` or lower "
        f"`days_per_chunk` under [{section}] in advisor.toml."
    )


@contextmanager
def optional(notices: list[Notice], loss: Notice) -> Iterator[None]:
    """Carry on after a failure, with a notice of what it costs."""
    try:
        yield
    except ServiceError as error:
        if all(notice.code != loss.code for notice in notices):
            notices.append(replace(loss, text=f"{loss.text} {error}"))


def problem_with(reply: Callable[[], Iterable[pa.Table]]) -> str | None:
    try:
        list(reply())
    except ServiceError as error:
        return str(error)
    return None
