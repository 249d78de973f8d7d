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
    types = {slot.name: slot.type for slot in listed.slots}
    slots = [
        replace(s, type=types.get(s.name) or s.type) for s in given.slots if s.name != ANY or listed.is_open
    ]
    shown = {ANY, *given.names}
    others = [slot for slot in listed.slots if slot.name not in shown]
    return replace(given, slots=(*slots, *others)).with_keys(listed.named_keys)


def hides_columns(was: Relation | None, now: Relation) -> bool:
    """Its `*` gives unknown columns, and not the same as it did."""
    old, new = was.named(ANY) if was else None, now.named(ANY)
    return new is not None and (old is None or old.core != new.core)


def as_built(table: Relation, was: Relation | None, now: Relation) -> Relation:
    """The table, once SQL that gave `was` gives `now`.

    A column keeps its digest whatever becomes of it, so that only the model that changes it is said to.
    """
    is_open = table.is_open or hides_columns(was, now)
    shown = (slot for slot in now.slots if slot.name != ANY or is_open)
    slots = [_carried(table.named(slot.name), was.named(slot.name) if was else None, slot) for slot in shown]
    others = [slot for slot in table.slots if not now.named(slot.name) and _stays(slot.name, was, now)]
    return replace(table, slots=(*slots, *others), is_exact=now.is_exact).with_keys(now.named_keys)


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
