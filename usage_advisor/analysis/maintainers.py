"""Who answers for a model: by its `meta` and its dbt group or, failing those, by CODEOWNERS."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from codeowners import CodeOwners

from connectors.errors import InputError
from connectors.project import Node, Project

_CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_META_KEYS = ("owner", "owners")


class Maintainers:
    def __init__(self, project: Project):
        self._projects = project.members
        self._codeowners: dict[Path, tuple[CodeOwners, Path] | None] = {}

    def of(self, node: Node) -> list[str]:
        declared = [name for key in _META_KEYS for name in _names(node.meta.get(key))]
        if node.group:
            declared += [node.group, *node.group_owners]
        return list(dict.fromkeys(declared or self._of_file(node)))

    def _of_file(self, node: Node) -> list[str]:
        project = self._projects.get(node.project)
        if not (project and project.root and node.path and node.package == project.name):
            return []
        if project.root not in self._codeowners:
            self._codeowners[project.root] = _find_codeowners(project.root)
        if not (found := self._codeowners[project.root]):
            return []
        rules, repository = found
        return [name for _, name in rules.of((project.root / node.path).relative_to(repository).as_posix())]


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


def _find_codeowners(root: Path) -> tuple[CodeOwners, Path] | None:
    """The file of the repository that holds the project, and that repository's folder."""
    folders = [root, *root.parents]
    top = next((index for index, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    for path in (folders[top] / name for name in _CODEOWNERS):
        if path.is_file():
            try:
                return CodeOwners(path.read_text("utf-8-sig", "replace")), folders[top]
            except (ValueError, re.error) as error:
                raise InputError(f"{path} has a pattern that cannot be read: {error}. Correct it.") from None
    return None
