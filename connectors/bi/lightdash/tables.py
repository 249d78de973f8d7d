"""Where Lightdash's tables and fields are defined: in dbt's `meta`, or in files of its own."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from pathlib import Path

from connectors.bi.entries import Document, Entry, Faults, parse
from connectors.bi.files import paths_under
from connectors.bi.tool import Files, Site
from connectors.project import Node, NodeKind

_OWN_FILE = re.compile(
    r"""^["']?(?:type["']?: *["']?model\b|metricQuery|tiles|chartKind|slug)""", re.MULTILINE
)
_FIELD_LISTS = ("fields", "show_underlying_values", "default_show_underlying_values")
_NOT_OURS = {"target", "dbt_packages", "node_modules"}


class Kind(Enum):
    COLUMN = auto()  # the dimension of a column that dbt's YAML lists
    DIMENSION = auto()
    METRIC = auto()


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    kind: Kind
    settings: Entry
    column: Entry | None = None  # under which it stands, and with whose entry it would go


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    entry: Entry  # as the manifest has it, or Lightdash's own file
    written: Entry | None  # its entry in a file that can be edited
    node: Node | None = None
    columns: frozenset[str] = frozenset()  # that the warehouse is known, or likely, to have

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        return {each.name: each for each in self._definitions(self.entry)}

    @cached_property
    def written_definitions(self) -> dict[str, Definition]:
        return {each.name: each for each in self._definitions(self.written)} if self.written else {}

    def setting(self, key: str, holder: Entry | None = None) -> Entry:
        """From dbt 1.10, `meta` stands under `config`."""
        holder = self.entry if holder is None else holder
        if not self.node:
            return holder[key]
        current, older = holder["config"]["meta"], holder["meta"]
        if key in current or key in older:
            return (current if key in current else older)[key]
        is_current = current or (not older and self.written and self.written["config"]["meta"])
        return (current if is_current else older)[key]

    def lists(self, holder: Entry) -> Iterator[tuple[str, Entry]]:
        """The items of its lists of fields, each with the table or alias of a bare name there."""
        for entry in holder.walk("tests", "data_tests"):
            if isinstance(entry.value, dict):
                table = (entry["join"].name if "joins" in entry.keys else "") or self.name
                items = (item for key in _FIELD_LISTS for item in entry[key].items())
                yield from ((table, item) for item in items if isinstance(item.value, str))

    def _definitions(self, model: Entry) -> Iterator[Definition]:
        for column in model["columns" if self.node else "dimensions"].items():
            name = column["name"].name.strip('"`')
            if self.node:
                yield Definition(name, Kind.COLUMN, self.setting("dimension", column), column)
            else:
                yield Definition(name, Kind.DIMENSION, column, column)
            yield from self._listed(column, column)
        yield from self._listed(model, None)

    def _listed(self, holder: Entry, column: Entry | None) -> Iterator[Definition]:
        for key, kind in (("additional_dimensions", Kind.DIMENSION), ("metrics", Kind.METRIC)):
            for entry in self.setting(key, holder).children():
                yield Definition(entry.key.lower(), kind, entry, column)


def code_files(site: Site, files: Files, faults: Faults) -> list[Entry]:
    """Charts, dashboards and models under `path`, or else where `lightdash download` puts them."""
    root = site.project.root
    start = site.settings.path or (root and Path(os.path.relpath(root / "lightdash", site.folder)))
    entries = []
    for path in paths_under(site.folder, start, "*.yml", "*.yaml") if start else ():
        with faults.caught():
            inner = Path(path).relative_to((start or Path()).expanduser()).parts
            if _NOT_OURS.isdisjoint(inner):
                text = files(path)
                if _OWN_FILE.search(text) or Path(path).parent.name in ("charts", "dashboards"):
                    entries.append(parse(text, path))
    return entries


def tables(site: Site, files: Files, code: list[Entry], faults: Faults) -> list[Table]:
    @cache
    def models_in(path: str) -> dict[str, Entry]:
        with Faults().caught():  # the manifest has the definitions, which then cannot be edited
            return {entry["name"].name: entry for entry in parse(files(path), path)["models"].items()}
        return {}

    found = []
    for node in site.project.nodes.values():
        if node.kind is NodeKind.MODEL and node.table:
            path = _yaml_path(site, node)
            columns = [{"name": name} | column for name, column in node.columns.items()]
            entry = Entry(
                {"meta": node.meta, "columns": columns}, Document(path or node.yaml_path or node.path)
            )
            written = models_in(path).get(node.name.lower()) if path else None
            found.append(Table(node.name.lower(), entry, written, node, _columns(site, node)))
    for entry in code:
        with faults.caught():
            if entry["type"].name.startswith("model"):
                found.append(Table(entry["name"].name, entry, entry))
    return found


def _yaml_path(site: Site, node: Node) -> str | None:
    root = site.project.root
    if root and node.yaml_path and node.package == site.project.name:
        return Path(os.path.relpath(root / node.yaml_path, site.folder)).as_posix()
    return None


def _columns(site: Site, node: Node) -> frozenset[str]:
    if table := site.project.tables.get(node.table or ""):
        return frozenset(table.columns)
    sql = (node.compiled_sql or node.raw_sql).lower()
    return frozenset(re.findall(r"\w+", sql))
