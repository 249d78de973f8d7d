"""PostgreSQL."""

from connectors.platforms.ddl import Ddl
from connectors.platforms.platform import Platform
from connectors.platforms.postgres.syntax import SYNTAX

PLATFORM = Platform(
    dialect="postgres",
    title="PostgreSQL",
    syntax=SYNTAX,
    ddl=Ddl(longest_name=63, incomplete_types=("user-defined", "array"), views_block_drops=True),
    blind_spots=("The log does not show who reads a replica, unless the replica's log is given too.",),
)
