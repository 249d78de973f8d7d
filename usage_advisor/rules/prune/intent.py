"""What a project's own words say of a model that nobody reads: given up, or kept ready on purpose."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from usage_advisor.analysis.models import Model
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context

_GIVEN_UP = frozenset(
    {"deprecated", "obsolete", "legacy", "old", "unused", "archive", "archived", "tmp", "temp", "bak"}
)
_FOR_INCIDENTS = frozenset(
    {"audit", "audits", "diagnostic", "diagnostics", "monitoring", "validation", "reconciliation", "errors"}
)
_SET_WORDS = 4  # that the names of a set begin with, such as `fct_fleet_time_series`


def is_given_up(model: Model) -> bool:
    return model.is_deprecated or not _GIVEN_UP.isdisjoint(_words(model))


def why_kept_ready(model: Model, context: Context) -> str | None:
    """As a note, for a mart that a team may want although nobody has read it."""
    if not model.is_served or is_given_up(model):
        return None
    if not _FOR_INCIDENTS.isdisjoint(_words(model)):
        return "It may be read only when something goes wrong. If so, keep it, with views in place of tables."
    if siblings := context.shared(_sets_that_stay).get(_set_of(model)):
        return f"It is one of a set with {phrases.names(siblings, 2)}, which will stay."
    return None


def _words(model: Model) -> list[str]:
    """Of its name, folders and tags."""
    return re.findall("[a-z]+", " ".join([model.name, model.node.path, *model.node.tags]).lower())


def _set_of(model: Model) -> str:
    words = model.name.split("_")
    stem = "_".join(words[:_SET_WORDS]) + "_*" if len(words) > _SET_WORDS else model.name
    return str(PurePosixPath(model.node.path).parent / stem)


def _sets_that_stay(context: Context) -> dict[str, list[str]]:
    sets = defaultdict(list)
    for model in context.usage.models:
        if model.is_served and not context.liveness.is_retired(model):
            sets[_set_of(model)].append(model.name)
    return sets
