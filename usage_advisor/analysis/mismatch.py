"""Noticing that the manifest and the log are of different places, as when it was compiled for dev."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from connectors.names import last_name
from usage_advisor.analysis.liveness import Hold
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.traffic import Traffic

_HARDLY_ANY = 0.1


@dataclass
class Mismatch:
    holds: list[Hold] = field(default_factory=list)
    warning: str | None = None


def find_mismatch(models: list[Model], traffic: Traffic) -> Mismatch:
    built = [model for model in models if model.has_sql and model.table]
    by_name = defaultdict(list)
    for model in built:
        for name in {last_name(model.table or ""), model.name.lower()}:
            by_name[name].append(model)
    here: Counter[Model] = Counter()
    elsewhere: dict[Model, Counter[str]] = defaultdict(Counter)
    readers: dict[Model, set[str]] = defaultdict(set)
    for reference in traffic.references:
        if not reference.runs or reference.runs.actor.kind == "dbt":
            continue
        days = sum(reference.runs.history_days)
        for table in reference.reads.tables:
            if owners := traffic.models_of(table):
                here.update(dict.fromkeys(owners, days))
                continue
            for model in by_name.get(last_name(table), ()):
                elsewhere[model][table] += days
                readers[model] |= {a.name if a.kind == "person" else "" for a in reference.runs.actors}

    def is_misplaced(group: list[Model], *, by_anyone: bool) -> bool:
        own, other = sum(here[m] for m in group), sum(elsewhere[m].total() for m in group)
        who = set().union(*(readers[m] for m in group))
        # In a project that is otherwise read, one or two people are developers, reading their own copies.
        return own < _HARDLY_ANY * (own + other) and (by_anyone or "" in who or len(who) > 2)

    schemas = defaultdict(list)
    for model in built:
        schemas[(model.table or "").rpartition(".")[0]].append(model)
    if is_misplaced(built, by_anyone=True):
        held = built
    else:
        groups = [*schemas.values(), *([model] for model in built)]
        held = list(
            dict.fromkeys(m for group in groups if is_misplaced(group, by_anyone=False) for m in group)
        )
    if held:
        return _explained(held, max(held, key=lambda m: elsewhere[m].total()), elsewhere)
    if built and not any(here[model] for model in built):
        reason = "no consumer in the log reads any model of the project"
        return Mismatch(
            [Hold(model, reason) for model in built],
            f"Every cut is held: {reason}. Is it this project's log?",
        )
    return Mismatch()


def _explained(held: list[Model], example: Model, elsewhere: dict[Model, Counter[str]]) -> Mismatch:
    ours, theirs = example.node.table or "", elsewhere[example].most_common(1)[0][0]
    sides = f"the manifest has `{example.table}`, and consumers read `{theirs}`"
    return Mismatch(
        [Hold(model, f"the manifest does not match the log: {sides}") for model in held],
        f"The manifest seems to be compiled for another target than production: {sides}. "
        "Cuts there are held. "
        "Use production's manifest, or add to advisor.toml, under [production]: "
        f'`"{ours.rpartition(".")[0]}" = "{theirs.rpartition(".")[0]}"`',
    )
