"""The files of each Omni model under a folder, and the views that they declare."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from connectors.bi.entries import Entry, Faults, parse
from connectors.bi.files import paths_under
from connectors.bi.record import FieldId
from connectors.bi.tool import Files, Site

SECTIONS = ("dimensions", "measures", "filters")

_PATTERNS = ("*.view", "*.topic", "model", "relationships")
_KIND = re.compile(r"(?:(.*?)(?:\.query)?\.)?(view|topic|model|relationships|document)(?:\.ya?ml|\.json)?")
_REFERENCE_NAME = re.compile(r"^#\s*Reference this view as\s+(\S+)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Declaration:
    """A view's file, or what a topic, a workbook or an extension adds to the view."""

    name: str
    entry: Entry
    is_layer: bool = False
    file_name: str = ""

    def fields(self) -> list[Entry]:
        return [each for section in SECTIONS for each in self.entry[section].children()]


@dataclass
class ModelFiles:
    views: list[Declaration] = field(default_factory=list)
    topics: list[tuple[str, Entry]] = field(default_factory=list)
    relationships: list[Entry] = field(default_factory=list)
    settings: list[Entry] = field(default_factory=list)
    workbooks: list[Entry] = field(default_factory=list)

    def add(self, path: PurePosixPath, text: str) -> None:
        name, kind = _KIND.findall(path.name)[0]
        entry = parse(text, str(path))
        if kind == "view":
            stated = _REFERENCE_NAME.search(text)
            is_layer = any(map(_is_layer, path.parts))
            self._add_view(Declaration((stated[1] if stated else name).lower(), entry, is_layer, name))
        elif kind == "topic":
            self._add_topic(name, entry)
        elif kind == "relationships":
            self.relationships += entry.items()
        elif kind == "document":
            self.workbooks.append(entry)
        else:
            self.settings.append(entry)
            for topic in entry["topics"].children():
                self._add_topic(topic.key, topic)

    def _add_view(self, view: Declaration) -> None:
        view.fields()  # a file of the wrong shape is left out whole
        self.views.append(view)

    def _add_topic(self, name: str, entry: Entry) -> None:
        for view in entry["views"].children():
            self._add_view(Declaration(view.key.lower(), view, is_layer=not view["extends"]))
        self.topics.append((name.lower(), entry))


def models(site: Site, files: Files, faults: Faults) -> list[ModelFiles]:
    """Names hold within one model, which is a folder with a model.yaml."""
    patterns = [f"{stem}{suffix}" for stem in _PATTERNS for suffix in ("", ".yaml", ".yml")]
    found = paths_under(site.folder, site.settings.path or Path(), *patterns, "document.json")
    paths = list(map(PurePosixPath, found))
    roots = {_shared_folder(path) for path in paths if path.stem == "model"}
    grouped: dict[PurePosixPath | None, ModelFiles] = defaultdict(ModelFiles)
    for path in paths:
        folder = _shared_folder(path)
        root = next((each for each in (folder, *folder.parents) if each in roots), None)
        with faults.caught():
            text = files(str(path))
            with faults.caught(f"{path.name} {text}"):
                grouped[root].add(path, text)
    return list(grouped.values())


def field_id(reference: str, view: str) -> FieldId:
    """Of `total`, `orders.total` or `orders.paid_at[month]`."""
    *qualifier, name = re.sub(r"\[.*", "", reference).strip().lower().split(".", 1)
    return FieldId(qualifier[0] if qualifier else view, name)


def _is_layer(folder: str) -> bool:
    return folder == "__documents" or folder.endswith(".extensions")


def _shared_folder(path: PurePosixPath) -> PurePosixPath:
    for number, part in enumerate(path.parts):
        if _is_layer(part):
            model = "" if part == "__documents" else part.removesuffix(".extensions")
            return PurePosixPath(*path.parts[:number], model)
    return path.parent
