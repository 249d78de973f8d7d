"""How far the advice can be trusted: what was not understood, left out or out of sight."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta

from reports.document import Gap, Machinery, NotUnderstood, Trust
from usage_advisor.advice.findings import Outcome
from usage_advisor.analysis.holds import short_history, unresolved_holds
from usage_advisor.analysis.indirect_reads import unknown_extracts
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules import phrases
from usage_advisor.sql.problems import Problem

_MACHINERY_SHOWN = 50


def trust(usage: ProjectUsage, outcome: Outcome) -> Trust:
    machinery = sorted(usage.traffic.machinery.items(), key=lambda pair: (-pair[1], str(pair[0])))
    return Trust(
        history_days=len(usage.history.days),
        gaps=[Gap(start=start, end=end) for start, end in usage.history.gaps],
        not_understood=_not_understood(usage),
        machinery=[
            Machinery(name=name, kind=kind, tool=tool, queries=queries)
            for (name, kind, tool), queries in machinery[:_MACHINERY_SHOWN]
        ],
        warnings=list(warnings(usage)),
        blind_spots=list(_blind_spots(usage)),
        skipped_rules=outcome.skipped,
        dismissed=outcome.dismissed,
    )


def warnings(usage: ProjectUsage) -> Iterator[str]:
    history, project = usage.history, usage.project
    if usage.mismatch.warning:
        yield usage.mismatch.warning
    if short := short_history(usage):
        yield f"Every cut is held: {short}. Sync or import more history."
    if not history.window_days:
        yield f"The log has no data from {history.start} to {history.end}. Check --as-of and --days."
    if not project.nodes:
        yield "No dbt project was found, so tables are placed by their names alone. Pass --dbt to use one."
    elif unknown := [model.name for model in usage.models if model.has_sql and not model.reads]:
        yield (
            f"Neither the manifest nor the log has the compiled SQL of {phrases.names(unknown, 2)}, "
            "so cuts in and "
            "upstream of them are held. Run `dbt compile` or `dbt docs generate`, and use that manifest."
        )
    if failed := [model.name for model in usage.models if model.reads and not model.lineage]:
        yield (
            f"The SQL of {phrases.names(failed, 2)} was not understood, "
            "so cuts in and upstream of it are held."
        )
    if project.generated_at and project.generated_at.date() < history.days[-1] - timedelta(7):
        yield (
            f"The manifest, of {project.generated_at.date()}, is older than the log, "
            f"which ends on {history.days[-1]}. "
            "Run `dbt docs generate`, or fetch production's latest artifacts."
        )
    if unknown_extracts(usage):
        yield (
            "The log does not say what its extract jobs read, so models with no other use are held, and no "
            "cut has high confidence. `advisor sync` looks these jobs up."
        )
    queries = usage.traffic.queries
    missed = sum(query.runs.queries for query in queries if query.reads.problem)
    if missed > 0.1 * sum(query.runs.queries for query in queries):
        yield (f"{missed:,} consumer queries were not understood. Is `{usage.dialect}` the right --dialect?")


def _not_understood(usage: ProjectUsage) -> list[NotUnderstood]:
    queries: Counter[str] = Counter()
    models: dict[str, set[str]] = defaultdict(set)
    for reference in usage.traffic.references:
        if problem := reference.reads.problem:
            cause = problem.in_words
            runs = reference.runs
            # Outside the window only the days are known, and each had at least one run.
            queries[cause] += (runs.queries or sum(runs.history_days)) if runs else 1
            models[cause] |= {hold.model.name for hold in unresolved_holds(reference, usage)}
    causes = sorted(queries, key=lambda cause: (-queries[cause], cause))
    return [
        NotUnderstood(cause=cause, queries=queries[cause], models=sorted(models[cause])) for cause in causes
    ]


def _blind_spots(usage: ProjectUsage) -> Iterator[str]:
    traffic, history = usage.traffic, usage.history
    if usage.dialect == "bigquery":
        yield (
            "The log does not show jobs run in projects or regions that it leaves out, "
            "nor the Storage Read API."
        )
    elif not any(table.definition or table.hidden_reader for table in usage.tables.values()):
        yield "The log does not show who reads a share or a replica, nor views made before it began."
    else:
        yield "The log does not show who reads a replica in another account."
    if len(history.days) < usage.config.thresholds.confident_history_days:
        yield f"With {len(history.days)} days of history, a quarterly job may be unseen."
    if missing := sum((end - start).days + 1 for start, end in history.gaps if (end - start).days >= 3):
        yield f"The history has gaps of {missing} days in all, in which a job may have run."
    if any(
        reference.reads.problem == Problem.TRUNCATED and not reference.recorded
        for reference in traffic.references
    ):
        yield "Some queries were cut short by the log, and may read tables in the part that was lost."
