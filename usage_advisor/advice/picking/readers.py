"""`advisor usage --reader`: all that a person, a job or a dashboard reads."""

from collections.abc import Sequence
from difflib import get_close_matches

from connectors.errors import InputError
from reports.document import ColumnUsage, Evidence, ModelUsage, Reader, Usage
from reports.document.usage import Dependent, OutsideTable, Reading


def narrowed_to_reader(answer: Usage, reader: str, complete: Usage) -> Usage:
    name = reader.lower()
    if name not in (known := _known_names(complete)):
        close = get_close_matches(name, sorted(known), n=1)
        remedy = f"Did you mean `{close[0]}`?" if close else "`advisor usage MODEL` names a model's readers."
        raise InputError(f"No person, job or dashboard called `{reader}` reads anything. {remedy}")
    models = filter(None, (_their_part(model, name) for model in answer.models))
    tables = complete.outside_dbt if answer.focus == "models" else []
    return Usage(
        window=answer.window,
        warnings=answer.warnings,
        focus=answer.focus,
        reader=reader,
        models=sorted(models, key=lambda model: (-model.evidence.asks, model.name)),
        outside_dbt=[
            OutsideTable(name=table.name, evidence=evidence_of(readings), readings=readings)
            for table in tables
            if (readings := _theirs(table.readings, name))
        ],
    )


def evidence_of(readings: list[Reading]) -> Evidence:
    """Readings do not tell queries or days, so those stay 0."""
    asking = [each for each in readings if each.role in ("reads", "peeks") and each.asks]
    return Evidence(
        asks=sum(each.asks for each in asking),
        people=_people(asking),
        dashboards=len({(each.tool, each.dashboard) for each in asking if each.dashboard}),
        last_read=max((each.last_read for each in readings), default=None),
        readers=[Reader.model_validate(dict(each)) for each in asking],
    )


def _their_part(model: ModelUsage, name: str) -> ModelUsage | None:
    readings = _theirs(model.readings, name)
    saved = [each for each in model.dependents if _is_reader(each) and each.name.lower() == name]
    if not (readings or saved):
        return None
    needed = {read.name for reading in readings for read in reading.columns}
    needed.update(column for each in saved for column in each.columns)
    columns = [_as_read(column, readings) for column in model.columns if column.name in needed]
    theirs = {
        "evidence": evidence_of(readings),
        "readings": readings,
        "dependents": saved,
        "columns": columns,
    }
    return model.model_copy(update={**theirs, "joins": [], "monthly_read_cost": None})


def _as_read(column: ColumnUsage, readings: list[Reading]) -> ColumnUsage:
    reads = [(reading, read) for reading in readings for read in reading.columns if read.name == column.name]
    asked = [(reading, read) for reading, read in reads if reading.role == "reads" and read.asks]
    return ColumnUsage(
        name=column.name,
        status=column.status,
        reason=column.reason,
        sources=column.sources,
        asks=sum(read.asks for _, read in asked),
        people=_people([reading for reading, _ in asked]),
        last_read=max((read.last_read for _, read in reads), default=None),
    )


def _people(readings: Sequence[Reading]) -> int:
    """A BI account that hides its viewers counts as one."""
    return len({each.name for each in readings if each.kind in ("person", "bi")})


def _theirs(readings: list[Reading], name: str) -> list[Reading]:
    return [reading for reading in readings if name in _names_of(reading)]


def _known_names(usage: Usage) -> set[str]:
    things: list[ModelUsage | OutsideTable] = [*usage.models, *usage.outside_dbt]
    logged = {name for thing in things for reading in thing.readings for name in _names_of(reading)}
    saved = {each.name.lower() for model in usage.models for each in model.dependents if _is_reader(each)}
    return logged | saved


def _names_of(reading: Reading) -> list[str]:
    """Two tools may each have a dashboard of one name, so it also goes by both."""
    dashboard = (
        [reading.dashboard, f"{reading.tool} dashboard {reading.dashboard}"] if reading.dashboard else []
    )
    return [name.lower() for name in (reading.name, *dashboard)]


def _is_reader(dependent: Dependent) -> bool:
    return dependent.is_content or dependent.kind in ("view", "routine")
