from collections.abc import Iterator
from datetime import date, timedelta

from usage_advisor.analysis.holds import scanned_files, short_history
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.roles import without_scratch_suffix
from usage_advisor.analysis.spelling import spelled, words_of
from usage_advisor.analysis.warehouse import Warehouse
from usage_advisor.rules.finding import Finding, LacksData, rule
from usage_advisor.rules.prune.cuts import cut_confidence, drop_sql
from usage_advisor.sql.catalog import last_name
from usage_advisor.sql.reads import BY_VARIABLE


@rule
def drop_orphan(warehouse: Warehouse, liveness: Liveness) -> Iterator[Finding]:
    """Drop a table that dbt left behind.

    Fires for a table or view in a schema where dbt builds models, that no node builds, that nothing
    in the whole history read or added rows to, that nothing built in the last `min_history_days`
    days, and whose name stands in no model, view, scanned file or query that was not understood. It
    needs the warehouse's own list of tables, from `advisor sync` or `--catalog`.

    Nothing can rebuild it, so the DROP is for a person to check and run.
    """
    traffic = warehouse.traffic
    if short := short_history(warehouse):
        raise LacksData(short)
    if not warehouse.project.nodes or warehouse.mismatch.warning:
        raise LacksData("there is no manifest that matches the log")
    if warehouse.tables.keys() <= traffic.owners.keys():
        raise LacksData("the catalog lists only dbt's own tables: run `advisor sync`, or pass --catalog")
    schemas = {
        table.rpartition(".")[0] for table, model in traffic.owners.items() if model.node.kind == "model"
    }
    cutoff = warehouse.history.days[-1] - timedelta(warehouse.config.thresholds.min_history_days)
    orphans = {
        name: table
        for name, table in warehouse.tables.items()
        if name.rpartition(".")[0] in schemas and without_scratch_suffix(name) not in traffic.owners
        if not table.hidden_reader and not (table.created and table.created.date() > cutoff)
        if traffic.last_written.get(name, date.min) <= cutoff
    }
    if not orphans:
        return
    read = {table for witness in traffic.witnesses for table in witness.reads.tables}
    read |= {table for witness in traffic.witnesses for table, _ in witness.recorded}
    read |= {w.table for witness in traffic.witnesses for w in witness.reads.writes if w.kind == "rows"}
    read |= {table for model in warehouse.models if model.reads for table in model.reads.tables}
    read = {original for table in read for original in traffic.originals_of(table)}
    texts = [witness.statement.text for witness in traffic.witnesses if witness.reads.problem]
    texts += [model.node.raw_sql for model in warehouse.models] + [
        need.text for need in warehouse.project.needs
    ]
    text = "\n".join([*texts, *(content for _, content in scanned_files(warehouse))])
    named = set(spelled(map(last_name, orphans), text, words_of(text)))
    is_blind = any(
        witness.reads.problem == BY_VARIABLE and not witness.recorded for witness in traffic.witnesses
    )
    for name, table in sorted(orphans.items()):
        if name not in read and last_name(name) not in named:
            is_view = table.is_view
            yield Finding(
                model=name,
                title=f"Drop `{name}`, which dbt does not build",
                why=f"In {len(warehouse.history.days)} days of log nothing read it "
                + (
                    f"and it was last written on {last}."
                    if (last := traffic.last_written.get(name))
                    else "or wrote it."
                ),
                score=5,
                confidence="low" if is_blind else cut_confidence(warehouse),
                notes=["Nothing can rebuild it: check that its rows are not the only copy."] * (not is_view),
                statement=drop_sql(name, "view" if is_view else "table", warehouse),
            )
