"""What to edit by hand when a change is declined."""

from collections.abc import Iterable

from reports.formatting import names
from usage_advisor.analysis.name_search import Text
from usage_advisor.changes import (
    AddCalculation,
    AddColumns,
    AddLookups,
    Change,
    DropColumns,
    Materialize,
    NewFlatMart,
    NewMart,
    NewRollup,
    NewUnion,
    RemoveModels,
)
from usage_advisor.patches.source.models import Models

MAX_LINES_NAMED = 5


def by_hand(models: Models, change: Change, reason: str) -> str:
    match change:
        case DropColumns(model, columns):
            goal = f"cut {names(columns)} from `{model}`"
            steps = (
                f"once nothing relies on it, take out what selects it in {_place(models, model, columns)}, "
                "in every branch of a union or an `if`; lower the ordinals after it in `group by` and "
                f"`order by`; and remove its entry from {models.named(model).yaml_path or 'the YAML'}"
            )
        case AddColumns(model, source, columns, on):
            goal = f"add {names(columns)} to `{model}`"
            keys = " and ".join(f"{model}.{own} = {source}.{theirs}" for own, theirs in on)
            matching = f", matching rows by `{keys}`" if on else ""
            steps = f"in {_place(models, model)}, select them from `{source}`{matching}"
        case AddCalculation(model, name, sql):
            goal = f"add `{name}` to `{model}`"
            steps = f"in {_place(models, model)}, select `{sql} as {name}`"
        case Materialize(model):
            goal = f"make `{model}` a table"
            steps = (
                f"set `materialized='table'` in the `config()` of {_place(models, model, ['materialized'])}"
            )
        case RemoveModels(removed):
            goal = f"remove {names(removed)}"
            files = ", ".join(_place(models, model) for model in removed)
            steps = f"once nothing refers to them, delete {files}, with their YAML entries and tests"
        case AddLookups():
            goal = f"add {names(change.columns)} to `{change.model}`"
            joined = names(lookup.model for lookup in change.mart.lookups)
            steps = f"in {_place(models, change.model)}, left-join {joined}, as the advice's SQL does"
        case _:
            goal, steps = f"create `{change.name}`", f"write a model that {_new_model(change)}"
    return f"Cannot {goal} with certainty, so nothing was changed: {reason}.\nBy hand: {steps}."


def _new_model(change: NewMart | NewFlatMart | NewUnion | NewRollup) -> str:
    match change:
        case NewMart():
            return f"selects {names(change.columns)} from `{change.source}`"
        case NewFlatMart():
            return f"selects {names(change.columns)} from `{change.fact}`" + "".join(
                f", and {names(new for _, new in lookup.columns)} from `{lookup.model}`, "
                f"left-joined on {names(own for own, _ in lookup.on)}"
                for lookup in change.lookups
            )
        case NewUnion():
            stacked = names(branch.model for branch in change.branches)
            return f"selects {names(change.columns)} from each of {stacked}, with UNION ALL"
        case NewRollup():
            groups = names(f"{sql} as {alias}" for alias, sql in change.dimensions)
            sums = names(f"{sql} as {alias}" for alias, sql in change.measures)
            return f"groups `{change.fact}` by {groups}, with {sums}"


def _place(models: Models, model: str, words: Iterable[str] = ()) -> str:
    """A model's file, and the lines that spell any of the words."""
    node, words = models.named(model), list(words)
    lines = (models.text(node) or "").split("\n") if words else []
    found = [str(number) for number, line in enumerate(lines, 1) if Text(line).spelled(words)]
    return f"{node.path} (line {', '.join(found[-MAX_LINES_NAMED:])})" if found else node.path
