"""Advice on a dbt project, drawn from its warehouse's query log. Start with `analyze`."""

from typing import TYPE_CHECKING, Any

from connectors.errors import InputError, ServiceError

if TYPE_CHECKING:
    from usage_advisor.api import Analysis, analyze

__all__ = ["Analysis", "InputError", "ServiceError", "analyze"]


def __getattr__(name: str) -> Any:
    """Import the analysis on first use, so that `advisor --help` and the workers start quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from usage_advisor import api

    return getattr(api, name)
