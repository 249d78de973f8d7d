"""The stages in order, from the inputs to an `Analysis`, which makes the documents on demand."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from connectors.errors import InputError
from reports.document import Advice, JoinUsage, ModelUsage, Report, Usage
from reports.document.ledger import CompleteUsage
from usage_advisor.advice import dismissals, recommendations, report, trends
from usage_advisor.advice.findings import Outcome, run_rules
from usage_advisor.advice.picking import pick
from usage_advisor.advice.usage import complete_usage
from usage_advisor.analysis.analyse import analyse
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.selectors import is_selected
from usage_advisor.config import DISMISSALS
from usage_advisor.demo import is_demo_log
from usage_advisor.digest.file import Digest, read_digest
from usage_advisor.history import store as stores
from usage_advisor.history.actors import Directory
from usage_advisor.history.summary import summarise
from usage_advisor.inputs import Inputs
from usage_advisor.rules import rule_named
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.promote.shared import forms
from usage_advisor.sql.cache import Resolver

if TYPE_CHECKING:
    import pandas as pd

    from usage_advisor.patches.applying import Applied, Applier
    from usage_advisor.patches.trials import Trials


def run(inputs: Inputs) -> "Analysis":
    options, config = inputs.options, inputs.config
    if options.digest:
        held = read_digest(options.digest, options, pseudonyms=config.actors.pseudonyms)
    else:
        held = _summed_up(inputs)
    is_stored = not (options.log or options.digest)
    resolver = Resolver(held.dialect, inputs.store_path.with_suffix(".cache") if is_stored else None)
    total = len(held.history.shapes)
    usage = analyse(
        inputs.project,
        inputs.tables(held.tables),
        held.history,
        resolver,
        config,
        inputs.folder,
        inputs.bi,
        lambda n: options.progress("Resolving shapes", n, total),
    )
    resolver.save()
    return Analysis(inputs, usage, held.warnings)


def _summed_up(inputs: Inputs) -> Digest:
    """The store or the log, as a digest has it but with its values."""
    options, config = inputs.options, inputs.config
    with stores.temporary() if options.log else stores.reading(inputs.store_path) as store:
        _ = inputs.project  # a fault in it is found before a long log is read
        if options.log:
            store.add(inputs.log(), lambda rows: options.progress("Reading the log", rows, None))
        history = summarise(
            store, Directory(config, inputs.names()).identify_all, config.prices, options.days, options.as_of
        )
        tables, notices = store.catalog()
        dialect = inputs.dialect(store.dialect)
        store.check_readable_as(dialect)
    return Digest(
        dialect,
        history,
        tables,
        [notice.text for notice in notices if not notice.hides_readers],
        config.actors.pseudonyms,
    )


class Analysis:
    """An analysed warehouse. docs/python-api.md says which members are for users."""

    def __init__(self, inputs: Inputs, usage: ProjectUsage, live_warnings: list[str]):
        self.inputs = inputs
        self.project_usage = usage
        self.live_warnings = live_warnings
        select = inputs.options.select
        self._selected = [
            model
            for model in usage.models
            if not select or is_selected(model.node, select, usage.maintainers.real_names(model.node))
        ]
        if select and not self._selected:
            raise InputError(f"--select {' '.join(select)} matches no model. `advisor usage` lists them.")

    @cached_property
    def dismissals(self) -> dict[str, dismissals.Dismissal]:
        return dismissals.read_dismissals(self.inputs.locate(DISMISSALS))

    @cached_property
    def outcome(self) -> Outcome:
        return run_rules(self.project_usage, self.dismissals)

    @property
    def findings(self) -> list[Finding]:
        """Of every model, unranked, and less the dismissed."""
        return self.outcome.findings

    @cached_property
    def is_shown(self) -> Callable[[str], bool]:
        """Whether --select takes in a model of this name."""
        names = {model.name for model in self._selected}
        return names.__contains__ if self.inputs.options.select else bool

    def advice(self, rules: Collection[str] = ()) -> Advice:
        """The document that `advisor recommend --format json` prints."""
        advice = self.untried_advice(rules)
        if any(item.can_apply for item in advice.recommendations):
            self._trials().mark(advice)
        return advice

    def untried_advice(self, rules: Collection[str] = ()) -> Advice:
        """In which `can_apply` says only that there is a change to try."""
        advice = recommendations.advice(self.outcome, {rule_named(r).name for r in rules}, self.is_shown)
        advice.trust.blind_spots += self.live_warnings
        advice.trust.synthetic = is_demo_log(self.inputs.options.log or [self.inputs.store_path])
        return advice

    def usage(self, name: str | None = None, reader: str | None = None) -> Usage:
        """Of the models, of `MODEL`, or of `MODEL.COLUMN`; with a `reader`, only what that one reads."""
        return pick(self.complete_usage, name, reader)

    @cached_property
    def complete_usage(self) -> CompleteUsage:
        complete = complete_usage(self.project_usage, self.outcome.liveness, self.findings)
        if self.inputs.options.select:
            complete.selected = {model.name for model in self._selected}
        return complete

    def report(self) -> Report:
        """What the HTML report and the Slack post show, less what `weekly` adds from earlier weeks."""
        advice, usage = self.untried_advice(), self.project_usage
        self._trials().illustrate(advice)
        return Report(
            advice=advice,
            ledger=self.complete_usage.ledger,
            weeks=trends.weeks(usage),
            models=self._model_usage,
            joins=self._shown_joins,
            outside_dbt=self.complete_usage.outside_dbt,
            audiences=self.complete_usage.audiences,
            rules=report.manuals(),
            arguments=report.arguments(self.inputs.options),
            bus_matrix=[
                cell
                for cell in trends.bus_matrix(usage)
                if self.is_shown(cell.fact) or self.is_shown(cell.dimension)
            ],
        )

    def apply(self, ids: str | Sequence[str], *, write: bool = True, force: bool = False) -> "Applied":
        """Write recommendations, and what they require, into the dbt project; or only make the patch."""
        ids = [ids] if isinstance(ids, str) else ids
        return self._applier().apply(ids, self.untried_advice, write=write, force=force)

    def _applier(self) -> "Applier":
        """A new one each time, since it remembers the project's files."""
        from usage_advisor.patches.applying import Applier

        return Applier(self.outcome.context.shared(forms), self.findings, self.dismissals)

    def _trials(self) -> "Trials":
        from usage_advisor.patches.trials import Trials

        return Trials(self._applier())

    def recommendations(self) -> "pd.DataFrame":
        """One row for each recommendation, in rank order."""
        from usage_advisor.advice import frames

        return frames.recommendations(self.advice())

    def table_usage(self) -> "pd.DataFrame":
        """One row for each model, by demand."""
        from usage_advisor.advice import frames

        return frames.tables(self._model_usage)

    def column_usage(self) -> "pd.DataFrame":
        """One row for each column of each model."""
        from usage_advisor.advice import frames

        return frames.columns(self._model_usage)

    def join_usage(self) -> "pd.DataFrame":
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
