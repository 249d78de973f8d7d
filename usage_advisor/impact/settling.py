"""From what a model's SQL gives to what its table has, before and after a change."""

from msgspec.structs import replace

from connectors.project import SNAPSHOT_COLUMNS
from usage_advisor.impact.sql.data_types import DataType, Family
from usage_advisor.impact.sql.relations import Relation, Slot
from usage_advisor.sql.reads import ANY


def as_listed(given: Relation, listed: Relation | None) -> Relation:
    """Production's table: its SQL's columns with the catalog's types, and any that only the catalog has."""
    if not listed:
        return given
    known = {slot.name: slot for slot in listed.slots}
    slots = [replace(s, type=known[s.name].type or s.type) if s.name in known else s for s in given.slots]
    others = [slot for slot in listed.slots if not given.named(slot.name) and slot.name != ANY]
    if given.is_open and not listed.is_open:
        slots = [slot for slot in slots if slot.name != ANY]
    relation = replace(given, slots=(*slots, *others))
    names = {slot.term.digest: slot.name for slot in listed.slots}
    return relation.with_keys([tuple(names.get(digest, "") for digest in key) for key in listed.keys])


def hides_columns(was: Relation | None, now: Relation) -> bool:
    """Its `*` gives unknown columns, and not the same as it did."""
    old, new = was.named(ANY) if was else None, now.named(ANY)
    return new is not None and (old is None or old.core != new.core)


def as_built(table: Relation, was: Relation | None, now: Relation) -> Relation:
    """The table, once SQL that gave `was` gives `now`.

    A column keeps its digest whatever becomes of it, so that only the model that changes it is said to.
    """
    slots = [
        _carried(table.named(slot.name), was.named(slot.name) if was else None, slot) for slot in now.slots
    ]
    if now.is_open and not table.is_open and not hides_columns(was, now):
        slots = [slot for slot in slots if slot.name != ANY]
    others = [slot for slot in table.slots if not now.named(slot.name) and _stays(slot.name, was, now)]
    names = {slot.term.digest: slot.name for slot in now.slots}
    keys = [tuple(names[digest] for digest in key) for key in now.keys if key <= names.keys()]
    return replace(table, slots=(*slots, *others), is_exact=now.is_exact).with_keys(keys)


def _stays(column: str, was: Relation | None, now: Relation) -> bool:
    """Of one that the new SQL does not show."""
    if hides_columns(was, now):
        return True
    if not was:
        return column in SNAPSHOT_COLUMNS
    return not was.named(column) and was.is_open == now.is_open


def _carried(stored: Slot | None, was: Slot | None, now: Slot) -> Slot:
    if not stored:
        return now
    term = replace(now.term, digest=stored.term.digest)
    return Slot(now.name, term, stored.core, now.spelling, _type(stored, was, now))


def _type(stored: Slot, was: Slot | None, now: Slot) -> DataType | None:
    """The catalog's, which is surer than ours, unless we can see that it changes."""
    if was and was.type == now.type and (now.type or was.term.digest == now.term.digest):
        return stored.type
    is_only_recast = was and was.core == now.core and was.term.digest != now.term.digest
    if now.type and now.type.family is Family.TEXT and is_only_recast:
        return stored.type if stored.type == now.type else replace(now.type, is_recast=True)
    return now.type
