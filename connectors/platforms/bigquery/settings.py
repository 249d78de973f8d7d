"""`[bigquery]` in advisor.toml."""

from connectors.platforms.settings import Settings
from connectors.settings import Count


class BigQuerySettings(Settings):
    projects: list[str] = []  # in which jobs run or tables live
    regions: list[str] = []
    billing_project: str | None = None
    max_gib_billed: Count = 100  # for each of our queries
    days_per_chunk: Count = 30

    @property
    def names_warehouse(self) -> bool:
        return bool(self.projects)


SECTION = BigQuerySettings
