"""The `[[bi]]` setting, and what a tool's module offers as its `TOOL`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from connectors.bi.record import BiModel, Dataset, Field, View
from connectors.project import Project
from connectors.settings import Count, Section

if TYPE_CHECKING:
    from connectors.platforms.log_source import Access  # it imports Arrow

ToolName = Literal["looker", "omni", "superset", "lightdash", "metabase", "dbt"]


class BiSettings(Section):
    """One `[[bi]]` of advisor.toml. Secrets come from the environment."""

    tool: ToolName
    path: Path | None = None  # the folder with its files
    url: str | None = None  # of its API, which `sync` reads
    imports: Mapping[str, Path] = {}  # the folders of the projects that its files import, by name
    database: str | None = None  # of its connection, for tables that are named without one
    timeout_seconds: Count = 120


@dataclass(frozen=True, eq=False)
class Site:
    settings: BiSettings
    folder: Path  # of advisor.toml, from which paths lead
    project: Project


@dataclass(frozen=True)
class Removal:
    """What is to go. Nothing that stays needs it, though a list may name it."""

    fields: list[tuple[View, Field]]
    views: list[View]  # whole, with all their fields
    datasets: list[Dataset]  # whose base is one of `views`


Files = Callable[[str], str]  # the text of the file at a `Place.path`, as earlier edits left it
Edits = Mapping[str, str | None]  # each changed file's new text, by its `Place.path`; None deletes it


@dataclass(frozen=True)
class Tool:
    """A tool offers those that it can."""

    # From files and the manifest, in every run. A faulty file is `Unreadable`, and never an error.
    read: Callable[[Site], BiModel] | None = None
    # From the API, by `sync`, if there is a `url`. Raises `ServiceError` or `InputError`.
    fetch: Callable[[Site], BiModel] | None = None
    # The same calls at their smallest, for `doctor`.
    check: Callable[[Site], Iterable["Access"]] | None = None
    # Writes nothing itself. Raises `InputError` where it cannot make a clean edit.
    remove: Callable[[Site, Removal, Files], Edits] | None = None
    # As `remove`, but it only takes them out of the picker. Hiding twice changes nothing.
    hide: Callable[[Site, Removal, Files], Edits] | None = None
    view_noun: str = "view"
    dataset_noun: str = "dataset"
    datasets_own_joins: bool = False  # so that `remove` leaves none of them behind
    needs_path: bool = True  # False if the manifest or the API has the model
