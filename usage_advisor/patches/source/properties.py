"""Finds what the project's YAML says of a model."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from connectors.dbt.files import FOLDERS
from connectors.dbt.jinja.calls import Call
from connectors.project import Node
from connectors.yaml_text.loading import Keys
from usage_advisor.analysis.name_search import Text
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.yaml_file import YamlFile, YamlSection
from usage_advisor.patches.source.yaml_sections import sections
from usage_advisor.patches.workspace import Workspace

TEST_KEYS = ("tests", "data_tests")
_YAML = (".yml", ".yaml")


class Entry(NamedTuple):
    file: YamlFile
    keys: Keys

    @property
    def data(self) -> dict[str, Any]:
        return dict(self.file.get(*self.keys))

    def columns(self) -> list[tuple[str, "Entry"]]:
        """Each with its lower-cased name."""
        return [
            (str(column.get("name")).strip('"`').lower(), Entry(self.file, keys))
            for keys, column in self.file.entries(*self.keys, "columns")
        ]

    def version(self, node: Node) -> "Entry":
        for keys, version in self.file.entries(*self.keys, "versions"):
            if f"{declared_name(node)}_v{version.get('v')}" == node.name:
                return Entry(self.file, keys)
        raise Declined(f"{self.file.path} does not list its version")

    def column(self, name: str) -> "Entry | None":
        return next((column for listed, column in self.columns() if listed == name), None)


def folders(workspace: Workspace, *kinds: str) -> list[str]:
    """Where the project keeps its models, tests and so on; by default, all of them."""
    settings = YamlFile(workspace, "dbt_project.yml")
    return [path for kind in kinds or FOLDERS for path in settings.get(f"{kind}-paths") or [FOLDERS[kind]]]


def yaml_paths(workspace: Workspace) -> list[str]:
    return paths(workspace, *_YAML)


def paths(workspace: Workspace, *suffixes: str, kinds: tuple[str, ...] = ()) -> list[str]:
    return [path for folder in folders(workspace, *kinds) for path in workspace.files(folder, *suffixes)]


def files_naming(workspace: Workspace, name: str) -> Iterator[YamlFile]:
    for path in yaml_paths(workspace):
        if Text(workspace.read(path) or "").spells(name.lower()):
            yield YamlFile(workspace, path)


def declared_name(node: Node) -> str:
    """The name in `ref()` and in YAML, which a model's versions share."""
    call = Call.of(f"{{{{ {node.ref} }}}}") if is_versioned(node) else None
    return str(call.constants[0]) if call and call.constants else node.name


def is_versioned(node: Node) -> bool:
    return "v=" in node.ref


def entry_of(workspace: Workspace, node: Node) -> Entry | None:
    name = declared_name(node)
    home = workspace.remembered(_homes).get(name)
    for path in [home] if home else [path for path in workspace.rewritten() if path.endswith(_YAML)]:
        if entry := _entry_in(workspace, path, name):
            return entry
    return None


def _entry_in(workspace: Workspace, path: str, name: str) -> Entry | None:
    listed = sections(workspace.base(path) or "")
    if listed is not None and name not in listed:
        return None
    file = YamlSection(workspace, path, listed[name]) if listed else YamlFile(workspace, path)
    return next(
        (Entry(file, keys) for keys, model in file.entries("models") if model.get("name") == name), None
    )


def _homes(workspace: Workspace) -> dict[str, str]:
    """The file with each model's entry. One that is no valid YAML is taken for that of whatever it spells."""
    homes: dict[str, str] = {}
    for path in reversed(yaml_paths(workspace)):
        text = workspace.read(path) or ""
        names: Iterable[str] | None = sections(text)
        if names is None:
            try:
                names = [str(model.get("name")) for _, model in YamlFile(workspace, path).entries("models")]
            except Declined:
                names = Text(text).words - homes.keys()
        homes |= dict.fromkeys(names, path)
    return homes
