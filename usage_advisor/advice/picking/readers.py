"""`advisor usage --reader`: all that a person, a job or a dashboard reads."""

from collections.abc import Sequence
from difflib import get_close_matches

from connectors.errors import InputError
from reports.document import ColumnUsage, Evidence, ModelUsage, Reader, Usage
from reports.document.ledger import CompleteUsage, Ledger, Who
from reports.document.usage import Dependent, OutsideTable, Reading


def narrowed_to_reader(answer: Usage, reader: str, complete: CompleteUsage) -> Usage:
    name, ledger = reader.lower(), complete.ledger
    places = places_of(reader, ledger)
    if not places and name not in (known := _known_names(complete)):
        close = get_close_matches(name, sorted(known), n=1)
        remedy = f"Did you mean `{close[0]}`?" if close else "`advisor usage MODEL` names a model's readers."
        raise InputError(f"No person, job or dashboard called `{reader}` reads anything. {remedy}")

    def theirs(model: ModelUsage) -> list[Reading]:
        if answer.focus == "models":
            return ledger.readings(ledger.models[model.name], places)
        return [reading for reading in model.readings if name in _names_of(reading)]

    models = filter(None, (_their_part(model, theirs(model), name) for model in answer.models))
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
            if (readings := ledger.readings(ledger.tables[table.name], places))
        ],
    )


def places_of(reader: str, ledger: Ledger) -> set[int]:
    name = reader.lower()
    return {place for place, who in enumerate(ledger.readers) if name in _names_of(who)}


def evidence_of(readings: list[Reading]) -> Evidence:
    asking = [each for each in readings if each.role in ("reads", "peeks") and each.asks]
    return Evidence(
        queries=None,
        days=None,
        asks=sum(each.asks for each in asking),
        people=_people(asking),
        dashboards=len({(each.tool, each.dashboard) for each in asking if each.dashboard}),
        last_read=max((each.last_read for each in readings), default=None),
        readers=_readers(asking),
    )


def _readers(readings: list[Reading]) -> list[Reader]:
    """One who both reads and peeks is one reader. The busiest first."""
    found: dict[tuple[str | None, ...], Reader] = {}
    for each in readings:
        blank = Reader(name=each.name, kind=each.kind, tool=each.tool, dashboard=each.dashboard, asks=0)
        found.setdefault((each.name, each.kind, each.tool, each.dashboard), blank).asks += each.asks
    return sorted(found.values(), key=lambda reader: -reader.asks)


def _their_part(model: ModelUsage, readings: list[Reading], name: str) -> ModelUsage | None:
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
        queries=None,
        days=None,
        asks=sum(read.asks for _, read in asked),
        people=_people([reading for reading, _ in asked]),
        last_read=max((read.last_read for _, read in reads), default=None),
    )


def _people(readings: Sequence[Reading]) -> int:
    """A BI account that hides its viewers counts as one."""
    return len({each.name for each in readings if each.kind in ("person", "bi")})


def _known_names(usage: CompleteUsage) -> set[str]:
    logged = {name for who in usage.ledger.readers for name in _names_of(who)}
    saved = {each.name.lower() for model in usage.models for each in model.dependents if _is_reader(each)}
    return logged | saved


def _names_of(who: Who | Reader) -> list[str]:
    """Two tools may each have a dashboard of one name, so it also goes by both."""
    dashboard = [who.dashboard, f"{who.tool} dashboard {who.dashboard}"] if who.dashboard else []
    return [name.lower() for name in (who.name, *dashboard)]


def _is_reader(dependent: Dependent) -> bool:
    return dependent.is_content or dependent.kind in ("view", "routine")
