"""Which warehouse to read, and how to reach it: from what the user already has."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from connectors.dbt.environment import dbt_environment
from connectors.dbt.profile import load_target
from connectors.errors import InputError
from connectors.names import TableName
from connectors.platforms import platform_of
from connectors.platforms.connecting import Connection, Site, connectors
from connectors.platforms.log_source import Patterns
from connectors.project import NodeKind, Project
from usage_advisor.analysis.models import in_production
from usage_advisor.config import Config
from usage_advisor.history.actors import tag_pattern
from usage_advisor.history.fingerprint import VERBATIM
from usage_advisor.inputs import Inputs


class NoWarehouseError(InputError):
    """Nothing names a warehouse that can be synced. Exported files still work."""


@contextmanager
def connected(inputs: Inputs, project: Project) -> Iterator[Connection]:
    config = inputs.config
    named = _named_in_settings(config)
    profile = _profile(inputs, named)
    dialect = _first_to_sync(named, profile.get("type"), project.adapter, config.dialect)
    with ExitStack() as cleanup:
        cleanup.enter_context(_as_dbt_sees_it(inputs))
        site = Site(
            profile=profile if profile.get("type") == dialect else {},
            databases=_databases(project, config),
            schemas=_schemas(project, config),
            folder=inputs.folder,
            patterns=Patterns(client_tags=tag_pattern(config), verbatim=VERBATIM),
            cleanup=cleanup,
        )
        yield connectors()[dialect].open(config.of_platform(dialect), site)


@contextmanager
def _as_dbt_sees_it(inputs: Inputs) -> Iterator[None]:
    """`.env` may set variables that the clients read, such as GOOGLE_APPLICATION_CREDENTIALS."""
    environment = dbt_environment(inputs.project_root or inputs.folder)
    added = {name: value for name, value in environment.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def _named_in_settings(config: Config) -> str | None:
    named = [dialect for dialect in connectors() if config.of_platform(dialect).names_warehouse]
    # A connection that stands alone is the more deliberate choice.
    return min(named, key=lambda dialect: config.of_platform(dialect).needs_profile, default=None)


def _profile(inputs: Inputs, named: str | None) -> Mapping[str, Any]:
    sections = [inputs.config.of_platform(dialect) for dialect in ([named] if named else connectors())]
    if not all(section.needs_profile for section in sections):
        return {}
    target = next((section.target for section in sections if section.target), None)
    return load_target(inputs.project_root or inputs.folder, target) or {}


def _first_to_sync(*dialects: str | None) -> str:
    for dialect in dialects:
        if dialect and dialect in connectors():
            return dialect
    titles = ", ".join(platform_of(dialect).title for dialect in connectors())
    raise NoWarehouseError(
        f"Found no warehouse that can be synced ({titles}). Run this in a dbt project that has a profile, "
        "or fill in the warehouse's section of advisor.toml, which `advisor init` writes. "
        "For another warehouse, export its log and run `advisor import FILE`."
    )


def _databases(project: Project, config: Config) -> list[str]:
    tables = (node.table for node in project.nodes.values() if node.table and node.kind is NodeKind.MODEL)
    names = (TableName.of(in_production(table, config.production)) for table in tables)
    return sorted({name.database for name in names if name.database})


def _schemas(project: Project, config: Config) -> dict[str, list[str]]:
    tables = (in_production(node.table, config.production) for node in project.nodes.values() if node.table)
    found: dict[str, set[str]] = {}
    for name in map(TableName.of, tables):
        if name.database and name.schema:
            found.setdefault(name.database, set()).add(name.schema)
    return {database: sorted(schemas) for database, schemas in found.items()}
