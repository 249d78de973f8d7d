"""Estimates that several rules' savings rest on. docs/savings.md gives the method."""

from functools import lru_cache
from statistics import median_low

from usage_advisor.analysis.demand import Demand
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.warehouse import DAYS_PER_MONTH, Warehouse


def typical_read_cost(warehouse: Warehouse, *, but: Model) -> float:
    """What a query of a new, cheap table would cost: the median among the other stored marts."""
    return median_low([cost for model, cost in _read_costs(warehouse).items() if model is not but] or [0.0])


def cost_of_rebuilding(model: Model, demand: Demand, warehouse: Warehouse) -> float:
    """Per month, for a table that costs one of these queries to build, as often as its inputs change."""
    inputs = [model] if model.is_stored else [model, *model.parents]
    builds = warehouse.monthly(max(map(warehouse.build_count, inputs))) or DAYS_PER_MONTH
    return builds * demand.cost / demand.runs


@lru_cache(maxsize=1)
def _read_costs(warehouse: Warehouse) -> dict[Model, float]:
    marts = [
        model for model in warehouse.models if model.is_served and model.is_stored and warehouse.demand(model)
    ]
    return {
        mart: warehouse.read_cost(mart) / warehouse.monthly(warehouse.demand(mart).runs) for mart in marts
    }
