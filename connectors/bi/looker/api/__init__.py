"""Looker's API: people, saved content, schedules, and its own history of queries."""

from collections.abc import Iterator

from connectors.bi.record import BiModel
from connectors.bi.tool import Site
from connectors.platforms.log_source import Access


def fetch(site: Site) -> BiModel:
    from connectors.bi.looker.api import pull  # only `sync` and `doctor` pay for the HTTP client

    return pull.fetch(site)


def check(site: Site) -> Iterator[Access]:
    from connectors.bi.looker.api import pull

    return pull.check(site)
