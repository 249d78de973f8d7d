"""The document of `advisor recommend`."""

from collections.abc import Callable, Collection
from functools import cache
from itertools import starmap

from connectors.project import NodeKind
from reports.document import Advice, Evidence, Impact, PlanStep, Reader, Recommendation, Summary, Window
from reports.document.advice import Group
from usage_advisor.advice.bystanders import who_would_notice
from usage_advisor.advice.designs import mart_design
from usage_advisor.advice.doubts import held_cuts, open_doubts
from usage_advisor.advice.findings import Outcome
from usage_advisor.advice.items import Item, items_of, merged
from usage_advisor.advice.ranking import Ranked, ranked
from usage_advisor.advice.readings import Readings
from usage_advisor.advice.replay import Replay
from usage_advisor.advice.trust import trust
from usage_advisor.advice.uncovered import marts_by_default, outside_dbt
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.history.actors import Actor
from usage_advisor.rules import all_rules
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.promote.shared import forms
from usage_advisor.rules.rule import Cuts
from usage_advisor.sql.masking import masked

READERS_SHOWN = 20
DOUBTS_SHOWN = 20

_ReaderOf = Callable[[Actor, int], Reader]


def advice(outcome: Outcome, rules: Collection[str], is_shown: Callable[[str], bool]) -> Advice:
    """With `rules`, only theirs. `is_shown` takes a model's name. Neither changes coverage or the plan."""
    usage = outcome.context.usage
    replay = Replay(outcome.context.shared(forms), outcome.findings)
    plan = replay.plan(usage.config.thresholds.coverage_target)

    def is_chosen(finding: Finding) -> bool:
        is_selected = is_shown(finding.model) or is_shown(finding.target or "")
        return is_selected and (not rules or finding.rule in rules)

    chosen = list(filter(is_chosen, outcome.findings))
    places = ranked(items_of(merged(chosen)), plan, usage)
    held = held_cuts(usage.models, outcome.liveness)
    readings = Readings(usage)
    reader_of = cache(_reader)  # or their records would be most of a large document
    shows_plan = not rules or any(finding.id in plan for finding in chosen)
    return Advice(
        project=usage.project.name or "warehouse",
        window=window(usage),
        summary=_summary(usage, sum(place.item.savings for place in places), replay),
        plan=_plan(plan, outcome.findings, replay) if shows_plan else [],
        recommendations=[
            _recommendation(finding, place, readings, replay, reader_of)
            for place in places
            for finding in place.item.findings
        ],
        groups=[_group(place.item) for place in places if place.item.is_group],
        held=[cut for cut in held if (not rules or cut.rule in rules) and is_shown(cut.model)],
        doubts=[
            doubt for doubt in open_doubts(outcome) if not doubt.models or any(map(is_shown, doubt.models))
        ],
        hidden=len(outcome.findings) - len(chosen),
        trust=trust(usage, outcome),
    )


def _plan(plan: list[str], findings: list[Finding], replay: Replay) -> list[PlanStep]:
    titles = {finding.id: finding.title for finding in findings}
    return [
        PlanStep(
            id=id,
            title=titles[id],
            mart_coverage_after=_share(replay.coverage(plan[:step])) or 0,
            joins_removed=replay.more_joins_removed(id, plan[: step - 1]),
        )
        for step, id in enumerate(plan, 1)
    ]


def _group(item: Item) -> Group:
    return Group(
        id=item.id,
        rule=item.findings[0].rule,
        title=item.title,
        members=[finding.id for finding in item.findings],
        monthly_savings=item.savings or None,
        can_apply=all(finding.change for finding in item.findings),
    )


def owners_of(finding: Finding, usage: ProjectUsage) -> list[str]:
    """Those of the model that would change or, for a new one, of the model that it is built from."""
    model = usage.by_name.get(finding.target or "") or usage.by_name.get(finding.model)
    return usage.maintainers.of(model.node) if model else []


def window(usage: ProjectUsage) -> Window:
    history = usage.history
    return Window(start=history.start, end=history.end, days_with_data=history.window_days)


def _reader(actor: Actor, asks: int) -> Reader:
    return Reader(name=actor.name, kind=actor.kind, tool=actor.tool, dashboard=actor.dashboard, asks=asks)


def evidence(demand: Demand, most_readers: int = READERS_SHOWN, reader_of: _ReaderOf = _reader) -> Evidence:
    return Evidence(
        queries=demand.runs,
        asks=demand.asks,
        people=len(demand.people),
        days=demand.days,
        dashboards=len(demand.dashboards),
        last_read=demand.last_read,
        readers=list(starmap(reader_of, demand.readers(most_readers))) if most_readers else [],
    )


def _summary(usage: ProjectUsage, savings: float, replay: Replay) -> Summary:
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
        joins=replay.joins,
        people=len(project.people),
        models=sum(model.has_sql and model.node.kind is not NodeKind.SNAPSHOT for model in usage.models),
        monthly_savings=round(savings, 2) if history.has_cost or savings else None,
        currency=usage.config.prices.currency,
        cost_is_estimate=history.cost_is_estimate,
        outside_dbt=outside_dbt(usage),
        marts_by_default=marts_by_default(usage),
    )


def _recommendation(
    finding: Finding, place: Ranked, readings: Readings, replay: Replay, reader_of: _ReaderOf
) -> Recommendation:
    rule, usage = all_rules()[finding.rule], readings.usage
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
        alternatives=replay.alternatives(finding.id),
        confidence=finding.confidence,
        is_provisional=bool(finding.doubts),
        doubts=[doubt.id for doubt in finding.doubts[:DOUBTS_SHOWN]],
        group=place.item.id if place.item.is_group else None,
        rank_reason=place.reason,
        is_trivial=place.is_trivial,
        owners=owners_of(finding, usage),
        title=finding.title,
        why=finding.why,
        notes=[*finding.notes, *who_would_notice(finding.removes, readings)],
        evidence=evidence(finding.demand, 0 if rule.cuts is Cuts.COLUMNS else READERS_SHOWN, reader_of),
        impact=Impact(
            mart_coverage_after=_share(replay.coverage([finding.id])) if finding.serves else None,
            monthly_savings=_money(finding.savings),
            joins_removed=replay.joins_removed[finding.id],
            monthly_storage_savings=_money(finding.storage_savings),
        ),
        sample_query=masked(sample.shape.statement.text, usage.dialect) if sample else None,
        statement=None if finding.doubts else finding.statement,
        mart=mart_design(finding.change, usage),
        can_apply=finding.change is not None,
        has_edit=finding.change is not None,
    )


def _share(share: float | None) -> float | None:
    return None if share is None else round(share, 4)


def _money(amount: float | None) -> float | None:
    return round(amount or 0, 2) or None
