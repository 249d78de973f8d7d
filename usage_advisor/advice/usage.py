"""The document of `advisor usage`: each model's readers, columns and joins."""

from collections.abc import Iterator
from datetime import date
from typing import get_args

from reports.document import ColumnUsage, JoinUsage, ModelUsage
from reports.document.ledger import Audience, CompleteUsage, Tallies
from reports.document.usage import ColumnName, OutsideTable
from usage_advisor.advice.dependents import dependents_by_model
from usage_advisor.advice.items import merged
from usage_advisor.advice.readings import Readings
from usage_advisor.advice.reasons import reason
from usage_advisor.advice.recommendations import evidence, window
from usage_advisor.advice.trust import warnings
from usage_advisor.advice.uncovered import demand_outside_dbt
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Part, SqlReference
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.history.actors import ActorKind
from usage_advisor.rules.finding import Finding
from usage_advisor.sql.reads import ANY, Column, Use

_READERS_IN_BRIEF = 5


class _Demands(dict[Part, Demand]):
    """Of models and columns, each worked out when first asked for."""

    def __init__(self, usage: ProjectUsage):
        self._usage = usage

    def __missing__(self, part: Part) -> Demand:
        model = part[0]
        if (model, None) not in self:
            self[model, None] = self._usage.demand(model)
            self.update(
                {(model, column): demand for column, demand in self._usage.column_demand(model).items()}
            )
        return self.setdefault(part, Demand())


def complete_usage(usage: ProjectUsage, liveness: Liveness, findings: list[Finding]) -> CompleteUsage:
    """Every model, with all of its columns and readers. `picking.pick` takes answers out of it."""
    readings = Readings(usage)
    describer, outside = _Describer(usage, liveness), demand_outside_dbt(usage)
    by_demand = sorted(usage.models, key=lambda m: (-usage.demand(m).breadth, -usage.demand(m).asks, m.name))
    joins = list(_joins(usage))
    tallies = {
        "models": {model.name: readings.of_model(model) for model in by_demand},
        "joins": {join.key: readings.of_demand(demand) for join, demand in joins},
        "tables": {table: readings.of_demand(demand) for table, demand in outside.items()},
    }
    return CompleteUsage(
        window=window(usage),
        warnings=list(warnings(usage, liveness.doubts)),
        models=[describer.model(model) for model in by_demand],
        joins=sorted((join for join, _ in joins), key=lambda j: (-j.asks, j.left, j.right, j.on)),
        outside_dbt=[OutsideTable(name=name, evidence=evidence(each, 0)) for name, each in outside.items()],
        ledger=readings.ledger.model_copy(update=tallies),
        audiences={finding.id: _audience(finding, readings) for finding in merged(findings)},
    )


def _audience(finding: Finding, readings: Readings) -> Audience:
    removes = {model.name: list(columns) for model, columns in finding.removes.items()}
    changed = dict.fromkeys([finding.model, finding.target or finding.model], finding.columns)
    return Audience(
        title=finding.title,
        model=finding.model,
        is_provisional=bool(finding.doubts),
        touches={name: [] for name in finding.related} | changed | removes,
        removes=removes,
        readers=Tallies() if removes else readings.of_demand(finding.demand),
        bystanders=readings.of_bystanders(finding.removes),
    )


def _joins(usage: ProjectUsage) -> Iterator[tuple[JoinUsage, Demand]]:
    for (left, right), ways in usage.joins.items():
        for on, demand in ways.items():
            join = JoinUsage(
                left=left.name,
                right=right.name,
                left_layer=left.layer,
                right_layer=right.layer,
                on=list(on),
                many_to_one=usage.grain.is_unique(right, (column for _, column in on)),
                asks=demand.asks,
                people=len(demand.people),
                bi_asks=sum(n for actor, n in demand.asks_by_actor.items() if actor.kind is ActorKind.BI),
            )
            yield join, demand


class _Describer:
    def __init__(self, usage: ProjectUsage, liveness: Liveness):
        self._usage, self._liveness = usage, liveness
        self._demands = _Demands(usage)
        self._dependents, self._used = dependents_by_model(usage), _uses(usage)

    def model(self, model: Model) -> ModelUsage:
        usage, liveness = self._usage, self._liveness
        found = evidence(usage.demand(model), _READERS_IN_BRIEF)
        found.last_read = found.last_read or _last_read(model, None, usage, liveness)
        columns = model.columns or usage.column_demand(model)
        return ModelUsage(
            name=model.name,
            table=model.table,
            layer=model.layer,
            materialized=model.node.materialized,
            status=liveness.of(model).status,
            reason=reason(model, None, usage, liveness, self._demands),
            evidence=found,
            monthly_build_cost=round(usage.build_cost(model), 2) if usage.is_priced(model) else None,
            monthly_read_cost=_read_cost(model, usage),
            owners=usage.maintainers.of(model.node),
            parents=sorted(parent.name for parent in model.parents),
            children=sorted(child.name for child in model.children),
            columns=[self._column(model, name) for name in columns if name != ANY],
            dependents=self._dependents.get(model, []),
        )

    def _column(self, model: Model, column: str) -> ColumnUsage:
        usage, liveness, owners = self._usage, self._liveness, self._usage.owners
        demand, physical = self._demands[model, column], (model.table or "", column)
        sources = sorted(model.outputs[column].sources) if column in model.outputs else []
        return ColumnUsage(
            name=column,
            status=liveness.of(model, column).status,
            reason=reason(model, column, usage, liveness, self._demands),
            asks=demand.asks,
            people=len(demand.people),
            queries=demand.runs,
            days=demand.days,
            uses=[use for use, columns in self._used.items() if physical in columns],
            last_read=demand.last_read or _last_read(model, column, usage, liveness),
            sources=[ColumnName(owners[table].name, name) for table, name in sources if table in owners],
        )


def _read_cost(model: Model, usage: ProjectUsage) -> float | None:
    cost = usage.read_cost(model)
    is_unknown = not cost and any(query.runs.unpriced for query in usage.demand(model).queries)
    return round(cost, 2) if usage.history.has_cost and not is_unknown else None


def _last_read(model: Model, column: str | None, usage: ProjectUsage, liveness: Liveness) -> date | None:
    """In the whole history, where demand covers only the window."""
    if not isinstance(liveness.of(model, column).reference, SqlReference):
        return None
    readers = [reader for reader in usage.readers.get(model, ()) if model in reader.named]
    if column:
        readers = [r for r in readers if column in r.named[model] or column in r.starred.get(model, ())]
    return max((reader.runs.last for reader in readers if reader.runs and reader.succeeded), default=None)


def _uses(usage: ProjectUsage) -> dict[str, set[Column]]:
    """The columns that consumers put to each use."""
    used: dict[str, set[Column]] = {use: set() for use in (*get_args(Use), "star")}
    for query in usage.project_queries:
        if not (reads := query.reads).is_peek:
            used["star"] |= reads.star_columns
            for use, columns in reads.uses.items():
                used[use] |= reads.columns.intersection(columns)
    return used
