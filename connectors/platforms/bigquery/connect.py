"""Reaching BigQuery, which has a log and a catalog for each project in each region."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress

from connectors.errors import InputError, ServiceError
from connectors.notices import Notice
from connectors.platforms.bigquery.audit import AuditLog
from connectors.platforms.bigquery.session import Cap, Session
from connectors.platforms.bigquery.settings import BigQuerySettings
from connectors.platforms.bigquery.sign_in import default_project
from connectors.platforms.bigquery.source import BigQuery
from connectors.platforms.connecting import Connection, Connector, Site

_TEMPLATE = """\
# projects = []  # every project whose jobs read your models; otherwise the profile's and the models'
# regions = []  # otherwise the profile's location, or else where the models are
# billing_project = "acme-analytics"  # e.g.; where the advisor's own queries run
# max_gib_billed = 100  # the cap on each of them; once set, BigQuery's own estimate must be under it
# target = "prod"  # e.g.; the dbt target to sign in with
# days_per_chunk = 30
# timeout_seconds = 900
"""


def _open(settings: BigQuerySettings, site: Site) -> Connection:
    projects = _projects(settings, site)
    billed = settings.billing_project or [*_projects_of_profile(site), *projects][0]
    cap = Cap(settings.max_gib_billed << 30, is_firm="max_gib_billed" in settings.model_fields_set)
    session = site.cleanup.enter_context(
        closing(Session(site.profile, billed, cap, settings.timeout_seconds))
    )
    named = settings.regions or [str(site.profile.get("location") or "")]
    regions = _ids([name.lower().removeprefix("region-") for name in named if name])
    homes = site.databases or projects
    regions_of_models = _regions_of_models(session, site)
    regions = regions or _ids(regions_of_models) or ["us"]
    places = [
        BigQuery(session, project, region, site.patterns, site.grouped_log)
        for project in projects
        for region in regions
    ]
    audit_logs = [
        AuditLog(session, home, site.schemas.get(home, ()), projects, site.patterns.client_tags)
        for home in homes
    ]
    return Connection(
        "bigquery",
        places,
        logs=[*places, *audit_logs],
        days_per_chunk=settings.days_per_chunk,
        flaws=[_other_region(region) for region in regions_of_models if region not in regions],
    )


def _projects(settings: BigQuerySettings, site: Site) -> list[str]:
    names = settings.projects or [*_projects_of_profile(site), *site.databases]
    if not names and (project := default_project()):
        names = [project]
    if not names:
        raise InputError("Found no BigQuery project. Set `projects` under [bigquery] in advisor.toml.")
    return _ids(names)


def _projects_of_profile(site: Site) -> list[str]:
    keys = ("execution_project", "project", "database")
    return [str(site.profile[key]) for key in keys if site.profile.get(key)]


def _regions_of_models(session: Session, site: Site) -> list[str]:
    """A job that reads a dataset runs in its region."""
    regions: set[str] = set()
    for project in site.databases:
        with suppress(ServiceError):  # the catalog needs the same role, and its failure gives the remedy
            found = session.regions_of_datasets(project)
            regions.update(found[dataset] for dataset in site.schemas.get(project, ()) if dataset in found)
    return sorted(regions)


def _other_region(region: str) -> Notice:
    return Notice(
        f"other-region-{region}",
        f"Datasets of the project are in the region {region}, whose jobs are not synced.",
        f'Add "{region}" to `regions` under [bigquery] in advisor.toml.',
        hides_readers=True,
    )


def _ids(names: Sequence[str]) -> list[str]:
    """They are written into SQL, where they cannot be bound."""
    for name in names:
        if not re.fullmatch(r"[a-z0-9][a-z0-9.:-]*", name.lower()):
            raise InputError(
                f"{name!r} is not the id of a BigQuery project or region. "
                "Correct `projects` or `regions` under [bigquery] in advisor.toml."
            )
    return list(dict.fromkeys(name.lower() for name in names))


CONNECTOR = Connector(_TEMPLATE, _open)
