"""Keeping sqlglot's warnings, which quote a statement with the values in its filters, out of every log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident

_LOGGER = logging.getLogger("sqlglot")


@contextmanager
def quiet_sqlglot() -> Iterator[None]:
    """For this thread and this block alone: the logger belongs to the caller. Also a decorator."""
    thread = get_ident()

    def is_anothers(record: logging.LogRecord) -> bool:
        return get_ident() != thread

    _LOGGER.addFilter(is_anothers)
    try:
        yield
    finally:
        _LOGGER.removeFilter(is_anothers)
