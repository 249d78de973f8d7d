"""Who read a model or its columns, and when they last did."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import SqlReference
from usage_advisor.history.actors import Actor
from usage_advisor.history.summary import Runs


def last_days(ran: Iterable[Runs], usage: ProjectUsage) -> dict[Actor, date]:
    """The latest first."""
    found: dict[Actor, date] = {}
    for runs in ran:
        for actor, offset in zip(runs.actors, runs.last_days, strict=True):
            found[actor] = max(usage.history.start + timedelta(offset), found.get(actor, date.min))
    latest_first = sorted(found, key=lambda actor: (date.max - found[actor], actor.label))
    return {actor: found[actor] for actor in latest_first}


def since(day: date, ran: Iterable[Runs], usage: ProjectUsage) -> list[str]:
    """Who ran any of them on that day or later, the latest first."""
    return list(dict.fromkeys(actor.label for actor, last in last_days(ran, usage).items() if last >= day))


def reads_of(model: Model, columns: Collection[str], usage: ProjectUsage) -> Iterator[Runs]:
    """That need any of the columns or, given none, the model. Its own hooks are no readers."""
    for reader in usage.readers.get(model, ()):
        if reader.runs and reader.owner is not model and _needs(reader, model, columns):
            yield reader.runs


def _needs(reader: SqlReference, model: Model, columns: Collection[str]) -> bool:
    if not columns:
        return model in reader.named
    return any(name in columns for name in (*reader.named.get(model, ()), *reader.starred.get(model, ())))
