"""The advice that touches a model, a column or a reader."""

from reports.document import ModelUsage, Usage
from reports.document.ledger import Audience, CompleteUsage
from reports.document.usage import Focus, Touching
from usage_advisor.advice.picking.readers import places_of


def touching(answer: Usage, complete: CompleteUsage) -> list[Touching]:
    places = places_of(answer.reader, complete.ledger) if answer.reader else set()

    def is_touched(audience: Audience) -> bool:
        if answer.reader and not _concerns(audience, answer, places):
            return False
        return answer.focus == "models" or any(_changes(audience, m, answer.focus) for m in answer.models)

    return [
        Touching(id=id, title=audience.title, is_provisional=audience.is_provisional)
        for id, audience in complete.audiences.items()
        if is_touched(audience)
    ]


def _changes(audience: Audience, model: ModelUsage, focus: Focus) -> bool:
    if focus == "model":
        return model.name in audience.touches
    named = audience.touches.get(model.name, [])
    return audience.removes.get(model.name) == [] or any(column.name in named for column in model.columns)


def _concerns(audience: Audience, answer: Usage, places: set[int]) -> bool:
    """It is about their queries, they would notice it, or it changes a model that they have saved."""
    is_saved = any(model.dependents and model.name == audience.model for model in answer.models)
    return is_saved or not places.isdisjoint([*audience.readers.places, *audience.bystanders.places])
