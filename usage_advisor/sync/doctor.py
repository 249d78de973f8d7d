"""`advisor doctor`: is everything in place for advice that can be trusted?"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from connectors.catalog import Table
from connectors.dbt.artifacts import read_project
from connectors.errors import InputError, ServiceError
from connectors.platforms.log_source import Notice
from connectors.project import NodeKind, Project
from reports.formatting import count
from usage_advisor import pipeline
from usage_advisor.advice import trust
from usage_advisor.analysis.models import make_models
from usage_advisor.history import store as stores
from usage_advisor.inputs import Inputs
from usage_advisor.rules.phrases import listed
from usage_advisor.sync.connect import NoWarehouseError, connected
from usage_advisor.sync.pull import fetch_from_cloud

_DEV_SCHEMA = re.compile(r"(^|[._-])dev([._-]|$)|\.dbt_(?!prod)")
_STALE_DAYS = 7


@dataclass(frozen=True)
class Result:
    status: Literal["ok", "warning", "fault"]  # a warning costs some advice; a fault, all or its safety
    subject: str
    text: str


def diagnose(inputs: Inputs) -> Iterator[Result]:
    """Changes neither the history nor the artifacts."""
    yield from _artifacts(inputs)
    if not inputs.options.log:
        yield from _connection(inputs)
    yield from _log(inputs)


def _artifacts(inputs: Inputs) -> Iterator[Result]:
    config = inputs.config
    try:
        if config.dbt_cloud.job_id and not inputs.options.dbt:
            with TemporaryDirectory(prefix="advisor-") as folder:
                yield from (Result("warning", "dbt", text) for text in fetch_from_cloud(config, Path(folder)))
                inputs.project = replace(read_project(Path(folder)), root=inputs.project_root)
        project = inputs.project
    except (InputError, ServiceError) as error:
        inputs.project = Project()
        yield Result("fault", "dbt", str(error))
        return
    if not project.nodes:
        yield Result("warning", "dbt", "No project was found. Run this in one, or pass --dbt.")
        return
    models = [model for model in make_models(project, config) if model.node.kind is NodeKind.MODEL]
    yield Result("ok", "dbt", f"The manifest of {project.name} has {count(len(models), 'model')}.")
    if uncompiled := [m.name for m in models if not (m.node.compiled_sql or m.node.path.endswith(".py"))]:
        remedy = "Run `dbt docs generate` against production."
        yield Result("fault", "dbt", f"It has no compiled SQL for {listed(uncompiled)}. {remedy}")
    if not (project.tables or inputs.options.catalog):
        remedy = "`dbt docs generate`, `advisor sync` and --catalog each provide the columns."
        yield Result("warning", "dbt", f"There is no catalog.json. {remedy}")
    schemas = sorted({model.table.rpartition(".")[0] for model in models if model.table})
    if schemas and all(_DEV_SCHEMA.search(schema) for schema in schemas):
        remedy = "Use production's manifest, or map the schemas under [production] in advisor.toml."
        yield Result("warning", "dbt", f"{listed(schemas)}: this looks like a dev target. {remedy}")
    if unplaced := [model.name for model in models if not model.labels]:
        remedy = "If they are not marts, place them under [layers] in advisor.toml."
        yield Result("warning", "dbt", f"No name or folder gives a layer to {', '.join(unplaced)}. {remedy}")


def _connection(inputs: Inputs) -> Iterator[Result]:
    try:
        with connected(inputs, inputs.project) as connection:
            for warehouse in connection.warehouses:
                for access in warehouse.check():
                    if access.problem:
                        status: Literal["fault", "warning"] = "fault" if access.required else "warning"
                        yield Result(status, "warehouse", f"{access.what}: {access.problem}")
                    else:
                        yield Result("ok", "warehouse", f"{access.what} can be read.")
    except (InputError, ServiceError) as error:
        has_files_only = inputs.store_path.is_file() and not any(_last_sync(inputs))
        is_needed = not isinstance(error, NoWarehouseError) and not has_files_only
        yield Result("fault" if is_needed else "warning", "warehouse", str(error))
        if not inputs.store_path.is_file() and not is_needed:
            yield Result("fault", "log", "There is no log, and no warehouse to sync one from.")


def _log(inputs: Inputs) -> Iterator[Result]:
    if not (inputs.options.log or inputs.store_path.is_file()):
        yield Result(
            "warning", "log", "There is no history yet. Run `advisor sync` or `advisor import FILE`."
        )
        return
    try:
        usage = pipeline.run(inputs).project_usage
    except InputError as error:
        yield Result("fault", "log", str(error))
        return
    days, gaps = usage.history.days, usage.history.gaps
    yield Result("ok", "log", f"It has {count(len(days), 'day')} of data, from {days[0]} to {days[-1]}.")
    if (age := (date.today() - days[-1]).days) > _STALE_DAYS:
        yield Result(
            "warning", "log", f"It ended {age} days ago, so newer readers are unseen. Sync or import."
        )
    if gaps:
        periods = listed([f"{start} to {end}" for start, end in gaps])
        yield Result(
            "warning", "log", f"It has no data for {periods}. Import those days if there were queries."
        )
    for text in trust.warnings(usage):
        yield Result("fault" if text == usage.mismatch.warning else "warning", "log", text)
    if not inputs.options.log:
        yield from (Result("warning", "log", notice.text) for notice in _last_sync(inputs)[1])


def _last_sync(inputs: Inputs) -> tuple[dict[str, Table], list[Notice]]:
    with stores.reading(inputs.store_path) as store:
        return store.catalog()
