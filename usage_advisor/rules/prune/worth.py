"""What a cut is worth: the building, storage and upkeep that go with it. docs/savings.md gives the method."""

import re
from collections.abc import Collection, Iterable
from functools import cache

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.spares import freed
from usage_advisor.rules.context import Context
from usage_advisor.sql.reads import Column

_TIB = 2**40
_JOINS_SHARE = 0.5  # of the cost of a build that has any
_PLAIN_WIDTH = 8
_WIDTHS = {
    re.compile("variant|json|object|array|struct|record|super|map|geo"): 256,
    re.compile("char|text|string|binary|byte"): 32,
    re.compile("bool"): 1,
}


def upkeep(models: int = 0, columns: int = 0) -> float:
    """On the scale of `Finding.score`: less code to read, test and keep working."""
    return 3.0 * models + min(0.4 * columns, 4)


def question_score(chance_of_no: float, at_stake: float, models: int = 0, columns: int = 0) -> float:
    """Only on a no do the upkeep and the monthly cost go."""
    return chance_of_no * (upkeep(models, columns) + at_stake)


def storage_cost(table: str | None, usage: ProjectUsage) -> float:
    """Per month. Nothing, where the catalog gives no size."""
    known = usage.tables.get(table or "")
    return ((known and known.size_bytes) or 0) / _TIB * usage.config.prices.tib_stored


def cost_after_pruning(model: Model, context: Context) -> float:
    """Of its builds, per month. The rest is that cut's saving."""
    usage = context.usage
    return usage.build_cost(model) * (1 - share_of_build(model, context.liveness.pruned(model), usage))


def share_of_storage(model: Model, columns: Iterable[str], usage: ProjectUsage) -> float:
    return _bytes(_own(model, columns), usage) / _bytes(_own(model, model.columns), usage)


def share_of_build(model: Model, columns: Collection[str], usage: ProjectUsage) -> float:
    """By the bytes that a build would no longer read or write, and the joins that it would no longer make."""
    if not (columns and model.reads and (lineage := model.lineage)):
        return 0.0
    kept = {source for output in lineage.outputs if output.name not in columns for source in output.sources}
    idle = {spare.table for spare in freed(model, columns) if not spare.column}
    read = lineage.row_determining.union(*(output.sources for output in lineage.outputs))
    unread = {
        (table, name) for table, name in read - kept if table in idle or (table, name) not in lineage.fixed
    }
    unread -= {(table, name) for table, name in lineage.row_determining if table not in idle}
    if usage.platform.bills_bytes_read and not usage.history.cost_is_estimate:
        return _bytes(unread, usage) / _bytes(read, usage) if unread else 0.0
    of_bytes = _bytes([*unread, *_own(model, columns)], usage) / _bytes(
        [*read, *_own(model, model.columns)], usage
    )
    if not lineage.join_count:
        return of_bytes
    return (1 - _JOINS_SHARE) * of_bytes + _JOINS_SHARE * min(len(idle) / lineage.join_count, 1)


def _own(model: Model, columns: Iterable[str]) -> list[Column]:
    return [(model.table or "", column) for column in columns]


def _bytes(columns: Iterable[Column], usage: ProjectUsage) -> float:
    """Of one row of each, by their types."""
    return sum(_width(usage.catalog.data_type(table, column)) for table, column in columns) or 1


@cache
def _width(data_type: str) -> int:
    return next((width for kind, width in _WIDTHS.items() if kind.search(data_type)), _PLAIN_WIDTH)
