"""Reaching Snowflake, by the dbt profile or connections.toml."""

from contextlib import closing

from connectors.platforms.connecting import Connection, Connector, Site
from connectors.platforms.snowflake.session import Session
from connectors.platforms.snowflake.settings import SnowflakeSettings
from connectors.platforms.snowflake.sign_in import arguments_from_dbt, arguments_from_file
from connectors.platforms.snowflake.source import Snowflake

_TEMPLATE = """\
# connection = "advisor"  # e.g.; a name in connections.toml, instead of the dbt profile
# target = "prod"  # e.g.; the dbt target to sign in with
# role = "ADVISOR"  # e.g.
# warehouse = "SMALL_WH"  # e.g.
# days_per_chunk = 30  # pulled and committed at a time
# timeout_seconds = 900
"""


def _open(settings: SnowflakeSettings, site: Site) -> Connection:
    arguments = arguments_from_dbt(site.profile) if site.profile else arguments_from_file(settings.connection)
    arguments |= settings.model_dump(include={"role", "warehouse"}, exclude_none=True)
    session = site.cleanup.enter_context(closing(Session(arguments, settings.timeout_seconds)))
    account = Snowflake(session, site.patterns, site.grouped_log)
    return Connection("snowflake", [account], logs=[account], days_per_chunk=settings.days_per_chunk)


CONNECTOR = Connector(_TEMPLATE, _open)
