"""The record of what a change does to those who depend on it. `advice/effect_words.py` words it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from enum import Enum, IntEnum, StrEnum, auto

from usage_advisor.analysis.doubts.doubt import Doubt
from usage_advisor.analysis.references import Reference, SqlReference
from usage_advisor.history.actors import ActorKind
from usage_advisor.history.summary import Runs


class Severity(IntEnum):
    MAY_CHANGE = auto()  # results; all still runs
    CANNOT_TELL = auto()
    BREAKS = auto()


class Code(StrEnum):
    REMOVED_MODEL = "removed-model"
    REMOVED_COLUMN = "removed-column"  # or a struct's field
    AMBIGUOUS_COLUMN = "ambiguous-column"
    SHIFTED_COLUMNS = "shifted-columns"
    CHANGED_TYPE = "changed-type"
    SHADOWED_TABLE = "shadowed-table"
    BROKEN_MODEL = "broken-model"  # by its own edit
    BROKEN_CONTRACT = "broken-contract"
    UNCHECKED_MODEL = "unchecked-model"
    OTHER_BASE = "other-base"
    CHANGED_GRAIN = "changed-grain"
    CHANGED_FILTER = "changed-filter"
    CHANGED_COLUMN = "changed-column"
    CHANGED_SQL = "changed-sql"  # where we cannot compare
    COMPILED_OTHERWISE = "compiled-otherwise"
    UNCHECKED_READERS = "unchecked-readers"
    NEEDS_REFRESH = "needs-refresh"  # a plain `dbt build` would not carry the change out
    NEW_VERSIONS = "new-versions"  # of every row in a snapshot


class Fate(StrEnum):
    """Of a table or a column that is no longer where it was."""

    REMOVED = auto()
    RENAMED = auto()
    REQUOTED = auto()
    DISABLED = auto()
    MADE_EPHEMERAL = auto()
    MADE_A_VIEW = auto()
    OTHER_SCHEMA = auto()
    OTHER_DATABASE = auto()


class Obstacle(Enum):
    """To checking a model, besides a `Problem` in its SQL."""

    UNKNOWN_COLUMNS = auto()
    PYTHON = auto()
    UNCOMPILED = auto()
    CONDITIONAL_COLUMNS = auto()
    ENABLED_BY_TARGET = auto()


@dataclass(eq=False)
class Effect:
    code: Code
    severity: Severity
    model: str  # that changes
    column: str | None = None
    dependents: list[Reference] = field(default_factory=list)  # that are hurt
    facts: dict[str, object] = field(default_factory=dict)  # that its words need
    doubt: Doubt | None = None  # that gives rise to it

    @property
    def subject(self) -> str:
        return f"{self.model}.{self.column}" if self.column else self.model

    @property
    def id(self) -> str:
        return self.doubt.id if self.doubt else f"{self.code}:{self.subject}"

    @property
    def fails(self) -> bool:
        return self.severity > Severity.MAY_CHANGE

    @property
    def runs(self) -> list[Runs]:
        return [each.runs for each in self.dependents if isinstance(each, SqlReference) and each.runs]

    @property
    def last_read(self) -> date | None:
        return max((runs.last for runs in self.runs), default=None)

    @property
    def is_unattended(self) -> bool:
        """It hurts something other than people's own queries, which nobody is at hand to mend."""
        return not self.dependents or not all(map(_is_a_persons, self.dependents))


class Effects:
    """One for each id: as severe as the worst that was added, and with that one's dependents."""

    def __init__(self) -> None:
        self._by_id: dict[str, Effect] = {}

    def add(self, effect: Effect) -> None:
        known = self._by_id.setdefault(effect.id, effect)
        if effect.severity > known.severity:
            self._by_id[effect.id] = effect
        elif effect is not known and effect.severity is known.severity:
            known.dependents += effect.dependents
            known.facts = effect.facts | known.facts

    def extend(self, effects: Iterable[Effect]) -> None:
        for effect in effects:
            self.add(effect)

    def __iter__(self) -> Iterator[Effect]:
        """The worst first. That a column's values change is no news if it breaks its readers."""
        failing = {effect.subject for effect in self._by_id.values() if effect.fails}
        for effect in sorted(self._by_id.values(), key=lambda each: (-each.severity, each.subject, each.id)):
            if not (effect.code is Code.CHANGED_COLUMN and effect.subject in failing):
                effect.dependents = list(dict.fromkeys(effect.dependents))
                yield effect


def _is_a_persons(dependent: Reference) -> bool:
    if not isinstance(dependent, SqlReference) or dependent.is_definition or not dependent.runs:
        return False
    return all(actor.kind is ActorKind.PERSON for actor in dependent.runs.actors)
