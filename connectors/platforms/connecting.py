"""How `sync` and `doctor` reach a platform: by the `CONNECTOR` in its folder's connect.py.

It is not part of `Platform`, which parsing workers load, and which must therefore import little.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar

from connectors.notices import Notice
from connectors.platforms.grouping import GroupedLog
from connectors.platforms.log_source import FileSource, LogSource, Patterns, Warehouse
from connectors.platforms.settings import Settings, sections


@dataclass(frozen=True)
class Site:
    """What the user already has, beside the settings."""

    profile: Mapping[str, Any]  # dbt's target; empty if there is none for this platform
    databases: Sequence[str]  # that hold the project's models in production
    schemas: Mapping[str, Sequence[str]]  # of its models and sources, by database
    folder: Path  # of advisor.toml
    patterns: Patterns
    cleanup: ExitStack  # closed when the work is done

    @cached_property
    def grouped_log(self) -> GroupedLog:
        scratch = Path(self.cleanup.enter_context(TemporaryDirectory(prefix="advisor-")))
        return self.cleanup.enter_context(closing(GroupedLog(scratch)))


@dataclass(frozen=True)
class Connection:
    dialect: str
    warehouses: Sequence[Warehouse]
    logs: Sequence[LogSource] = ()
    files: FileSource | None = None
    days_per_chunk: int = 30  # of `logs`, pulled and committed at a time
    flaws: Sequence[Notice] = ()  # of the settings, by which a sync would miss readers


OwnSettings = TypeVar("OwnSettings", bound=Settings)


@dataclass(frozen=True)
class Connector(Generic[OwnSettings]):
    template: str  # the section's commented lines, for `advisor init`
    open: Callable[[OwnSettings, Site], Connection]


@cache
def connectors() -> dict[str, Connector[Any]]:
    """By dialect."""
    return {dialect: import_module(f"{__package__}.{dialect}.connect").CONNECTOR for dialect in sections()}
