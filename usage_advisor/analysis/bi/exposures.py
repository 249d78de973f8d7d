"""The dashboards that a dbt exposure stands for."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from connectors.project import Exposure
from usage_advisor.analysis.bi.things import BiDashboard


def dashboards_of(exposure: Exposure, dashboards: Iterable[BiDashboard]) -> list[BiDashboard]:
    """By its URL or, if it has none, by its name: a namesake at another address is another dashboard."""
    return [each for each in dashboards if each.record.tiles and _is_exposed(each, exposure)]


def _is_exposed(dashboard: BiDashboard, exposure: Exposure) -> bool:
    each = dashboard.record
    if not exposure.url:
        return _words(exposure.name) in (_words(each.title), _words(each.id))
    host, path = _address(exposure.url)
    known = [_address(url)[0] for url in (each.url, dashboard.source.site.settings.url) if url]
    if any(other and other != host for other in known):
        return False
    # An id that is only a number could be any tool's.
    is_telling = any(known) or not each.id.isdigit()
    by_id = rf".*/{re.escape(each.noun)}s?(-next)?/(\w+(::|/))?{re.escape(each.id.lower())}((?<=\d)-.*|/.*)?"
    return (bool(each.url) and path == _address(each.url or "")[1]) or (
        is_telling and bool(re.fullmatch(by_id, path))
    )


def _address(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url.lower())
    except ValueError:
        return url, ""
    return parts.hostname or "", unquote(parts.path).rstrip("/")


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.lower()).strip() or name
