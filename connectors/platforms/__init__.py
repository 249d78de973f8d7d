"""The warehouses that we know. Each is a folder here, whose `PLATFORM` says what is particular to it."""

import pkgutil
from functools import cache
from importlib import import_module

from connectors.platforms.platform import Platform


@cache
def platforms() -> dict[str, Platform]:
    """By dialect."""
    folders = (module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)
    records: list[Platform] = [import_module(f"{__name__}.{folder}").PLATFORM for folder in folders]
    return {record.dialect: record for record in records}


def platform_of(dialect: str) -> Platform:
    """Any other dialect of sqlglot's gets the plain layout and standard SQL."""
    return platforms().get(dialect) or Platform(dialect, title=dialect)
