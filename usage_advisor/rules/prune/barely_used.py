from collections.abc import Iterator

from usage_advisor.analysis.holds import short_history, standing_hold
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic import Reference
from usage_advisor.rules import phrases
from usage_advisor.rules.finding import Finding, LacksData, rule

_WHOLESALE_COLUMNS = 5


@rule
def barely_used(usage: ProjectUsage, liveness: Liveness) -> Iterator[Finding]:
    """Ask the few readers who keep a model, or many of its columns, alive.

    Fires for a model that feeds no live model and has no more than `barely_used_asks` asks in the
    window, or one person for a reader; for one in which a single reader's `select *` alone keeps
    five or more columns; and for columns that were last read before the window. It advises no cut,
    only whom to ask.

    Dismiss it once they say that they need it, as for a quarterly filing.
    """
    if short := short_history(usage):
        raise LacksData(short)
    for model, seen in sorted(usage.references.items()):
        if usage.has_uncounted_readers(model):
            continue
        if not model.may_be_pruned or standing_hold(model, usage) or liveness.is_kept_by_meta(model):
            continue
        found = (find(model, seen, usage, liveness) for find in (_few_readers, _wholesale, _stale_columns))
        if finding := next(filter(None, found), None):
            yield finding


def _few_readers(
    model: Model, seen: list[Reference], usage: ProjectUsage, liveness: Liveness
) -> Finding | None:
    demand = usage.demand(model)
    if not _lives_by_readers_alone(model, seen, usage, liveness):
        return None
    last = max(w.runs.last for w in seen if w.runs)
    if not demand:
        why = f"No query read it with success in the window; the last one ran on {last}."
    elif demand.asks <= usage.config.thresholds.barely_used_asks:
        why = f"In the window it was read only {phrases.how_often(demand)}; the last read was on {last}."
    elif len(demand.people) == 1 and [actor.kind for actor in demand.actors] == ["person"]:
        why = f"Only {phrases.who(demand)} read it in the window, {phrases.how_often(demand)}."
    else:
        return None
    readers = phrases.listed(sorted(actor.label for w in seen if w.runs for actor in w.runs.actors))
    return _finding(model, f"Ask {readers} whether `{model.name}` is still needed", why, [], usage)


def _wholesale(
    model: Model, seen: list[Reference], usage: ProjectUsage, liveness: Liveness
) -> Finding | None:
    columns = [
        c for c in model.columns if (verdict := liveness.of(model, c)).is_by_star and verdict.reference
    ]
    if len(columns) < _WHOLESALE_COLUMNS:
        return None
    stars = [w for w in seen if not w.is_peek and (model.table, columns[0]) in w.reads.star_columns]
    readers = {actor.label for w in stars if w.runs for actor in w.runs.actors}
    if len(readers) != 1 or not all(w.runs for w in stars):
        return None
    why = f"Its `select *` alone keeps {len(columns)} of the {len(model.columns)} columns alive."
    return _finding(
        model, f"Ask {readers.pop()} which columns of `{model.name}` are needed", why, columns, usage
    )


def _stale_columns(
    model: Model, seen: list[Reference], usage: ProjectUsage, liveness: Liveness
) -> Finding | None:
    start = usage.history.start
    stale = {
        column: reference.runs
        for column in model.columns
        if (reference := liveness.of(model, column).reference)
        and reference.runs
        and reference.runs.last < start
    }
    if not stale or not _lives_by_readers_alone(model, seen, usage, liveness):
        return None
    needed = {*usage.grain.key(model), *(o.name for o in model.outputs.values() if o.is_needed)}
    for recent in (w.reads for w in seen if w.runs and w.runs.last >= start and not w.is_peek):
        needed.update(column for _, column in recent.relied_on)
    if not (columns := [column for column in stale if column not in needed]):
        return None
    readers = phrases.listed(sorted(actor.label for column in columns for actor in stale[column].actors))
    why = f"Nothing has read {phrases.names(columns)} since {start}, when the window began."
    title = f"Ask {readers} whether {phrases.names(columns, 2)} in `{model.name}` can go"
    return _finding(model, title, why, columns, usage)


def _lives_by_readers_alone(
    model: Model, seen: list[Reference], usage: ProjectUsage, liveness: Liveness
) -> bool:
    return (
        liveness.of(model).status == "live"
        and model not in usage.ages.young
        and all(map(liveness.is_retired, model.children))
        and not any(w.is_view or (w.runs and w.runs.actor.kind == "dbt") for w in seen)
    )


def _finding(model: Model, title: str, why: str, columns: list[str], usage: ProjectUsage) -> Finding:
    cost = usage.build_cost(model)
    return Finding(
        model=model.name,
        title=title,
        why=why,
        score=4 + min(len(columns) / 4 + cost / 20, 10),
        confidence="low",
        demand=usage.demand(model),
        columns=columns,
        merged_into=() if columns else ("passthrough-mart",),
        rests_on_few_readers=not columns,
        notes=[f"Building it costs {phrases.a_month(cost, usage)}."] if cost >= 0.01 else [],
    )
