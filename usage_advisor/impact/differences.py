"""How one table would differ from what it is."""

from dataclasses import dataclass
from functools import cached_property

from usage_advisor.impact.sql.data_types import DataType
from usage_advisor.impact.sql.relations import Relation, Slot
from usage_advisor.sql.reads import ANY


@dataclass(frozen=True, eq=False)
class Difference:
    name: str  # of the model or view
    before: Relation
    after: Relation

    def loses(self, column: str) -> bool:
        """Of a column that something needs, and that may be among production's unknown ones."""
        if column == ANY:
            return bool(self.lost)
        return column in self.lost or (ANY in self.lost and not self.after.named(column))

    @cached_property
    def lost(self) -> list[str]:
        return [name for name in self.before.names if name not in self._now]

    @cached_property
    def added(self) -> list[str]:
        return [name for name in self.after.names if name not in self._was]

    @cached_property
    def respelled(self) -> list[str]:
        return [old.name for old, new in self._kept if new.spelling not in (None, old.spelling)]

    @cached_property
    def retyped(self) -> list[str]:
        return [old.name for old, new in self._kept if new.type not in (None, old.type)]

    @cached_property
    def lost_fields(self) -> list[str]:
        """Such as `address.zip`."""
        return [
            f"{old.name}.{path}"
            for old, new in self._kept
            if (kept := _paths(new.type))
            for path in _paths(old.type)
            if path not in kept
        ]

    @property
    def is_rearranged(self) -> bool:
        return self.before.names != self.after.names

    @property
    def is_reshaped(self) -> bool:
        """So that a statement may bind otherwise."""
        return bool(self.is_rearranged or self.respelled or self.retyped)

    def new_name(self, column: str) -> str | None:
        """Of a lost column: a new one that holds its values."""
        old = self._was.get(column)
        return next((name for name in self.added if old and self._now[name].core == old.core), None)

    def is_renamed_in_place(self, column: str) -> bool:
        name = self.new_name(column)
        return name is not None and self.before.names.index(column) == self.after.names.index(name)

    @cached_property
    def _was(self) -> dict[str, Slot]:
        return {slot.name: slot for slot in self.before.slots}

    @cached_property
    def _now(self) -> dict[str, Slot]:
        return {slot.name: slot for slot in self.after.slots}

    @cached_property
    def _kept(self) -> list[tuple[Slot, Slot]]:
        return [(old, self._now[name]) for name, old in self._was.items() if name in self._now]


def _paths(found: DataType | None) -> list[str]:
    return list(found.paths()) if found else []
