"""An `Analysis` answers from what is kept where it can, and runs the `pipeline` only when it must.

Each method imports what it needs, since a kept answer takes less time than those imports.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from connectors.errors import InputError
from reports.document import Advice, JoinUsage, ModelUsage, Report, Usage
from reports.document.ledger import CompleteUsage
from usage_advisor.advice.picking import pick
from usage_advisor.config import DISMISSALS
from usage_advisor.kept import Kept, content_key
from usage_advisor.options import Options

if TYPE_CHECKING:
    import pandas as pd

    from connectors.project import Project
    from usage_advisor.advice.dismissals import Dismissal
    from usage_advisor.advice.findings import Outcome
    from usage_advisor.analysis.project_usage import ProjectUsage
    from usage_advisor.inputs import Inputs
    from usage_advisor.patches.applying import Applied, Applier
    from usage_advisor.patches.trials import Trials
    from usage_advisor.pipeline import Analysed
    from usage_advisor.rules.finding import Finding


class Analysis:
    """An analysed warehouse. docs/python-api.md says which members are for users."""

    def __init__(self, options: Options, project: Project | None = None):
        """A given `project` stands in for the one that would be read, so nothing kept applies."""
        self.options, self._project = options, project
        self.kept = Kept(options, content_key if project is None else lambda places: None)
        # Whether --select takes in a model of this name.
        self.is_shown: Callable[[str], bool] = (
            self.kept.answer("selected", self._selected).__contains__ if options.select else bool
        )

    def at_once(self) -> Self:
        """So that the inputs are read as they are now, and a fault in them is raised here."""
        _ = self._analysed
        return self

    @cached_property
    def inputs(self) -> Inputs:
        from usage_advisor.inputs import Inputs

        return Inputs(self.options, self._project)

    @cached_property
    def _analysed(self) -> Analysed:
        from usage_advisor import pipeline

        analysed = pipeline.run(self.inputs)
        self.kept.check_inputs()
        return analysed

    @property
    def project_usage(self) -> ProjectUsage:
        return self._analysed.usage

    @property
    def live_warnings(self) -> list[str]:
        return self._analysed.live_warnings

    def _selected(self) -> set[str]:
        from usage_advisor.analysis.selectors import is_selected

        usage, select = self.project_usage, self.options.select
        names = {
            model.name
            for model in usage.models
            if is_selected(model.node, select, usage.maintainers.real_names(model.node))
        }
        if not names:
            raise InputError(f"--select {' '.join(select)} matches no model. `advisor usage` lists them.")
        return names

    # The rules

    @cached_property
    def dismissals(self) -> dict[str, Dismissal]:
        from usage_advisor.advice.dismissals import read_dismissals

        return read_dismissals(self.inputs.locate(DISMISSALS))

    @cached_property
    def outcome(self) -> Outcome:
        from usage_advisor.advice.findings import run_rules

        return run_rules(self.project_usage, self.dismissals)

    @cached_property
    def findings(self) -> list[Finding]:
        """Of every model, unranked, and less the dismissed."""
        usage = self.project_usage
        traffic = usage.traffic
        reads = [query.reads for query in traffic.queries]
        pointed_at = [*usage.models, *usage.history.shapes, *traffic.queries, *traffic.references, *reads]
        return self.kept.answer("findings", lambda: self.outcome.findings, pointed_at)

    # The documents

    def advice(self, rules: Collection[str] = ()) -> Advice:
        """The document that `advisor recommend --format json` prints."""

        def tried() -> Advice:
            advice = self.untried_advice(rules)
            if any(item.can_apply for item in advice.recommendations):
                self._trials().mark(advice)
            return self.project_usage.disguised(advice)

        return self.kept.answer(f"advice {sorted(rules)}", tried)

    def untried_advice(self, rules: Collection[str] = ()) -> Advice:
        """In which `can_apply` says only that there is a change to try."""
        from usage_advisor.advice import recommendations
        from usage_advisor.demo import is_demo_log
        from usage_advisor.rules import rule_named

        def untried() -> Advice:
            advice = recommendations.advice(self.outcome, {rule_named(r).name for r in rules}, self.is_shown)
            advice.trust.blind_spots += self.live_warnings
            advice.trust.synthetic = is_demo_log(self.options.log or [self.inputs.store_path])
            return advice

        return self.kept.answer(f"untried advice {sorted(rules)}", untried)

    def usage(self, name: str | None = None, reader: str | None = None) -> Usage:
        """Of the models, of `MODEL`, or of `MODEL.COLUMN`; with a `reader`, only what that one reads."""
        return pick(self.complete_usage, self.is_shown, name, reader)

    @cached_property
    def complete_usage(self) -> CompleteUsage:
        def complete() -> CompleteUsage:
            from usage_advisor.advice.usage import complete_usage

            usage = self.project_usage
            return usage.disguised(complete_usage(usage, self.outcome.liveness, self.outcome.findings))

        return self.kept.answer("usage", complete)

    def report(self) -> Report:
        """What the HTML report and the Slack post show, less what `weekly.round` adds."""
        from usage_advisor.advice import report, trends

        def illustrated() -> Advice:
            advice = self.untried_advice()
            self._trials().illustrate(advice)
            return self.project_usage.disguised(advice)

        cells = self.kept.answer("bus matrix", lambda: trends.bus_matrix(self.project_usage))
        return Report(
            advice=self.kept.answer("illustrated advice", illustrated),
            weeks=self.kept.answer("weeks", lambda: trends.weeks(self.project_usage)),
            bus_matrix=[cell for cell in cells if self.is_shown(cell.fact) or self.is_shown(cell.dimension)],
            ledger=self.complete_usage.ledger,
            models=self._model_usage,
            joins=self._shown_joins,
            outside_dbt=self.complete_usage.outside_dbt,
            audiences=self.complete_usage.audiences,
            rules=report.manuals(),
            arguments=report.arguments(self.options),
        )

    def apply(self, ids: str | Sequence[str], *, write: bool = True, force: bool = False) -> Applied:
        """Write recommendations, and what they require, into the dbt project; or only make the patch."""
        ids = [ids] if isinstance(ids, str) else ids
        vars(self).pop("_applier", None)  # which remembers the project's files as they were
        return self._applier.apply(ids, self.untried_advice, write=write, force=force)

    @cached_property
    def _applier(self) -> Applier:
        from usage_advisor.patches.applying import Applier

        return Applier(self.project_usage, self.findings, self.dismissals)

    def _trials(self) -> Trials:
        from usage_advisor.patches.trials import Trials

        return Trials(self._applier)

    # DataFrames

    def recommendations(self) -> pd.DataFrame:
        """One row for each recommendation, in rank order."""
        from usage_advisor.advice import frames

        return frames.recommendations(self.advice())

    def table_usage(self) -> pd.DataFrame:
        """One row for each model, by demand."""
        from usage_advisor.advice import frames

        return frames.tables(self._model_usage)

    def column_usage(self) -> pd.DataFrame:
        """One row for each column of each model."""
        from usage_advisor.advice import frames

        return frames.columns(self._model_usage)

    def join_usage(self) -> pd.DataFrame:
        """One row for each way in which consumers join two models, by asks."""
        from usage_advisor.advice import frames

        return frames.joins(self._shown_joins)

    @property
    def _shown_joins(self) -> list[JoinUsage]:
        joins = self.complete_usage.joins
        return [join for join in joins if self.is_shown(join.left) or self.is_shown(join.right)]

    @property
    def _model_usage(self) -> list[ModelUsage]:
        return [model for model in self.complete_usage.models if self.is_shown(model.name)]
