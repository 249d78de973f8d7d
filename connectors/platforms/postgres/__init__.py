"""PostgreSQL."""

from connectors.platforms.ddl import Ddl
from connectors.platforms.platform import Platform, ServerLogReader
from connectors.platforms.postgres.syntax import SYNTAX


def _server_log() -> ServerLogReader:
    from connectors.platforms.postgres import log

    return log


PLATFORM = Platform(
    dialect="postgres",
    title="PostgreSQL",
    server_log=_server_log,
    syntax=SYNTAX,
    ddl=Ddl(
        longest_name=63,
        incomplete_types=("user-defined", "array"),
        views_block_drops=True,
        has_separate_databases=True,
    ),
    blind_spots=("The log does not show who reads a replica, unless the replica's log is given too.",),
)
