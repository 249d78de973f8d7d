"""For each model that is no mart yet in demand, the mart that could serve its readers, and how well."""

from collections.abc import Iterator
from dataclasses import dataclass

from usage_advisor.analysis.models import Model, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.sql.reads import ANY, ONE_VALUE


@dataclass(frozen=True)
class Unserved:
    model: Model
    demand: Demand
    columns: list[str]  # in demand
    mart: Model | None  # the best one at its grain
    mart_columns: dict[str, str]  # the model's columns that the mart has, by their names there

    @property
    def missing(self) -> list[str]:
        return [column for column in self.columns if column not in self.mart_columns]


def unserved(context: Context) -> list[Unserved]:
    usage, cases = context.usage, []
    for model in usage.models:
        demand = usage.demand(model).without_peeks()
        if model.is_served or not usage.is_demand(demand):
            continue
        columns = _demanded_columns(model, usage)
        marts = [
            mart for mart in usage.grain.marts_at(model) if mart.is_served and not mart.is_customer_facing
        ]
        options = [
            Unserved(model, demand, columns, mart, usage.grain.counterparts(model, mart)) for mart in marts
        ]
        # A mart of only some of the rows is no home for the rest, unless it is all that readers need.
        options = [
            o
            for o in options
            if o.mart and not (o.missing and _is_report(o.mart) and _filter_between(model, o.mart))
            if not _is_one_slice(o.mart, model, demand, usage)
        ]
        cases.append(
            min(
                options,
                key=lambda o: _misfit(o, usage),
                default=Unserved(model, demand, columns, None, {}),
            )
        )
    return cases


def _misfit(case: Unserved, usage: ProjectUsage) -> tuple[object, ...]:
    assert case.mart
    return (
        bool(case.missing),
        bool(_filter_between(case.model, case.mart)),
        _is_report(case.mart),
        len(case.missing),
        -usage.demand(case.mart).asks,
    )


def _is_report(mart: Model) -> bool:
    return bool(mart.labels & {"rpt_", "agg_", "mart_", "reports"})


def _is_one_slice(mart: Model, model: Model, demand: Demand, usage: ProjectUsage) -> bool:
    """It keeps one value of a column by which the readers group."""
    filtered, grain, owners = _filter_between(model, mart), usage.grain, usage.owners
    fixed = {
        (model.table, column)
        for (table, name), state in (filtered.reads.flags if filtered and filtered.reads else ())
        if state == ONE_VALUE and table in owners
        for column in model.columns
        if grain.is_copy(model, column, owners[table], name)
    }
    return usage.is_demand(Demand(q for q in demand.queries if fixed & q.reads.uses.get("group", set())))


def _demanded_columns(model: Model, usage: ProjectUsage) -> list[str]:
    """A `select *` counts only where it is demand in its own right."""
    thresholds, columns = usage.config.thresholds, []
    for column, demand in usage.column_demand(model).items():
        named = Demand(q for q in demand.queries if (model.table, column) not in q.reads.star_columns)
        is_wanted = len(named.people) >= min(2, thresholds.min_people) or named.days >= thresholds.min_days
        if (
            column != ANY
            and (not model.columns or column in model.columns)
            and (is_wanted or usage.is_demand(demand))
        ):
            columns.append(column)
    return columns


def _bases(model: Model) -> set[Model]:
    """Itself, and the models from which it takes its rows."""
    return set(
        reachable(
            [model], lambda m: [p for p in m.parents if not m.lineage or m.lineage.base in (p.table, None)]
        )
    )


def _filter_between(model: Model, mart: Model) -> Model | None:
    """A model on the way to the mart that may drop rows."""
    upstream = set(reachable([model], lambda m: m.parents))
    way = reachable(
        [mart],
        lambda m: [p for p in m.parents if p not in upstream and m.lineage and p.table == m.lineage.base],
    )
    return next((m for m in way if m not in upstream and m.lineage and m.lineage.is_filtered), None)


def differences(case: Unserved, mart: Model, usage: ProjectUsage) -> Iterator[str]:
    """Why the mart may not give the same answers."""
    reworked = [
        column
        for column in case.columns
        if column in case.mart_columns and mart.lineage and column not in usage.grain.key(case.model)
        if not usage.grain.is_copy(case.model, column, mart, case.mart_columns[column])
    ]
    if reworked:
        yield f"The mart has no plain copy of {phrases.names(reworked, 8)}: check that the values agree."
    if mart.lineage and _bases(mart).isdisjoint(_bases(case.model)):
        yield f"The mart takes its rows from elsewhere, so it may have some that `{case.model.name}` lacks."
    if (filtered := _filter_between(case.model, mart)) and filtered.reads:
        columns = sorted({column for _, column in filtered.reads.uses.get("filter", ())})
        how = f"filters on {phrases.names(columns)}" if columns else "has a filter or an inner join"
        yield f"`{filtered.name}` {how}, so the mart may have fewer rows."
