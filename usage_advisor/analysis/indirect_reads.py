"""Doubts from reads that the SQL on hand does not show: the warehouse's record, other builds, bare jobs."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from connectors.names import last_name
from usage_advisor.analysis.liveness import Hold
from usage_advisor.analysis.models import reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic import Build, Reference
from usage_advisor.history.summary import Runs
from usage_advisor.sql.reads import ANY

_TABLE_FUNCTION = re.compile(r"\b(from|join)\s+(?!ml\.)[\w`-]+(\.[\w`-]+)+\s*\(", re.IGNORECASE)


def recorded_holds(reference: Reference, usage: ProjectUsage) -> Iterator[Hold]:
    """The warehouse's own record, where the query's text does not account for it."""
    traffic, reads = usage.traffic, reference.reads
    tables = list(() if reads.problem else reads.tables)
    for table in tables:
        tables += traffic.views[table].tables.difference(tables) if table in traffic.views else ()
    direct = {model for table in tables for model in traffic.models_of(table)}
    explained = set(reachable(direct, lambda model: () if model.is_stored else model.parents))
    # What we cannot see into may read more, also of a table that the query names.
    unknown = [table for table in tables if table not in traffic.views and not traffic.models_of(table)]
    names = {last_name(table) for table, _ in reference.recorded}  # BigQuery records tables, and no views
    is_opaque = _TABLE_FUNCTION.search(reference.statement.text) or not all(
        any(fnmatchcase(name, last_name(table)) for name in names) for table in unknown
    )
    shown = reads.relied_on
    reason = f"the warehouse recorded that a job by {reference.who} read it, and its SQL does not show how"
    for table, column in reference.recorded:
        for model in traffic.models_of(table):
            is_hidden = (unknown and (table, column) not in shown) if column else is_opaque
            if is_hidden or model not in explained:
                yield Hold(model, reason, [column or ANY])


def build_holds(usage: ProjectUsage) -> Iterator[Hold]:
    """Production may run other SQL than the manifest has, or reach a model through a source's view."""
    owners = usage.traffic.owners
    for model, builds in usage.traffic.builds.items():
        if not (model.reads and builds.versions):
            continue
        known = model.reads.relied_on
        last_built = max(build.runs.last for build in builds.versions)
        for runs, reads, recorded in builds.versions:
            unknown = (reads.columns | reads.star_columns) - known
            others = reads.tables - model.reads.tables - {model.table or ""}
            reason = (
                f"a build of `{model.name}` read it on {runs.last}, which the manifest's SQL does not show"
            )
            if (unknown or others) and _may_run_again(runs, builds.versions, usage):
                for table in sorted(reads.tables & owners.keys() - {model.table}):
                    columns = sorted(column for owner, column in unknown if owner == table)
                    if columns or table in others:
                        yield Hold(owners[table], reason, columns)
            elif recorded and not others and runs.last == last_built:
                upstream = set(reachable([model], lambda m: m.parents))
                for table, column in recorded:
                    if table in owners and owners[table] not in upstream:
                        yield Hold(owners[table], reason, [column or ANY])


def _may_run_again(runs: Runs, versions: list[Build], usage: ProjectUsage) -> bool:
    """It is newer than the manifest, or takes turns with other SQL (`--vars`) and is not overdue."""
    compiled_at = usage.project.generated_at
    if not compiled_at or runs.last > compiled_at.date():
        return True
    days, patience = max(runs.history_days), float(usage.config.thresholds.min_history_days)
    if days > 1:
        patience = 2 * (runs.last - runs.first).days / (days - 1)
    return (usage.history.days[-1] - runs.last).days <= patience and any(
        other is not runs and other.first < runs.last and other.last > runs.first for other, *_ in versions
    )


def bare_jobs(usage: ProjectUsage) -> list[Reference]:
    """BigQuery's extract, copy and load jobs have no SQL, and JOBS does not say what they read."""
    return [
        reference
        for reference in (usage.traffic.references if usage.dialect == "bigquery" else ())
        if not (reference.statement.text or reference.recorded)
        and reference.runs
        and reference.runs.succeeded
    ]


def unknown_extracts(usage: ProjectUsage) -> list[Reference]:
    return [job for job in bare_jobs(usage) if not job.reads.writes]


def bare_job_holds(usage: ProjectUsage) -> Iterator[Hold]:
    """The likeliest source of a copy is its namesake, and of an extract a model with no other use."""
    owners = usage.traffic.owners
    copies = {
        last_name(write.table): job
        for job in bare_jobs(usage)
        for write in job.reads.writes
        if write.table not in owners
    }
    extracts = unknown_extracts(usage)
    for table, model in owners.items():
        if job := copies.get(last_name(table)):
            yield Hold(model, f"a job by {job.who} may copy it: the log gives only its target, of that name")
        elif extracts and not (model.children or model in usage.references):
            yield Hold(model, f"an extract job by {extracts[0].who} may read it: the log gives no source")
