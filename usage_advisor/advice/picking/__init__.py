"""The answer of `advisor usage`, picked out of the complete document. It needs nothing of the analysis."""

from collections.abc import Callable, Iterator

from reports.document import ColumnUsage, ModelUsage, Usage
from reports.document.ledger import CompleteUsage
from reports.document.usage import Reading
from usage_advisor.advice.picking.lineage import Lineage, Part
from usage_advisor.advice.picking.names import find
from usage_advisor.advice.picking.readers import evidence_of, narrowed_to_reader
from usage_advisor.advice.picking.touching import touching


def pick(
    complete: CompleteUsage, is_shown: Callable[[str], bool], name: str | None, reader: str | None
) -> Usage:
    """Of `MODEL`, of `MODEL.COLUMN`, or of the selected models; with a `reader`, only their part."""
    answer = Usage(window=complete.window, models=[], warnings=complete.warnings)
    if name:
        found, column = find(name, complete.models)
        model, lineage = _in_full(found, complete), Lineage(complete)
        part = Part(model.name, column.name if column else None)
        answer.focus = "column" if column else "model"
        answer.models = [_of_column(model, column) if column else model]
        answer.sources, answer.downstream = lineage.sources(part), lineage.downstream(part)
    else:
        answer.models = [model for model in complete.models if is_shown(model.name)]
    if reader:
        answer = narrowed_to_reader(answer, reader, complete)
    if name or reader:
        answer.advice = touching(answer, complete)
    else:
        answer.models = [each.model_copy(update={"columns": [], "dependents": []}) for each in answer.models]
    return answer


def _in_full(model: ModelUsage, complete: CompleteUsage) -> ModelUsage:
    ledger = complete.ledger
    readings = ledger.readings(ledger.models[model.name])
    joins = [
        join.model_copy(update={"readings": ledger.readings(ledger.joins[join.key])})
        for join in complete.joins
        if model.name in (join.left, join.right)
    ]
    evidence = model.evidence.model_copy(update={"readers": evidence_of(readings).readers})
    return model.model_copy(update={"readings": readings, "joins": joins, "evidence": evidence})


def _of_column(model: ModelUsage, column: ColumnUsage) -> ModelUsage:
    readings = sorted(_readings_of(column.name, model.readings), key=lambda reading: -reading.asks)
    figures = {"queries": column.queries, "days": column.days, "last_read": column.last_read}
    evidence = evidence_of([each for each in readings if each.role == "reads"]).model_copy(update=figures)
    dependents = [each for each in model.dependents if each.needs(column.name)]
    return model.model_copy(
        update={"columns": [column], "evidence": evidence, "readings": readings, "dependents": dependents}
    )


def _readings_of(column: str, readings: list[Reading]) -> Iterator[Reading]:
    """A peek shows every column, and needs none."""
    for reading in readings:
        if read := next((read for read in reading.columns if read.name == column), None):
            role = "earlier" if reading.role == "reads" and not read.asks else reading.role
            figures = {"role": role, "asks": read.asks, "last_read": read.last_read, "columns": [read]}
            yield reading.model_copy(update=figures)
        elif reading.role == "peeks":
            yield reading
