"""The cuts that the project announces: whether anything read them since, or they are ready."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from typing import get_args

from connectors.project import NodeKind
from reports.document.follow import Deprecation, State
from reports.formatting import day, period
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.calendar import Period, gaps
from usage_advisor.answers import Analysis
from usage_advisor.follow import readers
from usage_advisor.follow.obstacles import against_cut, against_rule
from usage_advisor.patches.edits.deprecate import Mark, mark_in
from usage_advisor.rules import phrases, rule_that_cuts
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.rule import Cuts

_DAY = timedelta(1)


def deprecations(analysis: Analysis) -> list[Deprecation]:
    usage = analysis.project_usage
    rules = {rule_that_cuts(Cuts.MODELS).name, rule_that_cuts(Cuts.COLUMNS).name}
    cuts = {model: cut for cut in analysis.findings if cut.rule in rules for model in cut.removes}
    found = [
        _Announced(model, columns, mark, cuts.get(model), analysis).standing()
        for model in usage.models
        if model.node.kind is NodeKind.MODEL and usage.is_own(model) and analysis.is_shown(model.name)
        for mark, columns in _marks(model, cuts.get(model), usage)
    ]
    found.sort(key=lambda each: (get_args(State).index(each.state), each.remove_on, each.id))
    return usage.disguised(found)


def _marks(model: Model, cut: Finding | None, usage: ProjectUsage) -> Iterator[tuple[Mark, list[str]]]:
    """Columns stand together if they have the same dates, and are all advised or all not."""
    if remove_on := model.node.deprecation_date:
        yield Mark(mark_in({"meta": model.node.meta}).deprecated_on, remove_on), []
        return
    together = defaultdict(list)
    for name, column in model.node.columns.items():
        mark = mark_in(column)
        if mark.remove_on and (name in model.columns or not model.columns):
            together[mark, _takes(cut, model, [name])].append(name)
    yield from ((mark, columns) for (mark, _), columns in together.items())


def _takes(cut: Finding | None, model: Model, columns: list[str]) -> bool:
    if cut is None:
        return False
    return not cut.removes[model] or (bool(columns) and set(columns) <= set(cut.removes[model]))


class _Announced:
    def __init__(self, model: Model, columns: list[str], mark: Mark, cut: Finding | None, analysis: Analysis):
        self._model, self._columns, self._mark = model, columns, mark
        self._cut = cut if _takes(cut, model, columns) else None
        self._outcome, self._usage = analysis.outcome, analysis.project_usage
        self._rule = rule_that_cuts(Cuts.COLUMNS if columns else Cuts.MODELS).name
        self._end, self._due = self._usage.history.end, mark.remove_on or date.max
        # A date that was set by hand does not say since when.
        self._start = mark.deprecated_on or min(self._due, self._end - 7 * _DAY)

    def standing(self) -> Deprecation:
        usage, model = self._usage, self._model
        read_by = readers.since(self._start, readers.reads_of(model, self._columns, usage), usage)
        state, detail = self._state(read_by)
        return Deprecation(
            id=self._cut.id if self._cut else f"{self._rule}:{model.name}",
            model=model.name,
            columns=self._columns,
            deprecated_on=self._mark.deprecated_on,
            remove_on=self._due,
            state=state,
            readers=read_by,
            detail=detail,
            owners=usage.maintainers.of(model.node),
        )

    def _state(self, read_by: list[str]) -> tuple[State, str]:
        start, due = day(self._start), day(self._due)
        if read_by:
            return "read", f"Read since {start} by {phrases.listed(read_by, 5)}. It was to go on {due}."
        if not self._cut:
            why = against_rule(self._rule, self._outcome) or against_cut(
                self._model, self._columns, self._outcome
            )
            return "blocked", f"It was to go on {due}, but the cut is not advised. {why}"
        if self._end < self._start:
            return "waiting", f"It is to go on {due}. The log does not yet reach {start}, its deprecation."
        if unseen := self._unseen():
            return "blocked", (
                f"The log shows no consumer in {period(unseen.first, unseen.last)}, so a read may be missed. "
                "Load those days, or deprecate it again with `--on`."
            )
        if self._end < self._due:
            return "waiting", f"Nothing has read it since {start}. It is to go on {due}."
        return "ready", f"Nothing has read it since {start}, and {due} has come. {self._last_step(self._cut)}"

    def _unseen(self) -> Period | None:
        seen = [day for day in self._usage.consumer_days if self._start <= day <= self._end]
        return next(iter(gaps([self._start - _DAY, *seen, self._end + _DAY])), None)

    def _last_step(self, cut: Finding) -> str:
        step = f"Remove it with `advisor apply {cut.id}`" if cut.change else "Remove it by hand"
        if others := self._unannounced(cut):
            step += f", which also takes {phrases.names(others)}, not yet deprecated"
        return step + (
            ". The cut is provisional: settle its doubts, or pass `--force`." if cut.doubts else "."
        )

    def _unannounced(self, cut: Finding) -> list[str]:
        if not cut.columns:
            return [model.name for model in cut.removes if not model.node.deprecation_date]
        documented = self._model.node.columns
        return [name for name in cut.columns if not mark_in(documented.get(name, {})).remove_on]
