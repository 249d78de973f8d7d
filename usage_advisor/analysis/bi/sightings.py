"""Naming the dashboard behind a query whose marks do not: by the fields that it selects."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from connectors.bi.record import FieldId
from connectors.bi.tools import Source
from usage_advisor.history.summary import History

_ALIAS = re.compile(r'(?i)\bas\s+["`]?([\w.]+)')

Selection = frozenset[str]  # of `view_field`


def name_dashboards(history: History, source: Source) -> None:
    """Changes the history's actors. An exploration of a tile's very fields is taken for that tile."""
    titles = _titles(source)
    views = {id.view for each in source.model.dashboards for tile in each.tiles for id in tile.fields}
    views.update(id.view for run in source.model.runs for id in run.fields)
    for shape in history.shapes if titles else ():
        theirs = [runs for runs in shape.runs if any(actor.tool == source.tool for actor in runs.actors)]
        title = titles.get(_selected_by(shape.statement.text, views)) if theirs else None
        for runs in theirs if title else ():
            runs.actors = [
                replace(actor, dashboard=title)
                if actor.tool == source.tool and not actor.dashboard
                else actor
                for actor in runs.actors
            ]


def _titles(source: Source) -> dict[Selection, str | None]:
    """Of the dashboard that runs each selection the most, by the tool's history if we have that."""
    dashboards = [each for each in source.model.dashboards if each.noun == "dashboard"]
    titles = {each.id: each.title for each in dashboards}
    runs: dict[Selection, Counter[str | None]] = defaultdict(Counter)
    for run in source.model.runs:
        runs[_selection(run.fields)][titles.get(run.dashboard or "")] += run.count
    for each in dashboards:
        for tile in each.tiles:
            runs[_selection(tile.shown)][each.title] += 0
    return {selection: counts.most_common(1)[0][0] for selection, counts in runs.items() if selection}


def _selection(fields: Iterable[FieldId]) -> Selection:
    return frozenset(f"{id.view}_{id.name}" for id in fields)


def _selected_by(sql: str, views: set[str]) -> Selection:
    """A tool calls an output `view.field` or, where a name may hold no dot, `view_field`."""
    aliases = {alias for alias in _ALIAS.findall(sql.lower()) if not alias.endswith("__sort_")}
    if dotted := {alias.replace(".", "_") for alias in aliases if "." in alias}:
        return frozenset(dotted)
    return frozenset(
        a for a in aliases - views if any(a[: at.start()] in views for at in re.finditer("_", a))
    )
