"""What is saved and needs a model, whether or not it has run: dashboards, BI fields, views, tests, files."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import get_args

from reports.document.usage import Dependent, DependentKind
from usage_advisor.analysis.bi.things import by_model
from usage_advisor.analysis.models import Model, by_id
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import ReferenceKind
from usage_advisor.sql.reads import ANY

_KINDS: dict[ReferenceKind, DependentKind] = {
    ReferenceKind.VIEW: "view",
    ReferenceKind.ROUTINE: "routine",
    ReferenceKind.PROJECT: "project",
    ReferenceKind.FILE: "file",
}


def dependents_by_model(usage: ProjectUsage) -> dict[Model, list[Dependent]]:
    found: dict[Model, dict[tuple[str, str | None, str], Dependent]] = defaultdict(dict)
    for model, dependent in (*_dashboards(usage), *_exposures(usage), *_fields(usage), *_references(usage)):
        known = found[model].setdefault((dependent.kind, dependent.tool, dependent.name), dependent)
        known.columns = sorted({*known.columns, *dependent.columns})
    kinds = get_args(DependentKind)
    return {
        model: sorted(dependents.values(), key=lambda each: (kinds.index(each.kind), each.name))
        for model, dependents in found.items()
    }


def _dashboards(usage: ProjectUsage) -> Iterator[tuple[Model, Dependent]]:
    for dashboard in usage.bi.dashboards:
        record = dashboard.record
        for model, columns in dashboard.columns.items():
            dependent = Dependent(
                kind="dashboard",
                name=dashboard.title,
                tool=dashboard.tool,
                columns=_spelled_out(columns, model),
                owners=dashboard.owners,
                place=str(record.place) if record.place.line else None,
                url=record.url,
                last_viewed=record.last_viewed,
            )
            yield model, dependent


def _fields(usage: ProjectUsage) -> Iterator[tuple[Model, Dependent]]:
    for model in usage.models:
        for field in usage.bi.fields_of(model):
            columns = _spelled_out(by_model(field.parts)[model], model)
            place = str(field.record.place) if field.record.place.line else None
            yield (
                model,
                Dependent(kind="field", name=field.name, tool=field.tool, columns=columns, place=place),
            )


def _exposures(usage: ProjectUsage) -> Iterator[tuple[Model, Dependent]]:
    models = by_id(usage.models)
    for exposure in usage.project.exposures:
        owners = [exposure.owner] if exposure.owner and not usage.config.actors.pseudonyms else []
        for model in filter(None, map(models.get, exposure.nodes)):
            yield model, Dependent(kind="exposure", name=exposure.name, owners=owners, url=exposure.url)


def _references(usage: ProjectUsage) -> Iterator[tuple[Model, Dependent]]:
    for reference in usage.references:
        if kind := _KINDS.get(reference.kind):
            for model, named in reference.named.items():
                columns = _spelled_out([*named, *reference.starred.get(model, ())], model)
                yield model, Dependent(kind=kind, name=reference.name, columns=columns)


def _spelled_out(columns: Collection[str], model: Model) -> list[str]:
    return model.known_columns if ANY in columns else list(columns)
