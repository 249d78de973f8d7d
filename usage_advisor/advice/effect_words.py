"""Effects in words."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from usage_advisor.analysis.references import Reference, ReferenceKind, SqlReference
from usage_advisor.history.actors import Actor
from usage_advisor.impact.effects import Code, Effect, Fate, Obstacle
from usage_advisor.impact.sql.faults import FaultKind
from usage_advisor.rules import doubt_words, phrases
from usage_advisor.sql.problems import Problem

_MOST_NAMED = 10
_LEADING = 7
_BI_DEFINITIONS = (ReferenceKind.BI_FIELD, ReferenceKind.BI_MODEL)

_TITLES = {
    Code.AMBIGUOUS_COLUMN: "The new `{subject}` takes a name that already means something else",
    Code.SHADOWED_TABLE: "The new `{subject}` takes a name that already finds another table",
    Code.BROKEN_CONTRACT: "`{subject}` no longer meets its contract, in {columns}",
    Code.UNCHECKED_MODEL: "What becomes of `{subject}` cannot be told",
    Code.OTHER_BASE: "The base does not match the log",
    Code.CHANGED_GRAIN: "`{subject}` has other joins or grouping, so its grain may change",
    Code.CHANGED_FILTER: "`{subject}` filters its rows differently",
    Code.CHANGED_COLUMN: "`{subject}` is computed differently",
    Code.CHANGED_SQL: "`{subject}` was edited, and not all of its SQL could be compared with production's",
    Code.COMPILED_OTHERWISE: "`{subject}` is unedited, but compiles here without {columns}",
    Code.UNCHECKED_READERS: "`{subject}` changes under SQL that was not understood",
    Code.NEEDS_REFRESH: "A plain `dbt build` will not carry out the change to `{subject}`",
    Code.NEW_VERSIONS: "The snapshot `{subject}` gains {columns}",
}
_FATES = {
    Fate.REMOVED: "was removed",
    Fate.RENAMED: "was renamed to `{new_name}`",
    Fate.REQUOTED: "is now stored as `{new_name}`, which is another name to the warehouse",
    Fate.DISABLED: "was disabled",
    Fate.MADE_EPHEMERAL: "was made ephemeral",
    Fate.MADE_A_VIEW: "was made a view, which takes no writes",
    Fate.OTHER_SCHEMA: "was moved to another schema",
    Fate.OTHER_DATABASE: "was moved to another database",
}
_FAULTS = {
    FaultKind.NO_TABLE: "the table `{name}` is gone",
    FaultKind.NO_COLUMN: "there is no column `{name}`",
    FaultKind.NO_FIELD: "there is no field `{name}`",
    FaultKind.OTHER_CASE: "`{name}` is stored in another case",
    FaultKind.AMBIGUOUS: "`{name}` is ambiguous",
    FaultKind.WIDTH: "columns that are matched by position differ in number",
    FaultKind.ORDER: "columns that are matched by position are in another order",
    FaultKind.TYPE: "`{name}` has a type that its use cannot take",
}
_LEADS = {
    Code.REMOVED_MODEL: "It is read by",
    Code.REMOVED_COLUMN: "It is read by",
    Code.AMBIGUOUS_COLUMN: "The name would be ambiguous, or find the new column, for",
    Code.SHADOWED_TABLE: "The name would find the new table for",
    Code.SHIFTED_COLUMNS: "Their number or order is relied on by",
    Code.CHANGED_TYPE: "The new type does not fit its use by",
    Code.BROKEN_MODEL: "That hurts",
    Code.UNCHECKED_MODEL: "It is needed by",
    Code.UNCHECKED_READERS: "It was run by",
    Code.COMPILED_OTHERWISE: "That is taken to be the target's doing. If not, it breaks",
}
_REMEDIES = {
    Code.AMBIGUOUS_COLUMN: "Give the column another name, or have them put its table before theirs.",
    Code.SHADOWED_TABLE: "Give the model another name, or have them name their table's schema.",
    Code.SHIFTED_COLUMNS: "Have them list their columns.",
    Code.BROKEN_CONTRACT: "Bring its YAML into line with its SQL.",
}
_OLD_COLUMNS = "It is incremental, so its table keeps the old columns, and the build may fail."
_ALL_ROWS = "It checks all its columns, so it will record a new version of every row, unless it lists them."
_OLD_DEFINITION = "dbt only refreshes it from its old SQL."
_BY_HAND = "Check it by hand, and dismiss this."
_FOR_PRODUCTION = "See what `dbt compile` makes of it for production's target, and dismiss this."
_OBSTACLES: dict[object, str] = {
    Obstacle.UNKNOWN_COLUMNS: "Its `*` takes columns that no catalog lists. List them, or pass --catalog.",
    Obstacle.PYTHON: f"It is a Python model. {_BY_HAND}",
    Obstacle.UNCOMPILED: "It was not compiled. Run `dbt compile` for a target in which it is enabled.",
    Obstacle.CONDITIONAL_COLUMNS: f"A column that is in use is now under an `if`. {_FOR_PRODUCTION}",
    Obstacle.ENABLED_BY_TARGET: f"The target now decides whether it is enabled. {_FOR_PRODUCTION}",
}


def title(effect: Effect) -> str:
    facts: Mapping[str, Any] = effect.facts
    match effect.code:
        case Code.REMOVED_MODEL | Code.REMOVED_COLUMN:
            return f"`{effect.subject}` {_FATES[facts['fate']].format(**facts)}"
        case Code.CHANGED_TYPE:
            was = f" from {facts['old'].name}" if facts["old"] else ""
            return f"`{effect.subject}` changes its type{was} to {facts['new'].name}"
        case Code.SHIFTED_COLUMNS:
            return f"`{effect.subject}` {_shift(facts['added'], facts['lost'])}"
        case Code.BROKEN_MODEL:
            fault = _FAULTS.get(facts["fault"].kind, "`{name}` means something else")
            return f"With `{effect.subject}` as it would be, {fault.format(name=facts['fault'].name)}"
    return _TITLES[effect.code].format(
        subject=effect.subject, columns=phrases.names(facts.get("columns", ()))
    )


def why(effect: Effect) -> str:
    """Who is hurt, and when they last ran."""
    if effect.doubt:
        return doubt_words.reason([effect.doubt])
    if effect.code is Code.NEW_VERSIONS:
        return _ALL_ROWS
    if effect.code is Code.NEEDS_REFRESH:
        return _OLD_COLUMNS if effect.facts["materialized"] == "incremental" else _OLD_DEFINITION
    if not effect.dependents:
        return (
            "dbt may fail to build it." if effect.code is Code.UNCHECKED_MODEL else "dbt will not build it."
        )
    lead = _LEADS.get(effect.code, "Results may change for")
    last = f", last on {effect.last_read}" if effect.last_read else ""
    once = " That was a one-off, before the window." if effect.facts.get("is_one_off") else ""
    return f"{lead} {phrases.listed(readers(effect), _MOST_NAMED)}{last}.{once}"


def remedy(effect: Effect) -> str | None:
    if effect.doubt:
        return f"Give --base the artifacts of a production run. {doubt_words.remedy(effect.doubt)}"
    if effect.code is Code.NEEDS_REFRESH:
        command = f"`dbt build --full-refresh --select {effect.model}`"
        is_table = effect.facts["materialized"] == "incremental"
        return (
            f"Alter the table, or run {command} if its rows can be rebuilt."
            if is_table
            else f"Run {command}."
        )
    if effect.code is not Code.UNCHECKED_MODEL:
        return _REMEDIES.get(effect.code) if effect.fails else None
    obstacle = effect.facts["obstacle"]
    if isinstance(obstacle, Problem):
        return f"Its SQL was not understood: {obstacle.in_words}. {_BY_HAND}"
    return _OBSTACLES[obstacle]


def sentence(effect: Effect) -> str:
    """All of it, for a note or an error."""
    return " ".join(filter(None, [f"{title(effect)}.", why(effect), remedy(effect)]))


def readers(effect: Effect) -> list[str]:
    """People, jobs and dashboards come first, and BI fields last, since there are many."""
    days = _days_by_actor(effect)
    busiest = sorted(days, key=lambda actor: (-days[actor], actor.label))
    people = [actor for actor in busiest if not actor.dashboard][: _MOST_NAMED // 2]
    actors = list(dict.fromkeys(actor.label for actor in (*people, *busiest)))
    defined = [each for each in effect.dependents if each.kind is not ReferenceKind.QUERY]
    fields = sorted({_named(each) for each in defined if each.kind in _BI_DEFINITIONS})
    others = sorted({_named(each) for each in defined if each.kind not in _BI_DEFINITIONS})
    return [*actors[:_LEADING], *others, *actors[_LEADING:], *fields]


def _days_by_actor(effect: Effect) -> Counter[Actor]:
    days: Counter[Actor] = Counter()
    for each in effect.dependents:
        if isinstance(each, SqlReference) and each.runs and not each.is_definition:
            days.update(dict(each.runs.actor_days))
    return days


def _named(dependent: Reference) -> str:
    if dependent.kind is ReferenceKind.KEEP:
        return "whoever set `keep` in its `meta`"
    return f"`{dependent.name}`" if dependent.kind is ReferenceKind.FILE else phrases.reader(dependent)


def _shift(added: list[str], lost: list[str]) -> str:
    changes = [
        f"{verb} {phrases.names(names)}" for verb, names in (("gains", added), ("loses", lost)) if names
    ]
    return " and ".join(changes) or "has its columns in another order"
