"""Metabase, from its API: questions, models, dashboards, subscriptions and people."""

from collections.abc import Iterator

from connectors.bi.record import BiModel
from connectors.bi.tool import Site, Tool
from connectors.platforms.log_source import Access


def fetch(site: Site) -> BiModel:
    from connectors.bi.metabase import pull  # only `sync` and `doctor` pay for the HTTP client

    return pull.fetch(site)


def check(site: Site) -> Iterator[Access]:
    from connectors.bi.metabase import pull

    return pull.check(site)


TOOL = Tool(fetch=fetch, check=check, needs_path=False)
