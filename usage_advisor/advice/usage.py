"""The document of `advisor usage`: each model's readers, columns and joins."""

from collections import defaultdict
from collections.abc import Iterable

from reports.document import ColumnUsage, JoinUsage, ModelUsage
from usage_advisor.advice.reasons import reason
from usage_advisor.advice.recommendations import evidence
from usage_advisor.analysis.demand import Demand
from usage_advisor.analysis.liveness import Liveness, Part
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.warehouse import Warehouse
from usage_advisor.sql.reads import ANY, Use

_USES: tuple[Use, ...] = ("select", "filter", "join", "group", "sort")


class _Demands(dict[Part, Demand]):
    """Of models and columns, each worked out when first asked for."""

    def __init__(self, warehouse: Warehouse):
        self._warehouse = warehouse

    def __missing__(self, part: Part) -> Demand:
        model = part[0]
        if (model, None) not in self:
            self[model, None] = self._warehouse.demand(model)
            self.update(
                {(model, column): demand for column, demand in self._warehouse.column_demand(model).items()}
            )
        return self.setdefault(part, Demand(()))


def model_usage(
    models: Iterable[Model],
    warehouse: Warehouse,
    liveness: Liveness,
    *,
    with_columns: bool = True,
    most_readers: int | None = None,
) -> list[ModelUsage]:
    """By demand."""
    demands = _Demands(warehouse)
    joins = defaultdict(list)
    for join in join_usage(warehouse) if with_columns else ():
        for name in {join.left, join.right}:
            joins[name].append(join)

    def column_usage(model: Model, column: str) -> ColumnUsage:
        demand, physical = demands[model, column], (model.table or "", column)
        uses: list[str] = [
            use
            for use in _USES
            if any(
                physical in q.reads.uses.get(use, ()) and physical in q.reads.columns for q in demand.queries
            )
        ]
        return ColumnUsage(
            name=column,
            status=liveness.of(model, column).status,
            reason=reason(model, column, warehouse, liveness, demands),
            asks=demand.asks,
            people=len(demand.people),
            uses=uses + ["star"] * any(physical in query.reads.star_columns for query in demand.queries),
            last_read=demand.last_read,
        )

    has_cost = warehouse.history.has_cost
    return [
        ModelUsage(
            name=model.name,
            table=model.table,
            layer=model.layer,
            materialized=model.node.materialized,
            status=liveness.of(model).status,
            reason=reason(model, None, warehouse, liveness, demands),
            evidence=evidence(warehouse.demand(model), most_readers),
            monthly_build_cost=round(warehouse.build_cost(model), 2)
            if has_cost and model in warehouse.traffic.builds
            else None,
            monthly_read_cost=round(warehouse.read_cost(model), 2) if has_cost else None,
            parents=sorted(parent.name for parent in model.parents),
            children=sorted(child.name for child in model.children),
            columns=[
                column_usage(model, column)
                for column in ((model.columns or warehouse.column_demand(model)) if with_columns else ())
                if column != ANY
            ],
            joins=joins[model.name],
        )
        for model in sorted(
            models, key=lambda m: (-warehouse.demand(m).breadth, -warehouse.demand(m).asks, m.name)
        )
    ]


def join_usage(warehouse: Warehouse) -> list[JoinUsage]:
    """By asks."""
    joins = [
        JoinUsage(
            left=left.name,
            right=right.name,
            left_layer=left.layer,
            right_layer=right.layer,
            on=list(on),
            many_to_one=warehouse.grain.is_unique(right, (column for _, column in on)),
            asks=demand.asks,
            people=len(demand.people),
        )
        for (left, right), ways in warehouse.joins.items()
        for on, demand in ways.items()
    ]
    return sorted(joins, key=lambda join: (-join.asks, join.left, join.right, join.on))
