"""Taking fields out of Omni's files, with every list's mention of them, or hiding them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from connectors.bi.entries import Entry, Faults
from connectors.bi.omni.files import SECTIONS, ModelFiles, field_id, models
from connectors.bi.record import FieldId
from connectors.bi.tool import Edits, Files, Removal, Site
from connectors.bi.yaml_edits import switched_on, without
from connectors.errors import InputError

_FIELD_LISTS = ("fields", "ai_fields", "drill_fields", "default_drill_fields")
_VIEW_LISTS = ("included_views", "ignored_views")


def remove(site: Site, removal: Removal, files: Files) -> Edits:
    doomed = [entry for cut in _cuts(site, removal, files) for entry in (*cut.definitions(), *cut.mentions())]
    deleted = {entry.document.path for entry in doomed if not entry.keys}
    edited = without((each for each in doomed if each.document.path not in deleted), (*SECTIONS, "views"))
    return edited | dict.fromkeys(deleted)


def hide(site: Site, removal: Removal, files: Files) -> Edits:
    return switched_on(entry["hidden"] for cut in _cuts(site, removal, files) for entry in cut.definitions())


def _cuts(site: Site, removal: Removal, files: Files) -> list["_Cut"]:
    faults = Faults()
    cuts = [_Cut(model, removal) for model in models(site, files, faults)]
    names = {field.name for _, field in removal.fields} | {view.name for view in removal.views}
    for fault in faults:
        if not fault.text or names.intersection(re.findall(r"\w+", fault.text.lower())):
            raise InputError(f"{fault.place} cannot be edited: {fault.problem}. Correct it first.")
    return cuts


class _Cut:
    """The part of a removal that lies in one model."""

    def __init__(self, model: ModelFiles, removal: Removal) -> None:
        self._model = model
        paths = {each.entry.document.path for each in model.views} | {
            entry.document.path for _, entry in model.topics
        }
        self._topics = {each.name for each in removal.datasets if each.place.path in paths}
        self.views = {view.name for view in removal.views if view.place.path in paths}
        self._fields = {
            FieldId(view.name, each.name) for view, each in removal.fields if each.place.path in paths
        }
        self._other_names: dict[str, set[str]] = defaultdict(set)  # to the views that they stand for
        for view in model.views:
            self._other_names[view.name].update(each.name for each in view.entry["extends"].items())
        own = [each for _, topic in model.topics for each in topic["relationships"].items()]
        for each in (*model.relationships, *own):
            self._other_names[each["join_to_view_as"].name].add(each["join_to_view"].name)

    def definitions(self) -> Iterator[Entry]:
        """In every layer: a restated field that was left would be taken for a column."""
        yield from (entry for name, entry in self._model.topics if name in self._topics)
        for view in self._model.views:
            if view.name in self.views:
                yield view.entry
            else:
                yield from (
                    each for each in view.fields() if FieldId(view.name, each.key.lower()) in self._fields
                )

    def mentions(self) -> Iterator[Entry]:
        holders = [(view.name, view.entry) for view in self._model.views]
        holders += [(entry["base_view"].name or name, entry) for name, entry in self._model.topics]
        for view, holder in holders:
            for entry in _listed(holder, _FIELD_LISTS):
                if self._is_gone(field_id(entry.text.removeprefix("-"), view)):
                    yield entry
        for settings in self._model.settings:
            yield from (entry for entry in _listed(settings, _VIEW_LISTS) if entry.name in self.views)

    def _is_gone(self, field: FieldId) -> bool:
        views = [field.view]
        for view in views:
            views += self._other_names[view].difference(views)
        return any(view in self.views or FieldId(view, field.name) in self._fields for view in views)


def _listed(holder: Entry, lists: tuple[str, ...]) -> list[Entry]:
    strings = holder.strings("views", "query", "dbt")
    return [each for each in strings if isinstance(each.keys[-1], int) and each.keys[-2] in lists]
