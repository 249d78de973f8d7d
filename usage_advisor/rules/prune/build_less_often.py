import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from reports.formatting import count
from usage_advisor.analysis.models import Model, parents_first, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import UNLIKELY, UNWISE, Batch, Finding, LacksData
from usage_advisor.rules.prune.order import CutOrder
from usage_advisor.rules.prune.worth import share_of_build
from usage_advisor.rules.rule import rule

_MIN_DAYS = 14
_CLOCK = re.compile(
    r"\b(current_(date|time\w*)|localtime\w*|sys(date|timestamp)|getdate|(now|today|\w+_timestamp)\s*\(\s*\)"
    r"|run_started_at|invocation_id|modules\.datetime)",
    re.IGNORECASE,
)
_FILTER = re.compile(r"\bwhere\b.*?(?=\b(?:select|group\s+by|order\s+by)\b|$)", re.IGNORECASE | re.DOTALL)
_CHANGE_TIME = re.compile(r"updated|modified|changed|synced", re.IGNORECASE)


class _Schedule(NamedTuple):
    words: str
    days_apart: int | None  # None: it is worked out at each read
    weight: float = 1


_DAILY, _VIEW = _Schedule("daily", 1), _Schedule("as a view", None)
_WEEKLY = _Schedule("weekly", 7, UNLIKELY)  # few readers accept data that is a week old


@rule()
def build_less_often(context: Context) -> Iterator[Finding]:
    """Slow the schedule of a table that is built far more often than it is read.

    Fires when a table's builds in the window outnumber, `build_ratio` to one, all reads of it and
    of everything downstream. Upstream tables that only serve it are folded in. A model is left alone
    if it is, or feeds, one that records the state at each build, such as a snapshot or an incremental
    model that reads the clock; or one with readers that the log does not show, such as an exposure.
    A table that filters by the clock is advised to become a view instead.

    Ignore it if its rare readers need fresh data when they come, or make it a view.
    """
    usage = context.usage
    if not usage.traffic.builds or usage.history.window_days < _MIN_DAYS:
        raise LacksData(f"the log has no dbt builds, or under {_MIN_DAYS} days")
    for finding in _findings(context):
        slowed = [usage.by_name[name] for name in (finding.model, *finding.related)]
        finding.requires = context.shared(CutOrder).retirements(c for m in slowed for c in m.children)
        if finding.related:
            finding.notes.append(
                f"The same goes for {phrases.names(finding.related)}: nobody read them in the window, "
                "and they feed no other model that stays."
            )
        if (
            not usage.history.has_cost
            or (finding.savings or 0) >= usage.config.thresholds.min_monthly_savings
        ):
            yield finding


def _findings(context: Context) -> list[Finding]:
    """A model that only serves another that is slowed goes into that one's finding."""
    reads, left_alone = _reads(context), _left_alone(context)
    findings: dict[Model, Finding] = {}
    for model in reversed(parents_first(context.usage.models)):
        if model in left_alone or not (finding := _finding(model, reads, context)):
            continue
        served = {findings.get(child) for child in model.children if not context.liveness.is_retired(child)}
        has_a_schedule = not any(map(_filters_by_the_clock, (model, *model.children)))
        if has_a_schedule and len(served) == 1 and (host := served.pop()) and not reads[model]:
            host.related.append(model.name)
            host.savings = (host.savings or 0) + (finding.savings or 0)
            finding = host
        findings[model] = finding
    return list(dict.fromkeys(findings.values()))


def _reads(context: Context) -> Counter[Model]:
    """In the window, by anyone who is not machinery."""
    readers = context.usage.readers
    return Counter({model: sum(r.runs.queries for r in readers[model] if r.runs) for model in readers})


def _left_alone(context: Context) -> set[Model]:
    usage = context.usage
    needs_each_build = [m for m in usage.models if context.may_have_unseen_readers(m) or _records_state(m)]
    under_views = [model for r in usage.traffic.references if r.is_definition for model in r.named]
    return set(reachable([*needs_each_build, *under_views], lambda model: model.parents))


def _records_state(model: Model) -> bool:
    """Whether a build that is skipped could leave rows missing for good."""
    node = model.node
    if not model.keeps_own_rows:
        return False
    if node.materialized != "incremental" or node.is_python or node.lacks_source:
        return True
    if _CLOCK.search(f"{node.raw_sql} {node.compiled_sql or ''}"):
        return True
    catches_up = "this" in node.raw_sql  # it looks back to its own last row, and not a fixed time
    key = node.config.get("unique_key")
    keeps_versions = _CHANGE_TIME.search(str(key) if key else node.raw_sql)
    return not catches_up or bool(keeps_versions)


def _filters_by_the_clock(model: Model) -> bool:
    """As by `where day = current_date`, so that a slower build would freeze a part of a day."""
    sql = model.node.compiled_sql or model.node.raw_sql
    return any(map(_CLOCK.search, _FILTER.findall(sql)))


def _finding(model: Model, reads: Counter[Model], context: Context) -> Finding | None:
    usage, liveness = context.usage, context.liveness
    builds, days = usage.build_count(model), usage.history.window_days
    if not model.is_stored or liveness.of(model).status != "live" or builds < days * 0.9:
        return None
    total = 0
    for other in reachable([model], lambda m: m.children):
        total += reads[other]
        if total * usage.config.thresholds.build_ratio > builds:
            return None
    slower = _DAILY if builds > 1.5 * days else _WEEKLY
    schedule = _VIEW if _filters_by_the_clock(model) else slower
    wanted = days / schedule.days_apart if schedule.days_apart else total
    remaining = 1 - share_of_build(model, liveness.pruned(model), usage)  # the rest is that cut's saving
    folder = PurePosixPath(model.node.path).parent
    return Finding(
        model=model.name,
        title=f"Build `{model.name}` {schedule.words}",
        why=f"In the window it was built {builds:,} times, and read, with all that it feeds, "
        f"{count(total, 'time')}.",
        score=1,
        weight=schedule.weight if total else UNWISE,
        notes=list(_notes(model, schedule, usage)),
        batch=Batch(
            f"{schedule.words.replace(' ', '-')}/{folder}",
            f"Build {{count}} rarely read models of `{folder}` {schedule.words}",
        ),
        confidence="medium",
        demand=usage.demand(model),
        target=model.name,
        savings=usage.build_cost(model) * remaining * (1 - wanted / builds),
    )


def _notes(model: Model, schedule: _Schedule, usage: ProjectUsage) -> Iterator[str]:
    if not (demand := usage.demand_through(model)):
        return
    if schedule is _VIEW:
        yield "It filters by the clock, so it cannot be built less often. Each read will cost one build."
        return
    yield f"First check that {schedule.words} data will do for {phrases.who(demand)}."
    if not model.keeps_own_rows:
        yield "If not, make it a view: it stays fresh, and each read costs about what a build does now."
