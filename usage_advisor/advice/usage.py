"""The document of `advisor usage`: each model's readers, columns and joins."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import get_args

from reports.document import ColumnUsage, Evidence, JoinUsage, ModelUsage
from usage_advisor.advice.reasons import reason
from usage_advisor.advice.recommendations import evidence
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Part, SqlReference
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.sql.reads import ANY, Column, Use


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


def model_usage(
    models: Iterable[Model],
    usage: ProjectUsage,
    liveness: Liveness,
    all_joins: Iterable[JoinUsage] = (),
    *,
    with_columns: bool = True,
    most_readers: int | None = None,
) -> list[ModelUsage]:
    """By demand."""
    demands = _Demands(usage)
    used = _uses(usage) if with_columns else {}
    joins = defaultdict(list)
    for join in all_joins:
        for name in {join.left, join.right}:
            joins[name].append(join)

    def column_usage(model: Model, column: str) -> ColumnUsage:
        demand, physical = demands[model, column], (model.table or "", column)
        return ColumnUsage(
            name=column,
            status=liveness.of(model, column).status,
            reason=reason(model, column, usage, liveness, demands),
            asks=demand.asks,
            people=len(demand.people),
            uses=[use for use, columns in used.items() if physical in columns],
            last_read=demand.last_read or _last_read(model, column, usage, liveness),
        )

    def model_evidence(model: Model) -> Evidence:
        found = evidence(usage.demand(model), most_readers)
        found.last_read = found.last_read or _last_read(model, None, usage, liveness)
        return found

    has_cost = usage.history.has_cost
    return [
        ModelUsage(
            name=model.name,
            table=model.table,
            layer=model.layer,
            materialized=model.node.materialized,
            status=liveness.of(model).status,
            reason=reason(model, None, usage, liveness, demands),
            evidence=model_evidence(model),
            monthly_build_cost=round(usage.build_cost(model), 2)
            if has_cost and model in usage.traffic.builds
            else None,
            monthly_read_cost=round(usage.read_cost(model), 2) if has_cost else None,
            parents=sorted(parent.name for parent in model.parents),
            children=sorted(child.name for child in model.children),
            columns=[
                column_usage(model, column)
                for column in ((model.columns or usage.column_demand(model)) if with_columns else ())
                if column != ANY
            ],
            joins=joins[model.name],
        )
        for model in sorted(models, key=lambda m: (-usage.demand(m).breadth, -usage.demand(m).asks, m.name))
    ]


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
                used[use] |= columns & reads.columns
    return used


def join_usage(usage: ProjectUsage) -> list[JoinUsage]:
    """By asks."""
    joins = [
        JoinUsage(
            left=left.name,
            right=right.name,
            left_layer=left.layer,
            right_layer=right.layer,
            on=list(on),
            many_to_one=usage.grain.is_unique(right, (column for _, column in on)),
            asks=demand.asks,
            people=len(demand.people),
        )
        for (left, right), ways in usage.joins.items()
        for on, demand in ways.items()
    ]
    return sorted(joins, key=lambda join: (-join.asks, join.left, join.right, join.on))
