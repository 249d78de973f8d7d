"""Which of LookML's blocks go with a cut, and which items of its lists would be left dangling."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from connectors.bi.files import paths_under
from connectors.bi.looker import editing
from connectors.bi.looker.liquid import field_id
from connectors.bi.looker.merging import Merged
from connectors.bi.looker.project import LookmlProject
from connectors.bi.looker.reading import Definitions, text_of
from connectors.bi.looker.syntax import Node
from connectors.bi.looker.views import FIELD_KEYS
from connectors.bi.lookup import LinkedField, LinkedView, Lookup
from connectors.bi.record import Dataset, Field, Place, Unreadable, View
from connectors.bi.tool import Edits, Files, Removal, Site
from connectors.errors import InputError

_LISTS = ("fields", "drill_fields")
_Identity = tuple[str, Place]  # a name, and where it is defined


def remove(site: Site, removal: Removal, files: Files) -> Edits:
    lookml = _current(site)
    cut = _Cut(lookml, removal)
    gone = {*cut.field_blocks, *cut.view_blocks, *cut.explore_blocks, *cut.dangling_items()}
    edits = lookml.without(gone, files)
    # A file with nothing left in it goes, and then so must each `include` that would find nothing.
    emptied: set[str] = set()
    while more := {path for path, text in edits.items() if editing.has_only_comments(text)} - emptied:
        emptied |= more
        edits = lookml.without(gone.union(lookml.includes_of(emptied)), files)
    return {path: None if path in emptied else text for path, text in edits.items()}


def hide(site: Site, removal: Removal, files: Files) -> Edits:
    lookml = _current(site)
    cut = _Cut(lookml, removal)
    by_path = defaultdict(list)
    for block in {*cut.field_blocks, *cut.fields_of_views, *cut.explore_blocks}:
        if block.path not in lookml.project.read_only:
            by_path[block.path].append(block)
    texts = {path: lookml.text(path, files) for path in by_path}
    return {
        path: editing.spliced(text, (editing.hiding(text, block) for block in by_path[path]))
        for path, text in texts.items()
    }


class _Listed(NamedTuple):
    """An item of a list of fields, and what it stands for."""

    item: Node
    view: LinkedView | None  # that has the list, unless an explore does
    fields: list[LinkedField]
    views: Sequence[LinkedView] = ()  # that it names, which tell for a set


class _Lookml:
    """The project as it is on disk now."""

    def __init__(self, site: Site):
        self._texts: dict[str, str | Unreadable] = {}
        self.project = LookmlProject(site, lambda path: self._texts.setdefault(path, text_of(site, path)))
        self.definitions = Definitions(self.project)
        self.lookup = Lookup(self.definitions.model)
        self.field_blocks: dict[_Identity, list[Node]] = defaultdict(list)
        for node in (node for view in self.definitions.views for node in view.node.all(*FIELD_KEYS)):
            self.field_blocks[_identity(node)] += node.blocks
        self.listed = [*self._listed_in_views(), *self._listed_in_explores()]

    def _listed_in_views(self) -> Iterator[_Listed]:
        for merged, view in zip(self.definitions.views, self.lookup.views, strict=True):
            for item in _items(merged.node):
                id = field_id(item.value.lstrip("-"), view.record.name)
                named = self.lookup.views_called(id.view, view.scopes)
                yield _Listed(item, view, self.lookup.from_view(view, id), named)

    def _listed_in_explores(self) -> Iterator[_Listed]:
        for merged, dataset in zip(self.definitions.explores, self.definitions.model.datasets, strict=True):
            owners = [(merged.node, dataset.alias), *((join, join.name) for join in merged.node.all("join"))]
            for owner, alias in owners:
                for item in (item for each in owner.all("fields") for item in each.children):
                    id = field_id(item.value.lstrip("-"), alias)
                    yield _Listed(item, None, self.lookup.from_dataset(dataset, id))

    def text(self, path: str, files: Files) -> str:
        if (text := files(path)) != self._texts[path]:
            raise InputError(f"{path} was edited meanwhile")
        return text

    def without(self, gone: set[Node], files: Files) -> dict[str, str]:
        edits = {}
        for path in sorted({node.path for node in gone}):
            if path in self.project.read_only:
                raise InputError(f"{path} lists what would go, and is generated or imported")
            text, file = self.text(path, files), self.project.files[path]
            parents = [node for node in (file, *file.walk()) if not gone.isdisjoint(node.children)]
            edits[path] = editing.spliced(text, (s for p in parents for s in editing.cutting(text, p, gone)))
        return edits

    def includes_of(self, paths: set[str]) -> Iterator[Node]:
        """Those that find these files and no other."""
        for include in self.project.nodes("include", self.project.own):
            if (found := self.project.included_by(include)) and paths.issuperset(found):
                yield include


class _Cut:
    def __init__(self, lookml: _Lookml, removal: Removal):
        self._lookml, definitions = lookml, lookml.definitions
        views, datasets = set(map(_identity, removal.views)), set(map(_identity, removal.datasets))
        self._fields = {_identity(field) for _, field in removal.fields}
        self._views = {view for view in lookml.lookup.views if _identity(view.record) in views}
        self.view_blocks = _own_blocks(definitions.views, views)
        self.explore_blocks = _own_blocks(definitions.explores, datasets)
        self.fields_of_views = [node for block in self.view_blocks for node in block.all(*FIELD_KEYS)]
        self.field_blocks = [block for field in self._fields for block in lookml.field_blocks.get(field, ())]

    def dangling_items(self) -> Iterator[Node]:
        """An item may be inherited, and so stand for a different field in each view."""
        verdicts: dict[Node, set[bool]] = defaultdict(set)
        for listed in self._lookml.listed:
            if listed.view not in self._views:
                verdicts[listed.item].add(self._is_gone(listed))
        for item, found in verdicts.items():
            if len(found) > 1:
                raise InputError(f"`{item.value}` at {item.place} stands for a field that stays, too")
            if True in found:
                yield item

    def _is_gone(self, listed: _Listed) -> bool:
        if not listed.fields:
            return bool(listed.views) and self._views.issuperset(listed.views)
        return all(f.view in self._views or _identity(f.record) in self._fields for f in listed.fields)


def _identity(thing: Node | View | Field | Dataset) -> _Identity:
    return thing.name, thing.place


def _own_blocks(defined: Iterable[Merged], wanted: set[_Identity]) -> list[Node]:
    return [block for each in defined if _identity(each.node) in wanted for block in each.own]


def _items(view: Node) -> Iterator[Node]:
    return (item for node in view.walk() if node.key in _LISTS for item in node.children)


def _current(site: Site) -> _Lookml:
    """A report previews many cuts, so the project is read once for as long as its files stay the same."""
    paths = paths_under(site.folder, site.settings.path or site.folder, "*.lkml")
    stats = [(path, (site.folder / path).stat()) for path in paths if (site.folder / path).exists()]
    return _read(site, tuple((path, stat.st_mtime_ns, stat.st_size) for path, stat in stats))


@lru_cache(maxsize=1)
def _read(site: Site, state: tuple[object, ...]) -> _Lookml:
    return _Lookml(site)
