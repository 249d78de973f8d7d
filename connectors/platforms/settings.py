"""The platforms' sections of advisor.toml. Every command reads them, so they import little."""

from importlib import import_module
from importlib.util import find_spec

from connectors.platforms import platforms
from connectors.settings import Count, Section


class Settings(Section):
    """A platform's section of advisor.toml."""

    target: str | None = None  # of the dbt profile
    timeout_seconds: Count = 900

    @property
    def names_warehouse(self) -> bool:
        """Whether it alone shows that this is the platform to read."""
        return False

    @property
    def needs_profile(self) -> bool:
        return True


def sections() -> dict[str, type[Settings]]:
    """By dialect, for each platform that can be synced."""
    modules = {dialect: f"{__package__}.{dialect}.settings" for dialect in platforms()}
    return {dialect: import_module(name).SECTION for dialect, name in modules.items() if find_spec(name)}
