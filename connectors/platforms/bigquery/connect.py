"""Reaching BigQuery, which has a log and a catalog for each project in each region."""

from contextlib import closing

from connectors.errors import InputError
from connectors.platforms.bigquery.session import Session
from connectors.platforms.bigquery.source import BigQuery
from connectors.platforms.connecting import Connection, Connector, Settings, Site
from connectors.platforms.log_source import Notice
from connectors.settings import Count

_TEMPLATE = """\
# projects = []  # every project whose jobs read your models; otherwise the profile's and the models'
# regions = []  # otherwise the profile's location, or "us"
# billing_project = "acme-analytics"  # e.g.; where the advisor's own queries run
# max_gib_billed = 100  # the cap on each of them
# target = "prod"  # e.g.; the dbt target to sign in with
# days_per_chunk = 30
# timeout_seconds = 900
"""


class BigQuerySettings(Settings):
    projects: list[str] = []  # in which jobs run or tables live
    regions: list[str] = []
    billing_project: str | None = None
    max_gib_billed: Count = 100  # for each of our queries
    days_per_chunk: Count = 30

    @property
    def names_warehouse(self) -> bool:
        return bool(self.projects)


def _open(settings: BigQuerySettings, site: Site) -> Connection:
    projects, regions = _projects(settings, site), _regions(settings, site)
    billed = settings.billing_project or [*_projects_of_profile(site), *projects][0]
    session = Session(site.profile, billed, settings.max_gib_billed << 30, settings.timeout_seconds)
    site.cleanup.enter_context(closing(session))
    places = [
        BigQuery(session, project, region, site.patterns, site.grouped_log)
        for project in projects
        for region in regions
    ]
    elsewhere = Notice(
        "other-projects",
        f"Only jobs run in {', '.join(projects)} ({', '.join(regions)}) are synced. "
        "Add any other project that reads these tables to `projects` under [bigquery] in advisor.toml.",
    )
    return Connection(
        "bigquery", places, logs=places, days_per_chunk=settings.days_per_chunk, blind_spots=[elsewhere]
    )


def _projects(settings: BigQuerySettings, site: Site) -> list[str]:
    names = settings.projects or [*_projects_of_profile(site), *site.databases]
    if not names:
        raise InputError("Found no BigQuery project. Set `projects` under [bigquery] in advisor.toml.")
    return list(dict.fromkeys(name.lower() for name in names))


def _projects_of_profile(site: Site) -> list[str]:
    keys = ("execution_project", "project", "database")
    return [str(site.profile[key]) for key in keys if site.profile.get(key)]


def _regions(settings: BigQuerySettings, site: Site) -> list[str]:
    locations = settings.regions or [str(site.profile.get("location") or "us")]
    return list(dict.fromkeys(name.lower().removeprefix("region-") for name in locations))


CONNECTOR = Connector(BigQuerySettings, _TEMPLATE, _open)
