"""Whether `advisor apply` would take each recommendation, and the diff that it would write."""

from collections.abc import Iterable
from functools import cached_property

from connectors.errors import InputError
from reports.document import Advice, Recommendation
from usage_advisor.advice.ranking import after_their_requirements
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.spares import is_plain
from usage_advisor.changes import DropColumns, RemoveModels
from usage_advisor.patches.applying import Applier, Draft, required
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.examples import example
from usage_advisor.rules.finding import Finding
from usage_advisor.sql.values import without_values

MAX_TRIALS = 30  # each parses its models several times
MAX_REQUIRED = 60  # edits that the trials may make, in all, for what their items require

_PROVISIONAL = "provisional"  # needs no note: the item says so itself
_UNTRIED = "Its edit has not been tried. `advisor apply --diff` tries it, and writes nothing."


class Trials:
    """A cut in plain SQL is known to succeed from the analysis and its YAML. All else is tried in memory."""

    def __init__(self, applier: Applier):
        self._applier, self._usage = applier, applier.usage
        self._tried: dict[str, Draft | InputError] = {}
        self._required = 0

    def mark(self, advice: Advice) -> None:
        """Leaves `can_apply` true only where it will succeed, and notes why it would not."""
        for item in advice.recommendations:
            if item.can_apply and (refusal := self._refusal(item)):
                item.can_apply, item.has_edit = False, refusal in (_PROVISIONAL, _UNTRIED)
                if refusal != _PROVISIONAL:
                    item.notes = [*item.notes, refusal]
            elif isinstance(draft := self._tried.get(item.id), Draft):
                item.notes = [*item.notes, *draft.warnings]
        taken = {item.id for item in advice.recommendations if item.can_apply}
        for group in advice.groups:
            group.can_apply = taken.issuperset(group.members)

    def illustrate(self, advice: Advice) -> None:
        """In place of `mark`. It also gives the leading items their rewritten queries and their diffs."""
        shown = [item for item in advice.recommendations if item.can_apply or item.category == "promote"]
        # A diff quotes the project's files, which may name anyone.
        has_diffs = self._usage.project.root and not self._usage.config.actors.pseudonyms
        for item in shown[:MAX_TRIALS]:
            finding = self._applier.by_id[item.id]
            if moved := example(finding, self._applier.forms):
                item.sample_query, item.rewritten_query = moved
            may_try = item.can_apply and has_diffs and self._has_time_for(finding)
            if may_try and isinstance(draft := self._try(finding), Draft):
                item.diff = self._shareable(draft.patch.diff, finding) or None
        self.mark(advice)

    def _refusal(self, item: Recommendation) -> str | None:
        finding = self._applier.by_id[item.id]
        if not self._usage.project.root:
            return "`advisor apply` needs the dbt project's files, and only its artifacts were found."
        outcome: Draft | InputError | None
        if item.id in self._tried:
            outcome = self._tried[item.id]
        elif item.id in self._rehearsed or finding.doubts:
            outcome = self._rehearsed.get(item.id)
        elif self._has_time_for(finding):
            outcome = self._try(finding)
        else:
            return _UNTRIED
        if isinstance(outcome, InputError):
            reason = f"{outcome.reason}." if isinstance(outcome, Declined) else str(outcome)
            return self._shareable(f"`advisor apply` would decline it: {reason}", finding)
        return _PROVISIONAL if finding.doubts else None

    def _has_time_for(self, finding: Finding) -> bool:
        if len(self._tried) >= MAX_TRIALS:
            return False
        return self._required + len(required([finding.id], self._applier.by_id)) - 1 <= MAX_REQUIRED

    def _try(self, finding: Finding) -> Draft | InputError:
        self._required += len(required([finding.id], self._applier.by_id)) - 1
        self._tried[finding.id] = self._applier.tried(finding.id)
        return self._tried[finding.id]

    def _shareable(self, text: str, finding: Finding) -> str:
        return without_values(text, finding.hidden_values)

    @cached_property
    def _rehearsed(self) -> dict[str, InputError | None]:
        """The sure cuts that need no parsing, each with what would stop it."""
        cuts = [f for f in self._applier.by_id.values() if f.removes and f.change and not f.doubts]
        outcomes: dict[str, InputError | None] = {}
        self._applier.patcher.discard()
        for cut in after_their_requirements(cuts):
            if all(id in outcomes for id in cut.requires) and self._needs_no_parsing(cut):
                inherited = next(filter(None, (outcomes[id] for id in cut.requires)), None)
                outcomes[cut.id] = inherited or self._rehearse(cut)
        return outcomes

    def _rehearse(self, cut: Finding) -> InputError | None:
        try:
            self._applier.rehearse(cut)
        except InputError as error:
            return error
        return None

    def _needs_no_parsing(self, cut: Finding) -> bool:
        if isinstance(cut.change, DropColumns):
            model = self._usage.by_name[cut.change.model]
            is_current = self._applier.patcher.is_as_compiled(each.name for each in (model, *model.children))
            return is_current and _is_sure_to_edit(model, cut.change.columns)
        # A `ref` that goes with a join stays in its file until the SQL is edited.
        required = (self._applier.by_id[id].change for id in cut.requires)
        return all(isinstance(change, RemoveModels) for change in (cut.change, *required))


def _is_sure_to_edit(model: Model, columns: Iterable[str]) -> bool:
    """Each column has select items of its own, in plain SQL, and no star passes it on."""
    cut = {(model.table or "", column) for column in columns}
    has_items = all(name in model.outputs and not model.outputs[name].starred for _, name in cut)
    is_passed_on = any(output.starred & cut for child in model.children for output in child.outputs.values())
    has_twins = not model.lineage or len(model.lineage.outputs) > len(model.outputs)
    is_followed = all(child.lineage for child in model.children)
    return is_plain(model) and has_items and is_followed and not (is_passed_on or has_twins)
