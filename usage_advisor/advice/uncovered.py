"""The demand that coverage leaves out, or takes on trust."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from connectors.names import TableName
from reports.document import DemandShare, TableAsks
from usage_advisor.analysis.conventions import is_system_table
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand, Query

_TABLES_SHOWN = 10


def outside_dbt(usage: ProjectUsage) -> DemandShare:
    return _share([query for query in usage.traffic.queries if query.reads.tables], demand_outside_dbt(usage))


def demand_outside_dbt(usage: ProjectUsage) -> dict[str, Demand]:
    """A view over a model is the model's demand."""
    definitions = usage.traffic.definitions

    def is_outside(table: str) -> bool:
        is_known = usage.copies.models_of(table) or table in definitions
        return not is_known and not is_system_table(TableName.of(table))

    def tables_of(query: Query) -> Iterable[str]:
        tables, _ = definitions.read_through(query.reads.tables, frozenset())
        return filter(is_outside, tables)

    return _by_table(usage.traffic.queries, tables_of)


def marts_by_default(usage: ProjectUsage) -> DemandShare:
    def tables_of(query: Query) -> Iterable[str]:
        return (model.name for model in query.columns_by_model if model.layer == "mart" and not model.labels)

    return _share(usage.project_queries, _by_table(usage.project_queries, tables_of))


def _by_table(queries: list[Query], tables_of: Callable[[Query], Iterable[str]]) -> dict[str, Demand]:
    """The most read first."""
    demand: dict[str, Demand] = defaultdict(Demand)
    for query in queries:
        for table in tables_of(query):
            demand[table].queries.append(query)
    return {table: demand[table] for table in sorted(demand, key=lambda table: (-demand[table].asks, table))}


def _share(queries: list[Query], demand: dict[str, Demand]) -> DemandShare:
    asks = Demand({query for each in demand.values() for query in each.queries}).asks
    most_read = list(demand)[:_TABLES_SHOWN]
    return DemandShare(
        asks=asks,
        share=round(asks / Demand(queries).asks, 4) if asks else 0,
        most_read=[TableAsks(name=t, asks=demand[t].asks, people=len(demand[t].people)) for t in most_read],
    )
