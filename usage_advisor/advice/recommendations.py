"""The document of `advisor recommend`."""

from collections.abc import Callable, Collection

from connectors.project import NodeKind
from reports.document import Advice, Evidence, Impact, PlanStep, Reader, Recommendation, Summary, Window
from usage_advisor.advice.doubts import held_cuts, open_doubts
from usage_advisor.advice.findings import Outcome
from usage_advisor.advice.ranking import merged, ranked
from usage_advisor.advice.replay import Replay
from usage_advisor.advice.trust import trust
from usage_advisor.advice.uncovered import marts_by_default, outside_dbt
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.rules import all_rules
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.rule import Cuts
from usage_advisor.sql.masking import masked

READERS_SHOWN = 20


def advice(
    usage: ProjectUsage, outcome: Outcome, rules: Collection[str], is_shown: Callable[[str], bool]
) -> Advice:
    """With `rules`, only theirs. `is_shown` takes a model's name. Neither changes any figure."""
    replay = Replay(usage.project_queries, outcome.findings)
    plan = replay.plan(usage.config.thresholds.coverage_target)
    titles = {finding.id: finding.title for finding in outcome.findings}
    chosen = [
        f
        for f in outcome.findings
        if (not rules or f.rule in rules) and (is_shown(f.model) or is_shown(f.target or ""))
    ]
    held = [
        h
        for h in held_cuts(usage.models, outcome.liveness)
        if (not rules or h.rule in rules) and is_shown(h.model)
    ]
    return Advice(
        project=usage.project.name or "warehouse",
        window=window(usage),
        summary=_summary(usage, outcome, replay),
        plan=[
            PlanStep(
                id=id, title=titles[id], mart_coverage_after=_share(replay.coverage(plan[: index + 1])) or 0
            )
            for index, id in enumerate(plan)
            if not rules or not {f.id for f in chosen}.isdisjoint(plan)
        ],
        recommendations=[_recommendation(finding, usage, replay) for finding in ranked(merged(chosen), plan)],
        held=held,
        doubts=[doubt for doubt in open_doubts(outcome) if any(map(is_shown, doubt.models))],
        hidden=len(outcome.findings) - len(chosen),
        trust=trust(usage, outcome),
    )


def window(usage: ProjectUsage) -> Window:
    history = usage.history
    return Window(start=history.start, end=history.end, days_with_data=history.window_days)


def evidence(demand: Demand, most_readers: int | None = READERS_SHOWN) -> Evidence:
    return Evidence(
        queries=demand.runs,
        asks=demand.asks,
        people=len(demand.people),
        days=demand.days,
        dashboards=len(demand.dashboards),
        last_read=demand.last_read,
        readers=[
            Reader(name=actor.name, kind=actor.kind, tool=actor.tool, dashboard=actor.dashboard, asks=asks)
            for actor, asks in (demand.readers(most_readers) if most_readers != 0 else ())
        ],
    )


def _summary(usage: ProjectUsage, outcome: Outcome, replay: Replay) -> Summary:
    history, consumers = usage.history, Demand(usage.traffic.queries)
    understood = sum(query.runs.queries for query in consumers.queries if not query.reads.problem)
    project = Demand(usage.project_queries)
    return Summary(
        queries=sum(runs.queries for shape in history.shapes for runs in shape.runs if runs.succeeded),
        consumer_queries=consumers.runs,
        understood_share=understood / consumers.runs if consumers else 1,
        mart_coverage=_share(replay.coverage()),
        coverage_target=usage.config.thresholds.coverage_target,
        asks=project.asks,
        people=len(project.people),
        models=sum(model.has_sql and model.node.kind is not NodeKind.SNAPSHOT for model in usage.models),
        monthly_savings=round(sum(_money(f.savings) or 0 for f in outcome.findings), 2)
        if history.has_cost
        else None,
        currency=usage.config.prices.currency,
        cost_is_estimate=history.cost_is_estimate,
        outside_dbt=outside_dbt(usage),
        marts_by_default=marts_by_default(usage),
    )


def _recommendation(finding: Finding, usage: ProjectUsage, replay: Replay) -> Recommendation:
    rule = all_rules()[finding.rule]
    sample = finding.demand.commonest if rule.category != "prune" and rule.is_from_usage else None
    return Recommendation(
        id=finding.id,
        rule=finding.rule,
        category=rule.category,
        model=finding.model,
        target=finding.target,
        columns=finding.columns,
        related=finding.related,
        requires=finding.requires,
        confidence=finding.confidence,
        is_provisional=bool(finding.doubts),
        doubts=[doubt.id for doubt in finding.doubts],
        title=finding.title,
        why=finding.why,
        notes=finding.notes,
        evidence=evidence(finding.demand, 0 if rule.cuts is Cuts.COLUMNS else READERS_SHOWN),
        impact=Impact(
            mart_coverage_after=_share(replay.coverage([finding.id])) if finding.serves else None,
            monthly_savings=_money(finding.savings),
        ),
        sample_query=masked(sample.shape.statement.text, usage.dialect) if sample else None,
        statement=None if finding.doubts else finding.statement,
        can_apply=finding.change is not None,
    )


def _share(share: float | None) -> float | None:
    return None if share is None else round(share, 4)


def _money(amount: float | None) -> float | None:
    return round(amount or 0, 2) or None
