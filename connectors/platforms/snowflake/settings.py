"""`[snowflake]` in advisor.toml."""

from connectors.platforms.settings import Settings
from connectors.settings import Count


class SnowflakeSettings(Settings):
    connection: str | None = None  # in connections.toml, instead of the dbt profile
    role: str | None = None
    warehouse: str | None = None
    days_per_chunk: Count = 30

    @property
    def names_warehouse(self) -> bool:
        return bool(self.connection)

    @property
    def needs_profile(self) -> bool:
        return not self.connection


SECTION = SnowflakeSettings
