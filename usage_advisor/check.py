"""`advisor check`: does a pull request remove something that is in use?"""

from collections import defaultdict
from collections.abc import Iterator

from connectors.dbt.artifacts import seed_columns
from connectors.errors import InputError
from connectors.names import last_name
from connectors.project import NodeKind, Project
from reports.document import Check, Removal, Unasked
from usage_advisor.advice.dismissals import CHECK_RULES
from usage_advisor.advice.recommendations import evidence
from usage_advisor.advice.trust import warnings
from usage_advisor.analysis.doubts.objects import recorded_doubts
from usage_advisor.analysis.doubts.words import statement_doubts
from usage_advisor.analysis.lineage import compiled_sql, inputs_of, trace_models
from usage_advisor.analysis.models import Model, inlined_parents, make_models, reachable
from usage_advisor.analysis.name_search import Text
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Part, ReferenceKind, SqlReference, each_part
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.history.actors import ActorKind
from usage_advisor.pipeline import Analysis
from usage_advisor.rules import phrases
from usage_advisor.sql.cache import Resolver
from usage_advisor.sql.reads import ANY, Statement, WriteKind

_PLACES = ("schema", "target_schema", "database", "target_database")

Readers = dict[tuple[Model, str | None], list[SqlReference]]


def check(analysis: Analysis, project: Project) -> Check:
    """`analysis` is of production, and `project` is the pull request's."""
    usage = analysis.project_usage
    after, unknown = _models_after(project, usage)
    readers = _current_readers(usage)
    for part, child in _reading_children(after, usage):
        for key in (part[0], None), part:
            readers[key].append(child)
    removals = [r for r in _removals(usage, after, unknown, readers) if analysis.is_shown(r.model)]
    notices = list(warnings(usage, analysis.outcome.liveness.doubts))
    if unread := sorted(
        model.name for model, new in after.items() if new in unknown and (model, None) in readers
    ):
        notices.append(
            f"The new columns of {phrases.names(unread)} cannot be told from the compiled SQL, "
            "and were not checked."
        )
    return Check(
        removals=[removal for removal in removals if removal.id not in analysis.dismissals],
        dismissed=sum(removal.id in analysis.dismissals for removal in removals),
        unasked=[u for u in _unasked(usage, after, unknown) if analysis.is_shown(u.model)],
        warnings=notices,
    )


def _models_after(project: Project, usage: ProjectUsage) -> tuple[dict[Model, Model], set[Model]]:
    """Each of production's models as the pull request leaves it, and those whose columns are unknown."""
    models = make_models(project, usage.config.model_copy(update={"production": {}}))
    before = {model.node.id: model for model in usage.models}
    by_alias = {last_name(model.table): model for model in usage.models if model.table and model.has_sql}
    kept = {model.node.id for model in models}
    after: dict[Model, Model] = {}
    for model in models:
        # A model that is renamed, but keeps its table through an alias, breaks nobody.
        old = before.get(model.node.id)
        heir_of = by_alias.get(last_name(model.table or "")) if model.has_sql else None
        if old:
            after.setdefault(old, model)
        if heir_of and (heir_of.node.id not in kept or heir_of is old):
            after[heir_of] = model
    edited = [new for old, new in after.items() if new.node.raw_sql != old.node.raw_sql]
    affected = set(
        reachable([*edited, *(m for m in models if m.node.id not in before)], lambda m: m.children)
    )
    if uncompiled := [
        m.name for m in affected if m.has_sql and not m.node.compiled_sql and not m.node.path.endswith(".py")
    ]:
        raise InputError(
            f"The manifest has no compiled SQL for {phrases.names(sorted(uncompiled))}. "
            "Run `dbt compile` first."
        )
    # Any catalog here is stale: only what is not built from SQL keeps production's columns.
    for old, new in after.items():
        if not (new.has_sql and new.node.compiled_sql):
            new.columns = seed_columns(project, new.node) or list(old.columns)
    built = {model.table for model in models if model.has_sql and model.node.compiled_sql}
    tables = {name: table for name, table in {**project.tables, **usage.tables}.items() if name not in built}
    trace_models(models, compiled_sql(models), tables, Resolver(usage.dialect))
    unknown = {m for m in affected if m.has_sql and (not m.outputs or ANY in m.outputs)}
    for old, new in after.items():
        if not new.columns or new in unknown:
            new.columns = list(old.columns)
    return after, unknown


def _current_readers(usage: ProjectUsage) -> Readers:
    """Who read each model and column in the window, or on a schedule before it."""
    readers: Readers = defaultdict(list)
    for reference in usage.traffic.references:
        runs, reads = reference.runs, reference.reads
        if runs and (not runs.succeeded or reference.owner):
            continue
        if (
            runs
            and runs.last < usage.history.start
            and not (reference.is_definition or _is_scheduled(reference))
        ):
            continue
        found = {*each_part(reference.named), *each_part(reference.starred)}
        doubts = list(statement_doubts(reference, usage) if reads.problem else ())
        for doubt in (*doubts, *(recorded_doubts(reference, usage) if reference.recorded else ())):
            found.update(each_part(doubt.reach or {}))
        for model, column in found:
            for name in [column, *(model.columns if column == ANY else ())]:
                readers[model, name].append(reference)
    return readers


def _reading_children(after: dict[Model, Model], usage: ProjectUsage) -> Iterator[tuple[Part, SqlReference]]:
    """Models that are left as they were, yet name a column that is gone: `dbt compile` does not notice."""
    for old, new in after.items():
        if not (old.reads and new.reads and new.node.raw_sql == old.node.raw_sql):
            continue
        sql = new.node.compiled_sql or ""
        offered = {column for parent in inlined_parents(new) for column in parent.columns}
        for table, column in sorted(old.reads.columns):
            parent = usage.owners.get(table)
            is_gone = parent and column in parent.columns and column not in offered
            if parent and is_gone and parent is not old and Text(sql).spells(column):
                yield (
                    (parent, column),
                    SqlReference(
                        kind=ReferenceKind.PROJECT,
                        name=f"the model `{old.name}`",
                        named={},
                        statement=Statement(sql),
                        reads=old.reads,
                    ),
                )


def _is_scheduled(reference: SqlReference) -> bool:
    """A job, or a query that came back after weeks: its next run may simply not be due yet."""
    runs = reference.runs
    return bool(
        runs
        and (any(actor.kind is ActorKind.JOB for actor in runs.actors) or (runs.last - runs.first).days >= 28)
    )


def _removals(
    usage: ProjectUsage, after: dict[Model, Model], unknown: set[Model], readers: Readers
) -> Iterator[Removal]:
    for model in usage.models:
        if (model, None) not in readers or model.node.kind is NodeKind.SOURCE:
            continue
        new = after.get(model)
        if fate := _fate(model, new, after):
            yield _removal(model, None, fate, readers[model, None], usage.demand(model))
        elif new and new not in unknown:
            demands = usage.column_demand(model)
            for column in model.columns:
                if column not in new.columns and (model, column) in readers:
                    old = model.outputs.get(column)
                    origins = {name for _, name in old.origins} if old else None
                    heirs = [
                        o.name
                        for o in new.outputs.values()
                        if origins and {n for _, n in o.origins} == origins
                    ]
                    fate = (
                        f"was renamed to `{heirs[0]}`"
                        if heirs and heirs[0] not in model.columns
                        else "was removed"
                    )
                    yield _removal(model, column, fate, readers[model, column], demands[column])


def _fate(old: Model, new: Model | None, after: dict[Model, Model]) -> str | None:
    """CI's schemas are not production's, so only the model's own settings tell of a move."""
    if not new:
        return "was removed or renamed"
    if not new.table:
        return "was made ephemeral"
    if last_name(new.table) != last_name(old.table or ""):
        return f"was renamed to `{last_name(new.table)}`"
    changed = {key for key in _PLACES if new.node.config.get(key) != old.node.config.get(key)}
    if not changed:
        return None
    if changed & {"schema", "target_schema"}:
        return "was moved to another schema"
    # A database that is set by the target changes for all of its models alike.
    databases = {_database(n) for o, n in after.items() if o.has_sql and _database(o) == _database(old)}
    return "was moved to another database" if len(databases - {""}) > 1 else None


def _database(model: Model) -> str:
    return (model.node.table or "").partition(".")[0]


def _removal(
    model: Model, column: str | None, fate: str, references: list[SqlReference], demand: Demand
) -> Removal:
    ran = [reference.runs for reference in references if reference.runs]
    labels = [actor.label for actor, _ in demand.readers()]
    labels += sorted(
        f"the view `{write.table}`"
        for w in references
        for write in w.reads.writes
        if write.kind is WriteKind.VIEW and w.runs
    )
    labels += sorted(
        {actor.label for runs in ran for actor in runs.actors}
        | {phrases.reader(w) for w in references if not w.runs}
    )
    last = max((runs.last for runs in ran), default=None)
    name = f"{model.name}.{column}" if column else model.name
    return Removal(
        id=f"{CHECK_RULES[bool(column)]}:{name}",
        model=model.name,
        column=column,
        title=f"`{name}` {fate}",
        why=f"It is read by {phrases.listed(labels, 10)}" + (f", last on {last}." if last else "."),
        evidence=evidence(demand).model_copy(update={"last_read": last}),
    )


def _unasked(usage: ProjectUsage, after: dict[Model, Model], unknown: set[Model]) -> Iterator[Unasked]:
    """New mart columns, unless consumers read what they are made from or compute them by hand."""
    before = {new: old for old, new in after.items()}
    asked = {
        (model.node.id, column)
        for query in usage.project_queries
        for model, found in query.columns_by_model.items()
        for column in found
    }
    computed = {c.sql for query in usage.project_queries for c in query.reads.calculations}
    everything = list(reachable(before, lambda model: (*model.children, *model.parents)))
    owners = {model.table: model for model in everything if model.table}

    def is_asked(model: Model, column: str) -> bool:
        if model.reads and any(c.alias == column and c.sql in computed for c in model.reads.calculations):
            return True
        return any((step.node.id, name) in asked for step, name in inputs_of(model, column, owners))

    for model in sorted(everything):
        if model.layer == "mart" and model.has_sql and model not in unknown:
            known = {
                *(before[model].columns if model in before else ()),
                *(c for key in model.node.keys for c in key),
            }
            if columns := [c for c in model.columns if c not in known and not is_asked(model, c)]:
                yield Unasked(model=model.name, columns=columns)
