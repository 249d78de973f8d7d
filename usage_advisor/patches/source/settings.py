"""Where a model's settings come from: its own file and YAML entry, or its folder in dbt_project.yml."""

from pathlib import PurePosixPath
from typing import Any

from connectors.dbt.jinja.calls import Call
from connectors.project import Node
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.patches.source.properties import entry_of
from usage_advisor.patches.source.yaml_file import YamlFile
from usage_advisor.patches.workspace import Workspace


def of_folder(workspace: Workspace, project: str, folder: str) -> dict[str, Any]:
    """The settings that a new model would have there, with their Jinja unrendered."""
    settings: dict[str, Any] = {}
    level = YamlFile(workspace, "dbt_project.yml").get("models")
    for name in (project, *PurePosixPath(folder).parts[1:], None):
        if not isinstance(level, dict):
            break
        settings |= {str(key).removeprefix("+"): value for key, value in level.items() if key != name}
        level = level.get(name)
    return settings


def remove_own(workspace: Workspace, node: Node) -> None:
    """Those under its name in dbt_project.yml, of which dbt warns once they apply to nothing."""
    file, path = YamlFile(workspace, "dbt_project.yml"), PurePosixPath(node.path).with_suffix("")
    keys = ("models", node.package, *path.parts[1:])
    if file.get(*keys) is not None and not (workspace.root / path).is_dir():
        file.remove([keys], lambda holder: True)


def is_own(workspace: Workspace, node: Node, key: str) -> bool:
    """Whether a model has a setting of its own, rather than its folder's."""
    entry = entry_of(workspace, node)
    in_yaml = entry and entry.file.get(*entry.keys, "config", key)
    return bool(in_yaml) or (key in node.raw_sql and key in _configured(node.raw_sql))


def _configured(source: str) -> set[str | None]:
    """The settings in a model's `config()`."""
    try:
        pieces = template.every_piece(template.parse(source))
    except Declined:
        return set()
    calls = filter(None, (Call.of(piece.text) for piece in pieces if piece.is_config))
    return {argument.key for call in calls for argument in call.arguments}
