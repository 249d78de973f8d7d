"""The part of `advisor doctor` that talks to the warehouse."""

from collections.abc import Iterator

from connectors.errors import ServiceError
from connectors.platforms.connecting import Connection
from connectors.platforms.log_source import SAMPLE_DAYS, Access, FileSource, Forecast, LogSource, Warehouse
from reports.formatting import count
from usage_advisor.config import Prices
from usage_advisor.sync.result import Result


def try_connection(connection: Connection, prices: Prices, *, is_first_sync: bool) -> Iterator[Result]:
    parts: list[Warehouse | LogSource | FileSource | None] = [
        *connection.warehouses,
        *connection.logs,
        connection.files,
    ]
    accesses = [access for part in dict.fromkeys(parts) if part for access in part.check()]
    yield from map(of_access, accesses)
    yield from (Result("fault", "warehouse", flaw.text, "settings-miss-readers") for flaw in connection.flaws)
    if is_first_sync and not any(access.required and access.problem for access in accesses):
        for log in connection.logs:
            yield from _first_sync(log, prices)


def of_access(access: Access) -> Result:
    what = f"{access.what} ({access.place})" if access.place else access.what
    code = f"{access.what} {access.code}".strip()
    if not access.problem:
        return Result("ok", "warehouse", f"{what} can be read.", code)
    return Result("fault" if access.required else "warning", "warehouse", f"{what}: {access.problem}", code)


def _first_sync(log: LogSource, prices: Prices) -> Iterator[Result]:
    try:
        forecast = log.forecast()
    except ServiceError as error:
        yield Result("warning", "warehouse", f"The size of a first sync is not known. {error}", "no-forecast")
        return
    if forecast and forecast.queries:
        yield Result("ok", "warehouse", _in_words(forecast, log, prices), "forecast")
    elif forecast:
        text = (
            f"{log.source} has no queries in the last {SAMPLE_DAYS} days. Is it the right account or region?"
        )
        yield Result("warning", "warehouse", text, "no-queries")


def _in_words(forecast: Forecast, log: LogSource, prices: Prices) -> str:
    cost = "a cost that depends on the warehouse"
    if forecast.cost is not None:
        cost = (
            f"about {max(0.01, forecast.cost * getattr(prices, forecast.cost_unit)):,.2f} {prices.currency}"
        )
    queries = count(forecast.queries, "query", "queries")
    return (
        f"Going by the last {SAMPLE_DAYS} days, a first sync of {log.source} ({log.kept_days} days) "
        f"will group about {queries} and scan {forecast.scanned_bytes / 2**30:,.2f} GiB, for {cost}. "
        "`--days` pulls less."
    )
