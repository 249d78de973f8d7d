"""Advice on a dbt project, drawn from its warehouse's query log.

Start with `analyze`. `usage_advisor.api` has a function for every command.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from usage_advisor.installation import require_own_packages

if TYPE_CHECKING:
    from connectors.errors import InputError, ServiceError
    from usage_advisor import api
    from usage_advisor.answers import Analysis
    from usage_advisor.api import analyze

__all__ = ["Analysis", "InputError", "ServiceError", "analyze", "api"]

_HOMES = {
    "Analysis": "usage_advisor.answers",
    "InputError": "connectors.errors",
    "ServiceError": "connectors.errors",
    "analyze": "usage_advisor.api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command and its workers start quickly, and in any folder."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_own_packages()
    return (
        getattr(import_module(_HOMES[name]), name) if name in _HOMES else import_module(f"{__name__}.{name}")
    )
