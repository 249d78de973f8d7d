"""The cuts. `analysis.liveness` decides what may go; these rules only order and describe it."""

from collections.abc import Iterator
from functools import lru_cache

from connectors.project import NodeKind
from reports.document import Confidence
from reports.formatting import count
from usage_advisor.analysis.indirect_reads import unknown_extracts
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.models import Model, parents_first
from usage_advisor.analysis.name_search import spelled, words_of
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.changes import DropColumns, RemoveModels
from usage_advisor.rules import phrases
from usage_advisor.rules.finding import Finding, rule
from usage_advisor.rules.naming import column_sql, table_sql


@rule
def prune_columns(usage: ProjectUsage, liveness: Liveness) -> Iterator[Finding]:
    """Drop the columns of a mart or an intermediate table that nothing needs.

    Fires for columns that no query in the whole history named or reached, that feed nothing live,
    and that the project does not need. Columns in doubt are held instead; docs/safety.md has both
    lists. A cut that is safe only after another names it in `requires`.

    Keep a column with `meta: {advisor: {keep: true}}` in its YAML.
    """
    for model in usage.models:
        if not (columns := liveness.pruned(model)):
            continue
        requires = sorted({id for column in columns for id in _cuts_before(model, column, usage, liveness)})
        finding = Finding(
            model=model.name,
            title=f"Drop {count(len(columns), 'unused column')} from `{model.name}`",
            why=f"In {len(usage.history.days)} days of log nothing read {phrases.names(columns)}"
            + (", but for what other cuts remove." if requires else "."),
            score=8 + min(len(columns), 20),
            confidence=cut_confidence(usage),
            demand=usage.demand(model),
            target=model.name,
            columns=columns,
            related=[id.partition(":")[2] for id in requires],
            requires=requires,
            change=DropColumns(model.name, tuple(columns)) if model.node.kind is NodeKind.MODEL else None,
            savings=usage.build_cost(model) * len(columns) / len(model.columns) if model.is_stored else None,
        )
        if key := [column for column in usage.grain.key(model) if column in columns]:
            finding.notes.append(
                f"This takes its untested key, {phrases.names(key)}. A `unique` test would keep it."
            )
        if model.node.materialized == "incremental" and model.table:
            table = table_sql(model.table, usage)
            finding.statement = "\n".join(
                f"ALTER TABLE {table} DROP COLUMN {column_sql(model, c, usage)};" for c in columns
            )
            finding.notes.append(
                "The model is incremental: run the ALTER TABLE together with the change. "
                "The values stored in these columns cannot be rebuilt."
            )
        yield finding


@rule
def retire_model(usage: ProjectUsage, liveness: Liveness) -> Iterator[Finding]:
    """Remove a model that nothing reads, and the models that only feed it.

    Fires for a model that no query in the whole history read, and on which no model that stays
    depends. Staging views are never retired. Models in doubt are held instead; see docs/safety.md.
    dbt drops no table, so the finding gives the DROP statements for a person to run afterwards.

    Keep a model with `meta: {advisor: {keep: true}}`.
    """
    leaders = _leaders(usage, liveness)
    groups: dict[Model, list[Model]] = {leader: [leader] for leader in leaders.values()}
    for model, leader in leaders.items():
        if model is not leader:
            groups[leader].append(model)
    for model, group in groups.items():
        feeders = [other.name for other in group[1:]]
        dependants = {
            leaders[other] for member in group for other in _dependants(member, usage) if other in leaders
        }
        requires = sorted(f"retire-model:{leader.name}" for leader in dependants - {model})
        builds = usage.build_count(model)
        finding = Finding(
            model=model.name,
            title=f"Retire `{model.name}`"
            + (
                f", and {phrases.names(feeders, 2)}, which only feed{'s' * (len(feeders) == 1)} it"
                if feeders
                else ""
            ),
            why=f"In {len(usage.history.days)} days of log nothing read it"
            + (", but for models that can be retired" if requires else "")
            + (f", though it was built {count(builds, 'time')} in the window." if builds else "."),
            score=15 + 2 * min(len(feeders), 5),
            confidence=cut_confidence(usage),
            related=feeders,
            requires=requires,
            change=RemoveModels(tuple(m.name for m in group)) if model.node.kind is NodeKind.MODEL else None,
            statement="\n".join(drop_sql(m.table, m.node.materialized, usage) for m in group if m.table)
            or None,
            savings=sum(map(usage.build_cost, group)),
        )
        if model.layer == "staging":
            finding.notes.append("Or make it a view, which costs nothing and keeps it at hand.")
        if stored := [m.name for m in group if m.node.materialized == "incremental"]:
            finding.notes.append(
                f"The rows stored in the incremental {phrases.names(stored)} cannot be rebuilt once dropped."
            )
        yield finding


@lru_cache(maxsize=1)
def cut_confidence(usage: ProjectUsage) -> Confidence:
    """A quarterly job may hide in a short history, and a monthly one in a gap."""
    if unknown_extracts(usage):
        return "low"
    history = usage.history
    is_long = len(history.days) >= usage.config.thresholds.confident_history_days
    return "high" if is_long and not any((end - start).days >= 3 for start, end in history.gaps) else "medium"


def drop_sql(table: str, materialized: str, usage: ProjectUsage) -> str:
    kinds = {"view": "VIEW", "materialized_view": "MATERIALIZED VIEW", "dynamic_table": "DYNAMIC TABLE"}
    return f"DROP {kinds.get(materialized, 'TABLE')} IF EXISTS {table_sql(table, usage)};"


@lru_cache(maxsize=1)
def _leaders(usage: ProjectUsage, liveness: Liveness) -> dict[Model, Model]:
    """For each model to retire, the one in whose recommendation it goes."""
    leaders: dict[Model, Model] = {}
    for model in reversed(parents_first(usage.models)):
        if liveness.is_retired(model):
            after = {leaders.get(child, model) for child in model.children}
            leaders[model] = after.pop() if len(after) == 1 else model
    return leaders


def _dependants(model: Model, usage: ProjectUsage) -> list[Model]:
    """Its children, and the models whose tests or hooks refer to it."""
    return [*model.children, *(other for other, _ in usage.referrers.get(model, ()))]


def _cuts_before(model: Model, column: str, usage: ProjectUsage, liveness: Liveness) -> Iterator[str]:
    """The ids of the cuts that remove what still refers to the column."""
    leaders = _leaders(usage, liveness)
    pending = [(model, column)]
    for model, column in pending:
        wanted = (model.table or "", column)
        for other, need in usage.referrers.get(model, ()):
            if other in leaders and (need.is_total or spelled([column], need.text, words_of(need.text))):
                yield f"retire-model:{leaders[other].name}"
        for child in model.children:
            if child in leaders:
                reads = child.reads if child.lineage else None
                if not reads or any(
                    wanted in found for found in (reads.columns, reads.star_columns, reads.pinned)
                ):
                    yield f"retire-model:{leaders[child].name}"
                continue
            for output in child.outputs.values():
                if wanted in output.sources or wanted in output.names:
                    if child.may_be_pruned:
                        yield f"prune-columns:{child.name}"
                    elif (child, output.name) not in pending:  # a view's star passes it on
                        pending.append((child, output.name))
