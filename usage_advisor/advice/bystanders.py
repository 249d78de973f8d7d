"""Who needs nothing that a cut removes, and yet would notice it: monitors, and people who peeked."""

from collections.abc import Iterator

from reports.document.usage import Reading
from reports.formatting import count, day, few
from usage_advisor.advice.readings import Readings
from usage_advisor.analysis.references import Parts


def who_would_notice(removes: Parts, readings: Readings) -> Iterator[str]:
    found = readings.ledger.readings(readings.of_bystanders(removes)) if removes else []
    if monitors := [reading for reading in found if reading.role == "monitors"]:
        columns = sorted({read.name for reading in monitors for read in reading.columns})
        yield (
            f"Monitoring by {few(_names(monitors))} names {few(columns) or 'what goes'}, last on "
            f"{_last(monitors)}. Those queries will fail until they are changed."
        )
    if peeks := [reading for reading in found if reading.role == "peeks"]:
        names = _names(peeks)
        yield f"{count(len(names), 'reader')} peeked with `select *`, last on {_last(peeks)}: {few(names)}."


def _names(readings: list[Reading]) -> list[str]:
    return list(dict.fromkeys(reading.name for reading in readings))


def _last(readings: list[Reading]) -> str:
    return day(max(reading.last_read for reading in readings))
