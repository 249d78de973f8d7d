"""After a promotion: who has moved to the mart, and who has not."""

from collections.abc import Iterable
from datetime import timedelta

from reports.document import Adoption
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Query
from usage_advisor.follow import readers
from usage_advisor.follow.fates import new_columns
from usage_advisor.follow.memory import Case
from usage_advisor.rules import phrases

_NAMES_SHOWN = 6


def adoption(case: Case, usage: ProjectUsage) -> Adoption | None:
    item = case.item
    model, mart = usage.by_name.get(item.model), usage.by_name.get(case.built or "")
    if not (model and mart):
        return None
    new = _on_new_columns(case, mart, usage)
    old = _in_the_old_way(case, model, set(new), usage)
    week = usage.history.end - timedelta(6)
    arrived = readers.since(case.advised_on, (query.runs for query in new), usage)
    staying = readers.since(week, (query.runs for query in old), usage)
    concerned = {actor.label for query in old for actor in query.runs.actors}
    if model.is_served:  # it has other uses, which were never meant to move
        asked = {reader.name for reader in item.evidence.readers}
        concerned = {actor.label for query in old for actor in query.runs.actors if actor.name in asked}
        staying = [name for name in staying if name in concerned and name not in arrived]
    moved = sorted(concerned.intersection(arrived).difference(staying))
    return Adoption(
        model=model.name,
        target=mart.name,
        asks_on_model=_asks_last_week(old, usage),
        asks_on_target=_asks_last_week(new, usage),
        moved=moved,
        not_moved=sorted(staying),
        detail=_in_words(moved, sorted(staying)),
        owners=item.owners,
    )


def _on_new_columns(case: Case, mart: Model, usage: ProjectUsage) -> list[Query]:
    queries = usage.demand(mart).queries
    if mart.name not in case.before:
        return queries
    added = new_columns(case, mart)
    return [query for query in queries if not added.isdisjoint(query.columns_by_model[mart])]


def _in_the_old_way(case: Case, model: Model, new: set[Query], usage: ProjectUsage) -> list[Query]:
    queries = [query for query in usage.demand(model).queries if query not in new]
    if not model.is_served:
        return queries
    if joined := set(case.item.related):
        return [query for query in queries if any(other.name in joined for other in query.columns_by_model)]
    columns = set(case.item.columns)
    return [query for query in queries if not columns.isdisjoint(query.columns_by_model[model])]


def _asks_last_week(queries: Iterable[Query], usage: ProjectUsage) -> int:
    first = (usage.history.end - usage.history.start).days - 6
    return sum(asks for query in queries for day, asks in query.runs.day_asks if day >= first)


def _in_words(moved: list[str], staying: list[str]) -> str:
    first = f"Moved: {phrases.listed(moved, _NAMES_SHOWN)}." if moved else "Nobody has moved yet."
    return f"{first} Still to move: {phrases.listed(staying, _NAMES_SHOWN)}." if staying else first
