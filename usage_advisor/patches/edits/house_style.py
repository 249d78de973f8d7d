"""Where and how this team would write a new mart, going by the marts that it has."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import Any

from connectors.names import TableName
from connectors.project import Node
from connectors.yaml_text.style import dump
from usage_advisor.patches.edits.access import grants_for_new_model
from usage_advisor.patches.edits.documentation import typed
from usage_advisor.patches.edits.sql_style import SqlStyle
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import settings
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.properties import entry_of, files_naming, folders, paths, yaml_paths
from usage_advisor.patches.source.yaml_file import YamlFile

_SIBLINGS_READ = 20  # enough to tell a habit
_MODELLED = ("dim_", "fct_", "fact_")
_NODE_FILES = (".sql", ".py", ".csv")


def siblings(marts: Collection[Node], source: Node) -> list[Node]:
    """The marts of the source's folder, else of one named like it, else of one with its children.

    A folder of facts and dimensions comes before one of reports or of feeds for other tools.
    """
    modelled = {_folder_of(node) for node in marts if node.name.startswith(_MODELLED)}
    counts = Counter(map(_folder_of, marts))
    near = Counter(_folder_of(node) for node in marts if source.id in node.parents)
    words = set(PurePosixPath(source.path).parent.parts[1:])

    def fitness(folder: str) -> tuple[int, ...]:
        shared = words.intersection(PurePosixPath(folder).parts[1:])
        return folder == _folder_of(source), folder in modelled, len(shared), near[folder], counts[folder]

    folder = max(sorted(counts), key=fitness, default=None)
    return [node for node in marts if _folder_of(node) == folder]


class HouseStyle:
    """`marts` are the models to take after. The new one has the grain of `source`, and reads `others` too."""

    def __init__(self, models: Models, marts: Collection[Node], source: Node, *others: Node) -> None:
        self._models, self._workspace, self._sources = models, models.workspace, (source, *others)
        self._siblings = siblings(marts, source)[:_SIBLINGS_READ]
        self.folder = next(map(_folder_of, self._siblings), f"{folders(self._workspace, 'model')[0]}/marts")
        self.sql = SqlStyle.of(*(node.raw_sql for node in self._siblings or self._sources))
        self._inherited = settings.of_folder(self._workspace, models.project.name, self.folder)
        self._yaml = [self._workspace.read(path) or "" for path in yaml_paths(self._workspace)]

    @property
    def tests_key(self) -> str:
        old, new = (self._count(rf"^\s*{key}:") for key in ("tests", "data_tests"))
        return "data_tests" if new > old else "tests"  # every version of dbt knows `tests`

    def test(self, name: str, **arguments: Any) -> dict[str, Any]:
        return {name: {"arguments": arguments} if self._count(r"^\s*arguments:") else arguments}

    def uses(self, test: str) -> bool:
        return bool(self._count(re.escape(test)))

    def write(self, name: str, sql: str, entry: dict[str, Any]) -> None:
        """Adds the settings that it needs. Under a contract, each column of `entry` needs its `data_type`."""
        self._check_free(name)
        self._workspace.create(f"{self.folder}/{name}.sql", self._config() + sql)
        entry = entry | {"columns": typed(entry.get("columns", []), self._has_contract)}
        homes = Counter(e.file.path for node in self._siblings if (e := entry_of(self._workspace, node)))
        stems = {node.name for node in self._siblings}
        shared = [path for path, _ in homes.most_common() if PurePosixPath(path).stem.strip("_") not in stems]
        if shared:
            YamlFile(self._workspace, shared[0]).append(("models",), entry)
        else:
            like = self._workspace.read(next(iter(homes))) if homes else None
            text = "version: 2\n\n" + dump({"models": [entry]}, like or "")
            self._workspace.create(f"{self.folder}/{name}.yml", text)

    @property
    def _has_contract(self) -> bool:
        contract = self._inherited.get("contract")
        return isinstance(contract, dict) and bool(contract.get("enforced"))

    def _config(self) -> str:
        """What the folder does not give it: to be a table, in its siblings' schema, with its readers."""
        wanted: dict[str, Any] = {}
        if not any(
            node.materialized == "table" and not self._sets(node, "materialized") for node in self._siblings
        ):
            wanted["materialized"] = "table"
        for key in ("database", "schema", "grants"):
            wanted[key] = self._usual(key)
        readers = wanted["grants"] or self._inherited.get("grants")
        wanted["grants"] = grants_for_new_model(self._models, self._sources, readers) or wanted["grants"]
        for source in self._sources:  # without `persist_docs`, policy tags do not reach the warehouse
            if self._sets(source, "persist_docs"):
                wanted["persist_docs"] = source.config.get("persist_docs")
        arguments = ", ".join(f"{key}={value!r}" for key, value in wanted.items() if value)
        return f"{{{{ config({arguments}) }}}}\n\n" if arguments else ""

    def _usual(self, key: str) -> Any:
        """What most siblings set it to themselves, if they do."""
        values = [node.config.get(key) if self._sets(node, key) else None for node in self._siblings]
        counts = Counter(map(repr, values))
        return max(values, key=lambda value: counts[repr(value)], default=None)

    def _sets(self, node: Node, key: str) -> bool:
        return settings.is_own(self._workspace, node, key)

    def _check_free(self, name: str) -> None:
        """Neither a model's name, nor the name of a table in the schema where it would be built."""
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise Declined(f"`{name}` cannot be the name of a model")
        workspace = self._workspace
        endings = tuple(f"/{name.lower()}{suffix}" for suffix in _NODE_FILES)
        taken = [path for path in paths(workspace, *_NODE_FILES) if path.lower().endswith(endings)]
        taken += [
            f.path
            for f in files_naming(workspace, name)
            for _, m in f.entries("models")
            if m.get("name") == name
        ]
        tables = {TableName.of(node.table).beside(name) for node in self._siblings if node.table}
        project = self._models.project
        taken += [node.path for node in project.nodes.values() if node.name == name or node.table in tables]
        if taken := taken + sorted(tables & project.tables.keys()):
            raise Declined(f"the name is taken by {taken[0]}, which is never overwritten")

    def _count(self, pattern: str) -> int:
        return sum(len(re.findall(pattern, text, re.M)) for text in self._yaml)


def _folder_of(node: Node) -> str:
    return posixpath.dirname(node.path)
