from collections import Counter
from collections.abc import Iterator

from reports.formatting import count
from usage_advisor.analysis.holds import standing_hold
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.models import Model, parents_first, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules import phrases
from usage_advisor.rules.finding import Finding, LacksData, rule

_MIN_DAYS = 14


@rule
def build_less_often(usage: ProjectUsage, liveness: Liveness) -> Iterator[Finding]:
    """Slow the schedule of a table that is built far more often than it is read.

    Fires when a table's builds in the window outnumber, `build_ratio` to one, all reads of it and
    of everything downstream. Upstream tables that only serve it are folded in. A model is left alone
    if it feeds a snapshot, an exposure or a reader that the log does not show, or is incremental and
    looks back a fixed time rather than to its own last row.

    Ignore it if its rare readers need fresh data when they come.
    """
    days, thresholds = usage.history.window_days, usage.config.thresholds
    if not usage.traffic.builds or days < _MIN_DAYS:
        raise LacksData(f"the log has no dbt builds, or under {_MIN_DAYS} days")
    reads = Counter({m: sum(w.runs.queries for w in seen if w.runs) for m, seen in usage.references.items()})
    unseen = [m for m in usage.models if standing_hold(m, usage) or liveness.is_kept_by_meta(m)]
    unseen += [
        model
        for view in usage.traffic.views.values()
        for t in view.tables
        for model in usage.traffic.models_of(t)
    ]
    left_alone = set(reachable(unseen, lambda model: model.parents))
    findings: dict[Model, Finding] = {}
    for model in reversed(parents_first(usage.models)):
        builds = usage.build_count(model)
        if (
            model in left_alone
            or not model.is_stored
            or liveness.of(model).status != "live"
            or builds < days * 0.9
        ):
            continue
        if (
            model.node.materialized == "incremental"
            and "is_incremental" in model.node.raw_sql
            and "this" not in model.node.raw_sql
        ):
            continue
        total = 0
        for other in reachable([model], lambda m: m.children):
            if (total := total + reads[other]) * thresholds.build_ratio > builds:
                break
        else:
            schedule, wanted = ("daily", days) if builds > 1.5 * days else ("weekly", days / 7)
            remaining = 1 - len(liveness.pruned(model)) / max(
                len(model.columns), 1
            )  # the rest is that cut's saving
            savings = usage.build_cost(model) * remaining * (1 - wanted / builds)
            served = {findings.get(child) for child in model.children if not liveness.is_retired(child)}
            if len(served) == 1 and (finding := served.pop()) and not reads[model]:
                finding.related.append(model.name)
                finding.savings = (finding.savings or 0) + savings
                findings[model] = finding
                continue
            findings[model] = Finding(
                model=model.name,
                title=f"Build `{model.name}` {schedule}",
                why=f"It was built {builds:,} times in the window, and read, with all that it feeds, "
                f"{count(total, 'time')}.",
                score=6,
                confidence="medium",
                demand=usage.demand(model),
                target=model.name,
                savings=savings,
            )
    for finding in dict.fromkeys(findings.values()):
        if finding.related:
            finding.notes.append(f"The same goes for {phrases.names(finding.related)}, which only serve it.")
        if not usage.history.has_cost or (finding.savings or 0) >= thresholds.min_monthly_savings:
            yield finding
