"""References: all that needs a model or a column, be it a query, a view, a test or a line in a file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from connectors.log import JobType
from connectors.project import Project, ProjectReference
from connectors.project import ReferenceKind as ProjectReferenceKind
from usage_advisor.analysis.models import Model, by_id, inlined_parents
from usage_advisor.analysis.name_search import Text
from usage_advisor.history.summary import Accessed, Runs
from usage_advisor.sql.reads import ANY, Reads, Statement

Part = tuple[Model, str | None]  # a column, or with None the model itself
Parts = Mapping[Model, Collection[str]]  # models, each with some of its columns; `ANY` stands for all


class ReferenceKind(StrEnum):
    QUERY = auto()
    VIEW = auto()  # outside dbt
    ROUTINE = auto()
    PROJECT = auto()  # a test, hook, setting, metric or branch of Jinja
    KEEP = auto()  # `meta: {advisor: {keep: true}}`
    FILE = auto()  # a line of a scanned file, which may only happen to spell it
    BI_FIELD = auto()
    BI_MODEL = auto()  # a BI tool's view, join or filter
    BI_CONTENT = auto()  # a dashboard, or whatever else is saved


@dataclass(slots=True, eq=False, kw_only=True)
class Reference:
    kind: ReferenceKind
    name: str  # of the reader, view, test or file
    named: Parts  # what it needs by name
    starred: Parts = field(default_factory=dict)  # what it needs through a `*`
    owner: Model | None = None  # with whose removal it would go
    keeps: bool = True  # False for a dead BI field or dormant content, which a cut takes with it
    is_in_manifest: bool = False  # dbt's YAML defines it, so a pull request's manifest knows if it stays


@dataclass(slots=True, eq=False, kw_only=True)
class SqlReference(Reference):
    """SQL from the catalog, or from any time in the log. If it was not understood, it names nothing."""

    statement: Statement
    reads: Reads
    runs: Runs | None = None  # None for a definition from the catalog
    recorded: Sequence[Accessed] = ()  # by the warehouse
    job_type: JobType = JobType.QUERY
    is_peek: bool = False
    is_load: bool = False

    @property
    def is_definition(self) -> bool:
        """A view or a routine goes on reading, however long ago it was made."""
        return self.kind is not ReferenceKind.QUERY

    @property
    def succeeded(self) -> bool:
        return self.runs is None or self.runs.succeeded


def project_references(
    project: Project, models: list[Model], *, with_bi_fields: bool = True
) -> Iterator[Reference]:
    """What the project relies on besides its models' compiled SQL."""
    yield from _kept_by_meta(models)
    known = by_id(models)
    for found in project.references:
        if found.kind is ProjectReferenceKind.BI_FIELD and not with_bi_fields:
            continue  # the BI layer has it
        if found.node in known and (found.owner is None or found.owner in known):
            yield Reference(
                kind=ReferenceKind.PROJECT,
                name=found.what,
                named=_spelled_in(found, known[found.node]),
                owner=known[found.owner] if found.owner else None,
            )


def _spelled_in(found: ProjectReference, model: Model) -> Parts:
    # An ephemeral model has no table, so what is spelled may be a column that it passes on.
    holders = [model] if model.table else [model, *inlined_parents(model)]
    text = Text(found.text)
    return {holder: [ANY] if found.is_total else text.spelled(holder.known_columns) for holder in holders}


def _kept_by_meta(models: list[Model]) -> Iterator[Reference]:
    for model in models:
        if is_kept_by_meta(model):
            yield Reference(kind=ReferenceKind.KEEP, name=model.name, named={model: [ANY]})
        for name, column in model.node.columns.items():
            if is_marked_to_keep(column):
                yield Reference(kind=ReferenceKind.KEEP, name=name, named={model: [name]})


def is_kept_by_meta(model: Model) -> bool:
    return _says_keep(model.node.meta)


def is_marked_to_keep(entry: Mapping[str, Any]) -> bool:
    """Of a model or a column, in the YAML or in the manifest."""
    return _says_keep(entry.get("meta")) or _says_keep((entry.get("config") or {}).get("meta"))


def _says_keep(meta: dict[str, Any] | None) -> bool:
    settings = (meta or {}).get("advisor")
    return isinstance(settings, dict) and bool(settings.get("keep"))


def each_part(parts: Parts) -> Iterator[Part]:
    for model, columns in parts.items():
        yield model, None
        for column in columns:
            yield model, column
