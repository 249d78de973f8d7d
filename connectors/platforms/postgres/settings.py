"""`[postgres]` in advisor.toml."""

from connectors.platforms.settings import Settings


class PostgresSettings(Settings):
    log: str | list[str] | None = None

    @property
    def names_warehouse(self) -> bool:
        return bool(self.log)


SECTION = PostgresSettings
