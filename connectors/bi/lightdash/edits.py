"""Taking fields out of Lightdash's `meta`, with every list's mention of them, or hiding them."""

from collections.abc import Iterator

from connectors.bi.entries import Entry, Faults
from connectors.bi.lightdash.tables import Definition, Kind, Table, code_files, tables
from connectors.bi.lightdash.views import reference, without_interval
from connectors.bi.record import FieldId
from connectors.bi.tool import Edits, Files, Removal, Site
from connectors.bi.yaml_edits import switched_on, without
from connectors.errors import InputError

_OPTIONAL = ("metrics", "additional_dimensions", "meta", "config", "columns", "show_underlying_values")


def remove(site: Site, removal: Removal, files: Files) -> Edits:
    """A dbt model that goes takes its `meta` along, so only a file of Lightdash's own is deleted."""
    found = _tables(site, files)
    views = {view.name for view in removal.views}
    gone = {FieldId(view.name, field.name) for view, field in removal.fields}
    gone |= {FieldId(view.name, field.name) for view in removal.views for field in view.fields}
    doomed = [_whole(table, each) for table, each in _written(found, removal) if table.name not in views]
    doomed += [
        item for table in found.values() if table.name not in views for item in _mentions(table, gone, found)
    ]
    deleted = [
        table.entry.document.path for table in found.values() if table.name in views and not table.node
    ]
    return without((entry for entry in doomed if entry is not None), _OPTIONAL) | dict.fromkeys(deleted)


def hide(site: Site, removal: Removal, files: Files) -> Edits:
    """Lightdash has no setting that hides a table, so each of its fields is hidden."""
    found = _tables(site, files)
    definitions = [each for _, each in _written(found, removal)]
    definitions += [
        each
        for view in removal.views
        if view.name in found
        for each in found[view.name].written_definitions.values()
    ]
    return switched_on(each.settings["hidden"] for each in definitions)


def _tables(site: Site, files: Files) -> dict[str, Table]:
    faults = Faults()
    return {table.name: table for table in tables(site, files, code_files(site, files, faults), faults)}


def _written(found: dict[str, Table], removal: Removal) -> Iterator[tuple[Table, Definition]]:
    for view, field in removal.fields:
        table = found.get(view.name)
        if not table or field.name not in table.written_definitions:
            raise InputError(f"{field.place.path} does not define `{field.name}`. Run `dbt docs generate`.")
        yield table, table.written_definitions[field.name]


def _whole(table: Table, definition: Definition) -> Entry | None:
    """A real column's entry is dbt's to delete. One that is only a dimension would break if it stayed."""
    if definition.kind is not Kind.COLUMN:
        return definition.settings
    if not definition.settings["sql"]:
        return None
    return definition.settings if definition.name in table.columns else definition.column


def _mentions(table: Table, gone: set[FieldId], found: dict[str, Table]) -> Iterator[Entry]:
    if not table.written:
        return
    aliases = {each["alias"].name: each["join"].name for each in table.setting("joins").items()}
    for owner, item in table.lists(table.written):
        view, name = reference(item.text.removeprefix("-"), owner)
        view = aliases.get(view, view)
        is_own_name = view in found and name in found[view].definitions
        if FieldId(view, name if is_own_name else without_interval(name)) in gone:
            yield item
