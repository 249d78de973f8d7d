"""Marks models and columns for removal, in their YAML. The manifest then carries the marks."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from connectors.project import Node, NodeKind
from connectors.yaml_text.style import dump
from usage_advisor.patches.edits.documentation import EARLIER_WARNING, WARNING, column_entry
from usage_advisor.patches.edits.staleness import check_not_kept
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.properties import TEST_KEYS, Entry, entry_of, is_versioned
from usage_advisor.patches.source.yaml_file import YamlFile


class Mark(NamedTuple):
    deprecated_on: date | None
    remove_on: date | None


@dataclass(frozen=True)
class Announcement:
    today: date
    remove_on: date
    replaces_earlier: bool

    def mark(self, earlier: Mark) -> Mark:
        """A new date is a new announcement."""
        if earlier.remove_on and (earlier.remove_on == self.remove_on or not self.replaces_earlier):
            return Mark(earlier.deprecated_on or self.today, earlier.remove_on)
        return Mark(self.today, self.remove_on)


def mark_in(entry: Mapping[str, Any]) -> Mark:
    """Of a model or a column, in the YAML or in the manifest."""
    meta = {**(entry.get("meta") or {}), **((entry.get("config") or {}).get("meta") or {})}
    ours = meta["advisor"] if isinstance(meta.get("advisor"), dict) else {}
    return Mark(_day(ours.get("deprecated_on")), _day(entry.get("deprecation_date") or ours.get("remove_on")))


def deprecate_model(models: Models, node: Node, announcement: Announcement) -> date:
    """Returns the day on which it is to go."""
    entry = _own_entry(models, node)
    check_not_kept(entry)
    earlier = mark_in(entry.data)
    mark = announcement.mark(earlier._replace(remove_on=earlier.remove_on or node.deprecation_date))
    if mark.remove_on != earlier.remove_on:
        entry.file.put({(*entry.keys, "deprecation_date"): mark.remove_on})
    _put_meta(entry, deprecated_on=mark.deprecated_on)
    return mark.remove_on or announcement.remove_on


def deprecate_columns(models: Models, node: Node, columns: list[str], announcement: Announcement) -> date:
    """Returns the day on which the first is to go."""
    entry, dates = _own_entry(models, node), []
    check_not_kept(entry, columns)
    for name, stored in models.stored(node, columns).items():
        if not entry.column(name):
            entry.file.append((*entry.keys, "columns"), _new_column(models, node, name, stored))
        column = entry.column(name)
        assert column
        mark = announcement.mark(mark_in(column.data))
        _warn(column, WARNING.format(mark.remove_on))
        _put_meta(column, **mark._asdict())
        dates.append(mark.remove_on or announcement.remove_on)
    return min(dates)


def _own_entry(models: Models, node: Node) -> Entry:
    """The model's, or that of its version. One is made if there is none."""
    if not models.is_own(node):
        raise Declined(f"it belongs to `{node.package}`, and not to the first project of --dbt")
    if node.kind is not NodeKind.MODEL:
        raise Declined(f"it is a {node.kind}")
    if models.workspace.read(node.path) is None:
        raise Declined("its file is gone; run `dbt docs generate` to refresh the manifest")
    entry = entry_of(models.workspace, node) or _new_entry(models, node)
    return entry.version(node) if is_versioned(node) else entry


def _new_entry(models: Models, node: Node) -> Entry:
    """In the file that its folder's models share, or else in one of its own."""
    workspace, path = models.workspace, PurePosixPath(node.path)
    names = {other.name for other in models.project.nodes.values()} - {node.name}
    beside = map(PurePosixPath, workspace.files(str(path.parent), ".yml", ".yaml"))
    shared = [str(p) for p in beside if p.parent == path.parent and p.stem.strip("_") not in names]
    files = [file for name in shared if (file := YamlFile(workspace, name)).entries("models")]
    if files:
        max(files, key=lambda file: len(file.entries("models"))).append(("models",), {"name": node.name})
    else:
        workspace.create(
            str(path.with_suffix(".yml")), "version: 2\n\n" + dump({"models": [{"name": node.name}]})
        )
    entry = entry_of(workspace, node)
    assert entry
    return entry


def _new_column(models: Models, node: Node, name: str, stored: str) -> dict[str, Any]:
    """A version's entry for a column replaces the model's, but for its tests."""
    entry = entry_of(models.workspace, node)
    if inherited := entry and entry.column(name):
        return {key: value for key, value in inherited.data.items() if key not in TEST_KEYS}
    return column_entry(models, stored)


def _warn(column: Entry, warning: str) -> None:
    keys, text = (*column.keys, "description"), column.data.get("description")
    earlier = EARLIER_WARNING.match(text) if isinstance(text, str) else None
    if earlier:
        column.file.begin_with(keys, warning, instead_of=earlier[0])
    elif isinstance(text, str) and text.strip():
        column.file.begin_with(keys, warning + " ")
    else:
        column.file.put({keys: warning})


def _put_meta(entry: Entry, **days: date | None) -> None:
    """dbt 2 wants `meta` under `config`, and dbt 1 refuses it in both places."""
    place = ("meta",) if "meta" in entry.data else ("config", "meta")
    earlier = mark_in(entry.data)._asdict()
    for key, day in days.items():
        if day != earlier[key]:
            entry.file.put({(*entry.keys, *place, "advisor", key): str(day)})


def _day(value: object) -> date | None:
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError:
        return None
