"""Which warehouse to read, and how to reach it: from what the user already has."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from connectors.dbt.profile import load_target
from connectors.errors import InputError
from connectors.platforms.bigquery import source as bigquery
from connectors.platforms.grouping import GroupedLog
from connectors.platforms.log_source import LogSource, Patterns
from connectors.platforms.snowflake import source as snowflake
from connectors.project import NodeKind, Project
from usage_advisor.analysis.models import in_production
from usage_advisor.config import Config
from usage_advisor.history.actors import tag_pattern
from usage_advisor.history.fingerprint import VERBATIM
from usage_advisor.inputs import Inputs


class NoWarehouseError(InputError):
    """Nothing names a warehouse that can be synced. Exported files still work."""


@dataclass(frozen=True)
class Connection:
    warehouses: list[LogSource]  # BigQuery has one for each project and region
    days_per_chunk: int
    blind_spots: list[str]  # reads that no grant would reveal


@contextmanager
def connected(inputs: Inputs, project: Project) -> Iterator[Connection]:
    config, folder = inputs.config, inputs.project_root or inputs.folder
    profile: dict[str, Any] = {}
    if not config.snowflake.connection:
        profile = load_target(folder, config.snowflake.target or config.bigquery.target) or {}
    kinds = (
        config.snowflake.connection and "snowflake",
        config.bigquery.projects and "bigquery",
        profile.get("type"),
        project.adapter,
        config.dialect,
    )
    kind = next((kind for kind in kinds if kind in ("snowflake", "bigquery")), None)
    if kind is None:
        raise NoWarehouseError(
            "Found no Snowflake or BigQuery to connect to. Run this in a dbt project that has a profile, "
            "or set `connection` under [snowflake] or `projects` under [bigquery] in advisor.toml. "
            "For another warehouse, export its log and run `advisor import FILE`."
        )
    if profile.get("type") != kind:
        profile = {}
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(TemporaryDirectory(prefix="advisor-")))
        grouped = cleanup.enter_context(closing(GroupedLog(scratch)))
        connect = _snowflake if kind == "snowflake" else _bigquery
        yield connect(config, profile, project, grouped, cleanup)


def _snowflake(
    config: Config, profile: dict[str, Any], project: Project, grouped: GroupedLog, cleanup: ExitStack
) -> Connection:
    settings = config.snowflake
    arguments = (
        snowflake.arguments_from_dbt(profile)
        if profile
        else snowflake.arguments_from_file(settings.connection)
    )
    arguments |= settings.model_dump(include={"role", "warehouse"}, exclude_none=True)
    session = cleanup.enter_context(closing(snowflake.Session(arguments, settings.timeout_seconds)))
    return Connection([snowflake.Snowflake(session, _patterns(config), grouped)], settings.days_per_chunk, [])


def _bigquery(
    config: Config, profile: dict[str, Any], project: Project, grouped: GroupedLog, cleanup: ExitStack
) -> Connection:
    settings = config.bigquery
    of_profile = [
        str(profile[key]) for key in ("execution_project", "project", "database") if profile.get(key)
    ]
    tables = (node.table for node in project.nodes.values() if node.table and node.kind is NodeKind.MODEL)
    of_models = sorted({in_production(table, config.production).rsplit(".", 2)[0] for table in tables})
    projects = list(dict.fromkeys(name.lower() for name in settings.projects or of_profile + of_models))
    if not projects:
        raise InputError("Found no BigQuery project. Set `projects` under [bigquery] in advisor.toml.")
    locations = settings.regions or [str(profile.get("location") or "us")]
    regions = list(dict.fromkeys(name.lower().removeprefix("region-") for name in locations))
    billed = settings.billing_project or [*of_profile, *projects][0]
    session = bigquery.Session(profile, billed, settings.max_gib_billed << 30, settings.timeout_seconds)
    cleanup.callback(session.close)
    return Connection(
        [
            bigquery.BigQuery(session, name, region, _patterns(config), grouped)
            for name in projects
            for region in regions
        ],
        settings.days_per_chunk,
        [
            f"Only jobs run in {', '.join(projects)} ({', '.join(regions)}) are synced. Add any other "
            "project that reads these tables to `projects` under [bigquery] in advisor.toml."
        ],
    )


def _patterns(config: Config) -> Patterns:
    return Patterns(client_tags=tag_pattern(config), verbatim=VERBATIM)
