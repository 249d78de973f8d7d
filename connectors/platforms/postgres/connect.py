"""Reaching PostgreSQL: its catalog by the dbt profile, and its log in files."""

from contextlib import closing

from connectors.errors import InputError
from connectors.platforms.connecting import Connection, Connector, Site
from connectors.platforms.postgres.session import Session
from connectors.platforms.postgres.settings import PostgresSettings
from connectors.platforms.postgres.source import Database, LogFiles

_TEMPLATE = """\
# log = "/var/log/postgresql"  # e.g.; the server's log: a file, folder or glob, or a list of them
# target = "prod"  # e.g.; the dbt target to sign in with
# timeout_seconds = 900
"""


def _open(settings: PostgresSettings, site: Site) -> Connection:
    if not site.profile:
        raise InputError(
            "Found no dbt profile for PostgreSQL. Run this in a dbt project that has one, and name its "
            "`target` under [postgres] in advisor.toml. Or read the log alone: `advisor import FOLDER`."
        )
    session = site.cleanup.enter_context(closing(Session(site.profile, settings.timeout_seconds)))
    paths = [settings.log] if isinstance(settings.log, str) else settings.log or []
    files = LogFiles(site.folder, paths, site.patterns.client_tags, session)
    return Connection("postgres", [Database(session)], files=files)


CONNECTOR = Connector(_TEMPLATE, _open)
