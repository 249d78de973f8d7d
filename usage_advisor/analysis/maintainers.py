"""Who answers for a model: by its `meta` and dbt group, else by CODEOWNERS, else by what is built on it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from connectors.codeowners import FileOwners
from connectors.project import Exposure, Node, Project

_META_KEYS = ("owner", "owners")
_GITHUB_TEAM = re.compile(r"@[\w.-]+/[\w./-]+")


class Maintainers:
    def __init__(self, project: Project, dashboards: Iterable[Exposure], *, pseudonyms: bool):
        self._nodes, self._projects = project.nodes.values(), project.members
        self._has_pseudonyms = pseudonyms
        self._file_owners: dict[Path, FileOwners] = {}
        self._content_owners: dict[str, Counter[str]] = defaultdict(Counter)  # by the id of what they need
        for exposure in (*project.exposures, *dashboards):
            for id in exposure.nodes:
                self._content_owners[id].update(_names(exposure.owner))

    def of(self, node: Node) -> list[str]:
        """As they may be shown."""
        return [self._pseudonyms.get(name, name) for name in self.real_names(node)]

    def real_names(self, node: Node) -> list[str]:
        declared = [name for key in _META_KEYS for name in _names(node.meta.get(key))]
        if node.group:
            declared += [node.group, *node.group_owners]
        return list(dict.fromkeys(declared or self._of_file(node) or self._of_content(node)))

    def as_shown(self, patterns: Collection[str]) -> list[str]:
        """The patterns, with the pseudonyms of those whom they name."""
        hidden = self._pseudonyms.items()
        return [*patterns, *(shown for name, shown in hidden if any(is_named(name, p) for p in patterns))]

    @cached_property
    def _pseudonyms(self) -> dict[str, str]:
        """Any name may be a person's, but for a dbt group's and a team's in CODEOWNERS."""
        if not self._has_pseudonyms:
            return {}
        groups = {node.group for node in self._nodes}
        nodes = sorted(self._nodes, key=lambda node: node.id)  # an order of names would give them away
        names = dict.fromkeys(name for node in nodes for name in self.real_names(node))
        people = [name for name in names if not (name in groups or _GITHUB_TEAM.fullmatch(name))]
        return {name: f"owner {number}" for number, name in enumerate(people, 1)}

    def _of_content(self, node: Node) -> list[str]:
        """Whoever owns the most dashboards and exposures that need it."""
        counts = self._content_owners.get(node.id, Counter())
        return sorted(name for name in counts if counts[name] == max(counts.values()))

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
