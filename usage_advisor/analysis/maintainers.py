"""Who answers for a model: by its `meta` and its dbt group or, failing those, by CODEOWNERS."""

from fnmatch import fnmatchcase
from pathlib import Path

from connectors.codeowners import FileOwners
from connectors.project import Node, Project

_META_KEYS = ("owner", "owners")


class Maintainers:
    def __init__(self, project: Project):
        self._projects = project.members
        self._file_owners: dict[Path, FileOwners] = {}

    def of(self, node: Node) -> list[str]:
        declared = [name for key in _META_KEYS for name in _names(node.meta.get(key))]
        if node.group:
            declared += [node.group, *node.group_owners]
        return list(dict.fromkeys(declared or self._of_file(node)))

    def _of_file(self, node: Node) -> list[str]:
        project = self._projects.get(node.project)
        if not (project and project.root and node.path and node.package == project.name):
            return []
        if project.root not in self._file_owners:
            self._file_owners[project.root] = FileOwners(project.root)
        return self._file_owners[project.root].of(project.root / node.path)


def is_named(owner: str, pattern: str) -> bool:
    """`data` names `data`, `@data` and `@acme/data`, in any case."""
    name, wanted = owner.lower().removeprefix("@"), pattern.lower().removeprefix("@")
    return fnmatchcase(name, wanted) or fnmatchcase(name.rpartition("/")[2], wanted)


def _names(value: object) -> list[str]:
    """A name, a list of them, or a record with a `name` and an `email`."""
    if isinstance(value, dict):
        return _names(value.get("name") or value.get("email"))
    if isinstance(value, list):
        return [name for each in value for name in _names(each)]
    return [value.strip()] if isinstance(value, str) and value.strip() else []
