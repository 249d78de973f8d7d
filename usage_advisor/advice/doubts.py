"""The cuts that are held, and the doubts in their way, by how many cuts each would free."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from reports import document
from usage_advisor.advice.findings import Outcome
from usage_advisor.advice.reasons import held_reason, holding_doubt
from usage_advisor.analysis.doubts.doubt import DECISIONS, Cause, Doubt, grouped
from usage_advisor.analysis.doubts.promises import PROMISES
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.models import Model
from usage_advisor.rules import doubt_words, rule_that_cuts
from usage_advisor.rules.holds import holds
from usage_advisor.rules.rule import Cuts


def held_cuts(models: list[Model], liveness: Liveness) -> Iterator[document.Held]:
    for model in models:
        if liveness.of(model).status == "held":
            yield from _held(model, [None] if model.may_be_retired else [], Cuts.MODELS, liveness)
        elif model.may_be_pruned:
            yield from _held(model, [*model.columns], Cuts.COLUMNS, liveness)


def _held(model: Model, parts: list[str | None], cuts: Cuts, liveness: Liveness) -> list[document.Held]:
    """One entry for each reason. A cut that the team dismissed is not theirs to see again."""
    found: dict[str, document.Held] = {}
    for column in parts:
        verdict = liveness.of(model, column)
        if verdict.status != "held" or (verdict.doubt and verdict.doubt.cause is Cause.DECLINED):
            continue
        reason, doubt = held_reason(model, column, liveness), holding_doubt(model, column, liveness)
        if reason not in found:
            id = None if doubt.cause in DECISIONS else doubt.id
            found[reason] = document.Held(
                rule=rule_that_cuts(cuts).name, model=model.name, reason=reason, doubt=id
            )
        found[reason].columns += [column] if column else []
    return list(found.values())


def open_doubts(outcome: Outcome) -> list[document.Doubt]:
    """Those that stand in the way of a cut."""
    found = [*_holding(outcome), *_vague(outcome)]
    return sorted(found, key=lambda doubt: (doubt.is_promise, -doubt.frees, -len(doubt.models), doubt.id))


def _holding(outcome: Outcome) -> Iterator[document.Doubt]:
    for hold in outcome.context.shared(holds):
        freed = {model for model, _ in hold.freed}
        yield _entry(hold.doubts, {model.name for model, _ in hold.reached}, len(freed))


def _vague(outcome: Outcome) -> Iterator[document.Doubt]:
    by_id = grouped(doubt for doubt in outcome.liveness.doubts if not doubt.holds)
    remedies = {doubts[0]: doubt_words.remedy(doubts[0]) for doubts in by_id.values()}
    models: dict[Doubt, set[str]] = defaultdict(set)
    freed: Counter[Doubt] = Counter()
    for cut in outcome.findings:
        if len({remedies[doubt] for doubt in cut.doubts}) == 1:
            freed.update(cut.doubts)
        for doubt in cut.doubts:
            models[doubt].add(cut.model)
    for doubt in models:
        reaches_all = any(each.reach is None for each in by_id[doubt.id])
        yield _entry(by_id[doubt.id], set() if reaches_all else models[doubt], freed[doubt])


def _entry(doubts: list[Doubt], models: set[str], frees: int) -> document.Doubt:
    doubt = doubts[0]
    return document.Doubt(
        id=doubt.id,
        code=doubt.cause,
        effect="holds" if doubt.holds else "provisional",
        reason=doubt_words.reason(doubts),
        remedy=doubt_words.remedy(doubt),
        is_promise=doubt.cause in PROMISES,
        models=sorted(models),
        frees=frees,
    )
