"""Joins that a BI tool's datasets make already, so that a mart would only repeat them."""

from collections import defaultdict

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.marts.values import Entity, Hop, Value
from usage_advisor.rules.context import Context
from usage_advisor.rules.promote.shared import forms
from usage_advisor.rules.savings import is_slow


def is_offered(hop: Hop, context: Context) -> bool:
    """On the same foreign key: a dataset's join to the buyer is none to the payer."""
    foreign_key = {link.ours._replace(via=None) for link in hop.links}
    return any(foreign_key <= compared for compared in context.shared(_offered)[hop.entity])


def is_costly(demand: Demand, fact: Model, usage: ProjectUsage) -> bool:
    """The queries are slow, and cost more than building the fact again."""
    thresholds = usage.config.thresholds
    if not is_slow(demand, usage):
        return False
    excess = usage.monthly(demand.cost) - usage.build_cost(fact)
    return demand.days >= thresholds.min_days and excess >= thresholds.min_monthly_savings


def _offered(context: Context) -> dict[Entity, list[set[Value]]]:
    """What each join compares, by the rows on either side of it."""
    known = context.shared(forms)
    found = defaultdict(list)
    for join in (join for dataset in context.usage.bi.datasets for join in dataset.joins):
        views = (view for view in join.views if not view.is_derived)
        models = {model for model, _ in join.parts}.union(*(view.models for view in views))
        compared = {known.of(model).value(name)._replace(via=None) for model, name in join.parts if name}
        for model in models:
            found[known.of(model).entity].append(compared)
    return found
