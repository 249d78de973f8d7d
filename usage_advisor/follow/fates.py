"""Whether a recommendation that has left the list was done, withdrawn or dismissed.

Done means that the project shows the change. For a schedule, a loader or a stray table, the warehouse must.
"""

from collections.abc import Iterator, Mapping
from datetime import date

from reports.document import Recommendation
from reports.formatting import day
from usage_advisor.advice.dismissals import Dismissal
from usage_advisor.advice.findings import Outcome
from usage_advisor.analysis.models import Model
from usage_advisor.follow import costs, readers
from usage_advisor.follow.memory import Case, Sighting
from usage_advisor.follow.obstacles import against_cut, against_rule
from usage_advisor.rules import all_rules, phrases, rule_that_cuts
from usage_advisor.rules.rule import Cuts, Moves


class Judge:
    def __init__(self, outcome: Outcome, dismissals: Mapping[str, Dismissal], known: Mapping[str, Sighting]):
        """`known` has the models of the week before, if that week recorded them."""
        self._outcome, self._usage = outcome, outcome.context.usage
        self._dismissals, self._known = dismissals, known
        self._findings = {finding.id: finding for finding in outcome.findings}
        self._retired = {m.name for f in outcome.findings if _cuts(f.rule) is Cuts.MODELS for m in f.removes}

    def closed(self, case: Case) -> Iterator[Case]:
        """Nothing while it is advised. The columns of one cut may each meet another fate."""
        if _cuts(case.item.rule) is Cuts.COLUMNS:
            yield from self._closed_columns(case)
        elif self._is_advised(case.item):
            return
        elif built := self._mart_built(case):
            yield case.model_copy(update={"fate": "done", "reason": "", "built": built.name})
        else:
            yield self._done(case) if self._is_done(case) else self._undone(case)

    def _is_advised(self, item: Recommendation) -> bool:
        """A model may have gone into the cut of another."""
        return item.id in self._findings or (_cuts(item.rule) is Cuts.MODELS and item.model in self._retired)

    def _closed_columns(self, case: Case) -> Iterator[Case]:
        item, model = case.item, self._usage.by_name.get(case.item.model)
        advised = self._findings[item.id].columns if item.id in self._findings else []
        gone = [name for name in item.columns if not model or (model.columns and name not in model.columns)]
        if gone:
            yield self._done(_part(case, gone))
        if rest := [name for name in item.columns if name not in gone and name not in advised]:
            yield self._undone(_part(case, rest))

    def _mart_built(self, case: Case) -> Model | None:
        item, by_name = case.item, self._usage.by_name
        rule = all_rules().get(item.rule)
        if not (rule and rule.category == "promote" and item.target) or rule.moves is Moves.TO_EXISTING_MART:
            return None
        target = by_name.get(item.target)
        if not case.before:  # from a week that kept only its advice
            lacks_columns = target and rule.moves and not set(item.columns) <= set(target.columns)
            return None if lacks_columns or item.target == item.model else target
        if before := case.before.get(item.target):
            return target if target and before.columns and new_columns(case, target) else None
        children = by_name[item.model].children if item.model in by_name else []
        renamed = (child for child in children if self._stands_in(child, item))
        return target or next(renamed, None)

    def _stands_in(self, model: Model, item: Recommendation) -> bool:
        """The team may have picked another name."""
        is_new_mart = model.is_served and model.name not in self._known
        return is_new_mart and 2 * len(set(item.columns) & set(model.columns)) > len(item.columns)

    def _is_done(self, case: Case) -> bool:
        item, usage = case.item, self._usage
        model, cuts = usage.by_name.get(item.model), _cuts(item.rule)
        if cuts is Cuts.TABLES:
            return item.model not in usage.tables and not against_rule(item.rule, self._outcome)
        if not model:
            return item.category != "promote"
        if cuts is Cuts.MODELS:
            return False
        if (rule := all_rules().get(item.rule)) and rule.is_done:
            return rule.is_done(model, usage)
        if item.category == "prune" and (cuts or item.target):
            return costs.has_slowed(costs.tables_of(case), usage)
        return self._was_changed(case, model) and not against_rule(item.rule, self._outcome)

    def _was_changed(self, case: Case, model: Model) -> bool:
        item, rule = case.item, all_rules().get(case.item.rule)
        if rule and not rule.is_from_usage:  # nothing but the project decides
            return True
        if item.category == "prune":
            return bool(item.columns) and set(item.columns).isdisjoint(model.columns)
        before = case.before.get(item.model)
        is_about_model = item.target in (None, item.model)
        return is_about_model and before is not None and before.definition != Sighting.of(model).definition

    def _done(self, case: Case) -> Case:
        cost = costs.cost_before(case, self._usage) if case.item.category == "prune" else None
        return case.model_copy(update={"fate": "done", "reason": "", "daily_cost": cost or case.daily_cost})

    def _undone(self, case: Case) -> Case:
        item = case.item
        if dismissal := self._dismissals.get(item.id) or self._dismissals.get(item.group or ""):
            until = f" until {day(dismissal.until)}" if dismissal.until else ""
            reason = f"Dismissed{until}: {dismissal.reason.strip().rstrip('.')}."
            return case.model_copy(update={"fate": "dismissed", "reason": reason})
        reason = against_rule(item.rule, self._outcome) or self._why_withdrawn(item, case.advised_on)
        return case.model_copy(update={"fate": "withdrawn", "reason": reason})

    def _why_withdrawn(self, item: Recommendation, advised_on: date) -> str:
        usage, cuts = self._usage, _cuts(item.rule)
        if cuts is Cuts.TABLES:
            return "Something now reads, writes or names it."
        if not (model := usage.by_name.get(item.model)):
            return f"`{item.model}` is no longer in the project."
        if item.model in self._retired:
            return f"All of `{item.model}` can now be retired."
        if cuts is Cuts.LOADS:
            return "Something now needs it, or a model that is built from it."
        if cuts:
            started = readers.since(advised_on, readers.reads_of(model, item.columns, usage), usage)
            if started:
                return f"Since {day(advised_on)} it has been read by {phrases.listed(started, 5)}."
            return against_cut(model, item.columns, self._outcome)
        others = (f for f in self._findings.values() if f.model == item.model)
        if other := next((f for f in others if all_rules()[f.rule].category == item.category), None):
            return f"The advice for `{item.model}` is now: {other.title}."
        return "The queries in the window no longer call for it."


def new_columns(case: Case, mart: Model) -> set[str]:
    """What a promotion added to it."""
    before = case.before.get(mart.name)
    return set(mart.known_columns).difference(before.columns if before else ())


def _cuts(rule: str) -> Cuts | None:
    """An earlier week may name a rule that is no more."""
    return next((cuts for cuts in Cuts if rule_that_cuts(cuts).name == rule), None)


def _part(case: Case, columns: list[str]) -> Case:
    if columns == case.item.columns:
        return case
    title = f"Drop {phrases.names(columns)} from `{case.item.model}`"
    item = case.item.model_copy(update={"columns": columns, "title": title})
    return case.model_copy(update={"item": item, "is_part": True})
