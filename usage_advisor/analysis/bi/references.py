"""The BI layer as references. What is in use keeps; the rest would break, but may go with a cut."""

from collections.abc import Iterable, Iterator

from connectors.bi.record import Origin
from connectors.bi.tools import tool_of
from usage_advisor.analysis.bi import use
from usage_advisor.analysis.bi.layer import BiLayer
from usage_advisor.analysis.bi.things import BiDataset, BiField, BiView, by_model, models_in, parts_of
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.references import Part, Reference, ReferenceKind


def bi_references(layer: BiLayer) -> Iterator[Reference]:
    """The most telling first."""
    return (reference for reference in _all(layer) if reference.named)


def _all(layer: BiLayer) -> Iterator[Reference]:
    for each in layer.dashboards:
        yield _reference(ReferenceKind.BI_CONTENT, each.label, each.parts, keeps=each.is_live)
    for dataset in layer.datasets:
        yield from _of_dataset(dataset)
    for view in layer.views:
        yield _of_view(
            view, _reference(ReferenceKind.BI_MODEL, view.label, view.parts, keeps=view.is_derived)
        )
    for field in layer.fields:
        if field.parts:
            yield from (_of_view(field.view, each) for each in _of_field(field, field in layer.queried))


def _of_view(view: BiView, reference: Reference) -> Reference:
    reference.is_in_manifest = view.source.tool == "lightdash"
    return reference


def _of_dataset(dataset: BiDataset) -> Iterator[Reference]:
    kind, label = ReferenceKind.BI_MODEL, dataset.label
    yield _reference(kind, f"an access filter of {label}", parts_of(dataset.access_filters))
    needs = {f"a filter of {label}": dataset.parts}
    for join in dataset.joins:
        name = f"the join `{join.record.alias}` of {label}"
        needs[name] = join.parts | parts_of([*join.views, *dataset.views])
    base = _removed_with(dataset)
    for name, parts in needs.items():
        yield _reference(kind, name, parts, owner=base)
        # The fields that it needs in other views outlast it, and go only with their own model.
        for model in models_in(parts) if base else ():
            if model is not base:
                yield _reference(kind, name, (part for part in parts if part[0] is model), owner=model)


def _removed_with(dataset: BiDataset) -> Model | None:
    """Its base, which its every query reads; unless a field that would outlast it needs that too."""
    base = _sole_model(dataset.views)
    needed = use.with_needs([*dataset.needs, *(field for join in dataset.joins for field in join.needs)])
    elsewhere = parts_of(field for field in needed if field.view not in dataset.views)
    takes_joins = dataset.record.is_editable and tool_of(dataset.source.site).datasets_own_joins
    return base if not dataset.joins or (takes_joins and base not in models_in(elsewhere)) else None


def _of_field(field: BiField, is_queried: bool) -> Iterator[Reference]:
    kind = ReferenceKind.BI_FIELD
    if field.record.is_key and not is_queried:
        yield _reference(kind, f"{field.label}, a key", field.parts, owner=_sole_model([field.view]))
    elif is_queried or field.record.origin is not Origin.GENERATED:
        yield _reference(kind, field.label, field.parts, keeps=is_queried)


def _sole_model(views: list[BiView]) -> Model | None:
    """With which the views would be removed."""
    models = {model for view in views for model in view.models}
    return models.pop() if len(models) == 1 else None


def _reference(
    kind: ReferenceKind, name: str, parts: Iterable[Part], *, keeps: bool = True, owner: Model | None = None
) -> Reference:
    return Reference(kind=kind, name=name, named=by_model(parts), owner=owner, keeps=keeps)
