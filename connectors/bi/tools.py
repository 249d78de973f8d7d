"""Finding a tool's module, and keeping what its API gave between one `sync` and the next."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from pathlib import Path

import msgspec

from connectors.atomic_write import own_folder, write_atomically
from connectors.bi.record import BiModel, Place, Unreadable
from connectors.bi.tool import BiSettings, Site, Tool
from connectors.errors import InputError
from connectors.project import Project


@dataclass(frozen=True, eq=False)
class Source:
    """One `[[bi]]`, and all that is known of it."""

    site: Site
    model: BiModel

    @property
    def tool(self) -> str:
        return self.site.settings.tool


def sites(listed: Sequence[BiSettings], folder: Path, project: Project) -> list[Site]:
    """dbt's semantic layer needs no `[[bi]]`."""
    is_implied = project.semantic_layer and all(settings.tool != "dbt" for settings in listed)
    implied = [BiSettings(tool="dbt")] if is_implied else []
    return [Site(settings, folder, project) for settings in (*listed, *implied)]


def tool_of(site: Site) -> Tool:
    tool: Tool = import_module(f"{__package__}.{site.settings.tool}").TOOL
    return tool


def read(site: Site, synced: Path) -> Source:
    """Its files as they are now, and its API as the last `sync` left it in the folder `synced`."""
    tool = tool_of(site)
    _check_settings(site, tool)
    has_files = site.settings.path or not tool.needs_path
    model = tool.read(site) if tool.read and has_files else BiModel()
    return Source(site, model + _fetched(site, synced) if site.settings.url else model)


def sync(site: Site, synced: Path) -> BiModel | None:
    """None if there is no API to read. A failure leaves the last copy whole."""
    tool = tool_of(site)
    _check_settings(site, tool)
    if not (tool.fetch and site.settings.url):
        return None
    model = msgspec.structs.replace(tool.fetch(site), fetched_on=date.today())
    write_atomically(own_folder(synced) / _copy_name(site), msgspec.json.encode(model), private=True)
    return model


def names(sources: Iterable[Source]) -> dict[tuple[str, str, str], str]:
    """Of people and dashboards, by the tool, kind and id that the log's marks give."""
    found = {}
    for source in sources:
        for person in source.model.people:
            found[source.tool, "person", person.id] = person.email or person.name
        for dashboard in source.model.dashboards:
            if dashboard.noun == "dashboard":
                found[source.tool, "dashboard", dashboard.id] = dashboard.title
    return found


def _fetched(site: Site, synced: Path) -> BiModel:
    try:
        return msgspec.json.decode((synced / _copy_name(site)).read_bytes(), type=BiModel)
    except (OSError, msgspec.DecodeError):
        place = Place(f"the {site.settings.tool} API")
        return BiModel(unreadable=(Unreadable(place=place, problem="`advisor sync` has not read it yet"),))


def _copy_name(site: Site) -> str:
    return f"{site.settings.tool}-{hashlib.sha256(str(site.settings.url).encode()).hexdigest()[:8]}.json"


def _check_settings(site: Site, tool: Tool) -> None:
    settings = site.settings
    entry = f"The `[[bi]]` for {settings.tool} in advisor.toml"
    if settings.url and not tool.fetch:
        raise InputError(f"{entry} has a `url`, but only that tool's files can be read. Remove it.")
    if settings.path and not tool.read:
        raise InputError(f"{entry} has a `path`, but only that tool's API can be read. Give its `url`.")
    if not (settings.path or settings.url or (tool.read and not tool.needs_path)):
        raise InputError(f"{entry} needs a {'`path` to its files' if tool.read else '`url`'}.")
    for path in filter(None, (settings.path, *settings.imports.values())):
        if not (site.folder / path.expanduser()).exists():
            raise InputError(f"{entry} names {site.folder / path}, which does not exist. Correct it.")
