from collections.abc import Iterator
from datetime import date, timedelta

from connectors.catalog import ObjectKind
from connectors.names import last_name
from connectors.project import NodeKind
from usage_advisor.analysis.holds import scanned_files, short_history
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.name_search import spelled, words_of
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.roles import without_scratch_suffix
from usage_advisor.rules.finding import Finding, LacksData, rule
from usage_advisor.rules.prune.cuts import cut_confidence, drop_sql
from usage_advisor.sql.problems import Problem
from usage_advisor.sql.reads import WriteKind


@rule
def drop_orphan(usage: ProjectUsage, liveness: Liveness) -> Iterator[Finding]:
    """Drop a table that dbt left behind.

    Fires for a table or view in a schema where dbt builds models, that no node builds, that nothing
    in the whole history read or added rows to, that nothing built in the last `min_history_days`
    days, and whose name stands in no model, view, scanned file or query that was not understood. It
    needs the warehouse's own list of tables, from `advisor sync` or `--catalog`.

    Nothing can rebuild it, so the DROP is for a person to check and run.
    """
    traffic = usage.traffic
    if short := short_history(usage):
        raise LacksData(short)
    if not usage.project.nodes or usage.mismatch.warning:
        raise LacksData("there is no manifest that matches the log")
    if usage.tables.keys() <= traffic.owners.keys():
        raise LacksData("the catalog lists only dbt's own tables: run `advisor sync`, or pass --catalog")
    schemas = {
        table.rpartition(".")[0]
        for table, model in traffic.owners.items()
        if model.node.kind is NodeKind.MODEL
    }
    cutoff = usage.history.days[-1] - timedelta(usage.config.thresholds.min_history_days)
    orphans = {
        name: table
        for name, table in usage.tables.items()
        if name.rpartition(".")[0] in schemas and without_scratch_suffix(name) not in traffic.owners
        if not table.hidden_reader and not (table.created and table.created.date() > cutoff)
        if traffic.last_written.get(name, date.min) <= cutoff
    }
    if not orphans:
        return
    read = {table for reference in traffic.references for table in reference.reads.tables}
    read |= {table for reference in traffic.references for table, _ in reference.recorded}
    read |= {
        w.table
        for reference in traffic.references
        for w in reference.reads.writes
        if w.kind is WriteKind.ROWS
    }
    read |= {table for model in usage.models if model.reads for table in model.reads.tables}
    read = {original for table in read for original in traffic.originals_of(table)}
    texts = [reference.statement.text for reference in traffic.references if reference.reads.problem]
    texts += [model.node.raw_sql for model in usage.models] + [need.text for need in usage.project.references]
    text = "\n".join([*texts, *(content for _, content in scanned_files(usage))])
    named = set(spelled(map(last_name, orphans), text, words_of(text)))
    is_blind = any(
        reference.reads.problem == Problem.BY_VARIABLE and not reference.recorded
        for reference in traffic.references
    )
    for name, table in sorted(orphans.items()):
        if name not in read and last_name(name) not in named:
            is_view = table.kind is ObjectKind.VIEW
            yield Finding(
                model=name,
                title=f"Drop `{name}`, which dbt does not build",
                why=f"In {len(usage.history.days)} days of log nothing read it "
                + (
                    f"and it was last written on {last}."
                    if (last := traffic.last_written.get(name))
                    else "or wrote it."
                ),
                score=5,
                confidence="low" if is_blind else cut_confidence(usage),
                notes=["Nothing can rebuild it: check that its rows are not the only copy."] * (not is_view),
                statement=drop_sql(name, "view" if is_view else "table", usage),
            )
