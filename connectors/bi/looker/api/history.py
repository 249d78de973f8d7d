"""System Activity: which dashboard ran which fields, for whom. It also has what the cache answered."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from msgspec.structs import replace

from connectors.bi.entries import Document, Entry
from connectors.bi.http import RefusedError
from connectors.bi.looker.api.client import Sdk
from connectors.bi.looker.api.queries import decoded, field_ids, is_of_warehouse
from connectors.bi.record import Run

KEPT_DAYS = 90
ROW_LIMIT = 5000  # Looker's own, and the call has no offset

_WEEK = timedelta(days=7)
_FIELDS = [
    *("history.created_date", "history.real_dash_id", "history.query_run_count", "user.id"),
    *("query.model", "query.view", "query.formatted_fields", "query.filters"),
]


def runs(sdk: Sdk) -> list[Run]:
    end = datetime.combine(date.today() + timedelta(days=2), time())  # Looker's day may be ahead of ours
    counts: Counter[Run] = Counter()
    last_days: dict[Run, date] = {}
    for week in range(KEPT_DAYS // 7 + 2):
        for row in _all_rows(sdk, end - (week + 1) * _WEEK, end - week * _WEEK):
            if row["query.view"] and is_of_warehouse(row["query.model"]):
                run, day = _run(row), row["history.created_date"].day
                counts[run] += int(row["history.query_run_count"].value or 1)
                last_days[run] = max(day or date.today(), last_days.get(run, date.min))
    return [replace(run, count=count, last_day=last_days[run]) for run, count in counts.items()]


def rows(sdk: Sdk, start: datetime, end: datetime, limit: int) -> list[Entry]:
    period = f"{start:%Y-%m-%d %H:%M:%S} to {end:%Y-%m-%d %H:%M:%S}"  # without its end
    query = {"model": "system__activity", "view": "history", "fields": _FIELDS, "limit": str(limit)}
    text = sdk.run_inline_query("json", query | {"filters": {"history.created_time": period}})
    reply = decoded(Entry(text, Document("Looker's System Activity")))
    if not isinstance(reply.value, list) or any("looker_error" in row for row in reply.items()):
        raise RefusedError("Looker could not run a query on System Activity. See its log.", 200)
    return reply.items()


def _all_rows(sdk: Sdk, start: datetime, end: datetime) -> Iterator[Entry]:
    found = rows(sdk, start, end, ROW_LIMIT)
    if len(found) < ROW_LIMIT:
        yield from found
        return
    half = timedelta(seconds=(end - start).total_seconds() // 2)
    if not half:
        raise RefusedError(f"Looker's history has over {ROW_LIMIT} rows for one second.", 200)
    yield from _all_rows(sdk, start, start + half)
    yield from _all_rows(sdk, start + half, end)


def _run(row: Entry) -> Run:
    """Without its day and its count."""
    listed = row["query.formatted_fields"]
    is_json = not isinstance(listed.value, str) or listed.text.startswith("[")
    names = [each.text for each in decoded(listed).items()] if is_json else listed.text.split(",")
    names += [each.key for each in decoded(row["query.filters"]).children()]
    return Run(
        dataset=row["query.view"].name,
        fields=field_ids(names),
        last_day=date.min,
        dashboard=row["history.real_dash_id"].text or None,
        person=row["user.id"].text or None,
    )
