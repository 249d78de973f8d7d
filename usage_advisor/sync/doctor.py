"""`advisor doctor`: is everything in place for advice that can be trusted?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from connectors.catalog import Table
from connectors.dbt.artifacts import read_project
from connectors.errors import InputError, ServiceError
from connectors.names import TableName
from connectors.platforms.log_source import Access, Notice
from connectors.project import NodeKind, Project
from reports.formatting import count
from usage_advisor import pipeline
from usage_advisor.advice import trust
from usage_advisor.analysis.conventions import is_dev_place
from usage_advisor.analysis.doubts.mismatch import MISMATCHES
from usage_advisor.analysis.models import Model, make_models
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.config import Config
from usage_advisor.history import store as stores
from usage_advisor.inputs import Inputs
from usage_advisor.rules.phrases import listed
from usage_advisor.sync.connect import NoWarehouseError, connected
from usage_advisor.sync.pull import fetch_from_cloud, uses_cloud

_STALE_DAYS = 7


@dataclass(frozen=True)
class Result:
    status: Literal["ok", "warning", "fault"]  # a warning costs some advice; a fault, all or its safety
    subject: str
    text: str


def diagnose(inputs: Inputs) -> Iterator[Result]:
    """Changes neither the history nor the artifacts."""
    config = inputs.config  # a fault in it ends the checks
    try:
        project, warnings = (
            _from_cloud(config, inputs.project_root) if uses_cloud(inputs) else (inputs.project, [])
        )
    except (InputError, ServiceError) as error:
        project = Project()
        yield Result("fault", "dbt", str(error))
    else:
        yield from (Result("warning", "dbt", text) for text in warnings)
        yield from _artifacts(inputs, project)
    inputs = Inputs(inputs.options, project)
    if not inputs.options.log:
        yield from _connection(inputs)
    yield from _log(inputs)


def _from_cloud(config: Config, root: Path | None) -> tuple[Project, list[str]]:
    """The project as the next sync would leave it, and the warnings of fetching it."""
    with TemporaryDirectory(prefix="advisor-") as folder:
        warnings = fetch_from_cloud(config, Path(folder))
        return replace(read_project(Path(folder)), root=root), warnings


def _artifacts(inputs: Inputs, project: Project) -> Iterator[Result]:
    if not project.nodes:
        yield Result("warning", "dbt", "No project was found. Run this in one, or pass --dbt.")
        return
    models = [model for model in make_models(project, inputs.config) if model.node.kind is NodeKind.MODEL]
    yield Result("ok", "dbt", f"The manifest of {project.name} has {count(len(models), 'model')}.")
    yield from _compilation(models)
    if not (project.tables or inputs.options.catalog):
        remedy = "`dbt docs generate`, `advisor sync` and --catalog each provide the columns."
        yield Result("warning", "dbt", f"There is no catalog.json. {remedy}")
    yield from _placement(models)


def _compilation(models: list[Model]) -> Iterator[Result]:
    if uncompiled := [
        model.name for model in models if not (model.node.compiled_sql or model.node.is_python)
    ]:
        remedy = "Run `dbt docs generate` against production."
        yield Result("fault", "dbt", f"It has no compiled SQL for {listed(uncompiled)}. {remedy}")


def _placement(models: list[Model]) -> Iterator[Result]:
    tables = [TableName.of(model.table) for model in models if model.table]
    if tables and all(map(is_dev_place, tables)):
        schemas = sorted({table.container for table in tables})
        remedy = "Use production's manifest, or map the schemas under [production] in advisor.toml."
        yield Result("warning", "dbt", f"{listed(schemas)}: this looks like a dev target. {remedy}")
    if unplaced := [model.name for model in models if not model.labels]:
        remedy = "If they are not marts, place them under [layers] in advisor.toml."
        yield Result("warning", "dbt", f"No name or folder gives a layer to {', '.join(unplaced)}. {remedy}")


def _connection(inputs: Inputs) -> Iterator[Result]:
    try:
        with connected(inputs, inputs.project) as connection:
            for warehouse in connection.warehouses:
                yield from map(_of_access, warehouse.check())
            if connection.files:
                yield from map(_of_access, connection.files.check())
    except NoWarehouseError as error:
        yield Result("warning", "warehouse", str(error))
        if not inputs.store_path.is_file():
            yield Result("fault", "log", "There is no log, and no warehouse to sync one from.")
    except (InputError, ServiceError) as error:
        has_files_only = inputs.store_path.is_file() and not any(_last_sync(inputs))
        yield Result("warning" if has_files_only else "fault", "warehouse", str(error))


def _of_access(access: Access) -> Result:
    if not access.problem:
        return Result("ok", "warehouse", f"{access.what} can be read.")
    return Result("fault" if access.required else "warning", "warehouse", f"{access.what}: {access.problem}")


def _log(inputs: Inputs) -> Iterator[Result]:
    if not (inputs.options.log or inputs.store_path.is_file()):
        remedy = "Run `advisor sync` or `advisor import FILE`."
        yield Result("warning", "log", f"There is no history yet. {remedy}")
        return
    try:
        analysis = pipeline.run(inputs)
    except InputError as error:
        yield Result("fault", "log", str(error))
        return
    usage, doubts = analysis.project_usage, analysis.outcome.liveness.doubts
    yield from _days(usage)
    mismatches = [doubt for doubt in doubts if doubt.cause in MISMATCHES]
    others = [doubt for doubt in doubts if doubt.cause not in MISMATCHES]
    warnings = list(trust.warnings(usage, others))
    for text in trust.warnings(usage, mismatches):
        if text not in warnings:
            yield Result("fault", "log", text)
    yield from (Result("warning", "log", text) for text in warnings)
    if not inputs.options.log:
        _, notices = _last_sync(inputs)
        yield from (Result("warning", "log", notice.text) for notice in notices)


def _days(usage: ProjectUsage) -> Iterator[Result]:
    days = usage.history.days
    yield Result("ok", "log", f"It has {count(len(days), 'day')} of data, from {days[0]} to {days[-1]}.")
    if (age := (date.today() - days[-1]).days) > _STALE_DAYS:
        text = f"It ended {age} days ago, so newer readers are unseen. Sync or import."
        yield Result("warning", "log", text)
    if usage.gaps:
        periods = listed([f"{gap.first} to {gap.last}" for gap in usage.gaps])
        text = f"It has no data for {periods}. Import those days if there were queries."
        yield Result("warning", "log", text)


def _last_sync(inputs: Inputs) -> tuple[dict[str, Table], list[Notice]]:
    with stores.reading(inputs.store_path) as store:
        return store.catalog()
