"""Doubts: the reasons to hold a cut that the log suggests."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from connectors.errors import InputError
from usage_advisor.analysis.liveness import Hold, inlined_parents
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.spelling import spelled, words_of
from usage_advisor.analysis.traffic import Witness
from usage_advisor.analysis.unseen import bare_job_holds, build_holds, recorded_holds
from usage_advisor.analysis.warehouse import Warehouse
from usage_advisor.sql.catalog import last_name
from usage_advisor.sql.reads import ANY, BY_VARIABLE, SHARED, TRUNCATED

# A star, or anything else that can take in columns without spelling them.
_WHOLE_ROWS = re.compile(
    r"(select|distinct|all|struct|top \d+|[,.{/]|(?<!count)\()\s*\*(?!/)|\n\s*\*\s*(,|\n|from|except|exclude)"
    r"|\|>|\$\d|\b(natural|pivot|to_json\w*|row_to_json|array_agg|farm_fingerprint|clone|stream)\b|\btable\s+[\w`\"]+[\w.`\"-]*\s*[,)]"
)
_RELATIONS = ("table", "view", "incremental", "ephemeral", "materialized_view", "dynamic_table")
_WHOLE_SCHEMA = re.compile(r'\ball\s[\w\s]{1,30}\sin\s+(?:schema|database)\s+([\w.$"]+)')
_COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/|\{#.*?#\}", re.DOTALL)


def find_holds(warehouse: Warehouse) -> Iterator[Hold]:
    """The most telling reasons come first, since a cut shows only one."""
    yield from warehouse.mismatch.holds
    if short := short_history(warehouse):
        yield from (Hold(model, short) for model in warehouse.models)
    yield from (
        Hold(model, reason) for model in warehouse.models if (reason := standing_hold(model, warehouse))
    )
    yield from _without_dbt(warehouse)
    yield from _spelled_in_unknown_sql(warehouse)
    yield from _spelled_since_the_last_build(warehouse)
    yield from build_holds(warehouse)
    yield from bare_job_holds(warehouse)
    yield from warehouse.ages.holds
    for witness in warehouse.traffic.witnesses:
        if witness.reads.problem:
            yield from unresolved_holds(witness, warehouse)
        if witness.recorded:
            yield from recorded_holds(witness, warehouse)
    yield from _on_a_search_path(warehouse)
    yield from _named_in_files(warehouse)


def short_history(warehouse: Warehouse) -> str | None:
    days, needed = len(warehouse.history.days), warehouse.config.thresholds.min_history_days
    return (
        f"the log has {days} days of data, and a monthly job shows only in {needed}"
        if days < needed
        else None
    )


def standing_hold(model: Model, warehouse: Warehouse) -> str | None:
    """A reason to expect readers that the log does not show."""
    node, project = model.node, warehouse.project
    table = warehouse.tables.get(model.table or "")
    exposure = next((project.exposures[id] for id in model.ids if id in project.exposures), None)
    reasons = {
        f"it backs the exposure `{exposure}`": exposure,
        "it has an enforced contract": node.has_contract,
        "its access is public, so other dbt projects may read it": node.is_public,
        "it is customer-facing": model.is_customer_facing,
        "it is a snapshot, whose history cannot be rebuilt": node.kind == "snapshot",
        f"{table and table.hidden_reader} reads it, and leaves no query in the log": table
        and table.hidden_reader,
        f"it is built as a `{node.materialized}`, whose use may not show as a read": node.kind == "model"
        and node.materialized not in _RELATIONS
        and not table,
        f"it comes from the installed package `{node.package}`": not warehouse.is_own(model)
        and model.has_sql,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def unresolved_holds(witness: Witness, warehouse: Warehouse) -> Iterator[Hold]:
    text = witness.statement.text.lower()
    words = words_of(text)
    reason = f"a query by {witness.who} mentions it and was not understood ({witness.reads.problem})"
    is_whole = (
        witness.reads.problem in (TRUNCATED, SHARED) or "select" not in words or _WHOLE_ROWS.search(text)
    )
    mentioned = warehouse.mentioned_in(text, words)
    if container := _WHOLE_SCHEMA.search(text):
        name = container[1].replace('"', "")
        mentioned += [m for table, m in warehouse.traffic.owners.items() if f".{name}." in f".{table}"]
    for model in mentioned:
        is_all = is_whole or not model.columns
        yield Hold(model, reason, [ANY] if is_all else spelled(model.known_columns, text, words))
    if witness.reads.problem == BY_VARIABLE and not witness.recorded:
        reason = f"a query by {witness.who} spells it, and takes its table's name from a variable"
        for model in warehouse.models:
            if model not in mentioned and (columns := spelled(model.known_columns, text, words)):
                yield Hold(model, reason, columns)


def _on_a_search_path(warehouse: Warehouse) -> Iterator[Hold]:
    """The log does not give each query's search path, only the statements that set one."""
    witnesses, owners = warehouse.traffic.witnesses, warehouse.traffic.owners
    settings = (w.statement.text.lower() for w in witnesses if not w.reads.tables)
    if not (schemas := words_of(" ".join(text for text in settings if "search_path" in text))):
        return
    findable = {last_name(t): model for t, model in owners.items() if schemas & {*t.split(".")[:-1][-1:]}}
    for witness in witnesses:
        for table in sorted(witness.reads.tables - owners.keys() - warehouse.tables.keys()):
            if model := findable.get(last_name(table)):
                found = witness.reads.relied_on
                reason = f"a query by {witness.who} may find it through a `search_path`"
                yield Hold(model, reason, sorted(column for owner, column in found if owner == table))


def _spelled_in_unknown_sql(warehouse: Warehouse) -> Iterator[Hold]:
    """A model may name a table outright, where dbt sees no `ref`."""
    for model in warehouse.models:
        if model.has_sql and not model.lineage:
            text = f"{model.node.raw_sql} {model.node.compiled_sql or ''}".lower()
            for other in warehouse.mentioned_in(text, set(re.findall(r"\.[`\"]?(\w+)", text))):
                if other is not model and other not in inlined_parents(model):
                    yield Hold(other, f"`{model.name}` may read it, and its SQL is unknown")


def _spelled_since_the_last_build(warehouse: Warehouse) -> Iterator[Hold]:
    """SQL that was taken from the log may be older than the model's source."""
    for model in warehouse.models:
        if model.reads and not model.node.compiled_sql:
            text = _COMMENT.sub("", model.node.raw_sql)
            words = words_of(text) - {column for _, column in model.reads.columns}
            reason = f"the source of `{model.name}` spells it, though the build in the log does not"
            for parent in inlined_parents(model):
                if columns := [column for column in parent.known_columns if column in words]:
                    yield Hold(parent, reason, columns)


def _without_dbt(warehouse: Warehouse) -> Iterator[Hold]:
    if warehouse.project.nodes:
        return
    unknown = [m for m in warehouse.models if m.layer in ("intermediate", "mart") and not m.lineage]
    for model in warehouse.models:
        if other := next((m for m in unknown if m is not model), None):
            yield Hold(
                model,
                f"`{other.name}` may be built from it: the log lacks its SQL, and there is no dbt project",
            )


def scanned_files(warehouse: Warehouse) -> Iterator[tuple[Path, str]]:
    for listed in warehouse.config.scan:
        folder = warehouse.folder / listed.expanduser()
        if not folder.exists():
            raise InputError(
                f"`scan` in advisor.toml lists {folder}, which does not exist. Correct or remove it."
            )
        for path in sorted(folder.rglob("*")) if folder.is_dir() else [folder]:
            if path.is_file() and ".git" not in path.parts:
                # Names are all that matters, and dropping NULs lets those in UTF-16 be seen too.
                yield (
                    listed / path.relative_to(folder),
                    path.read_bytes().replace(b"\0", b"").decode(errors="replace").lower(),
                )


def _named_in_files(warehouse: Warehouse) -> Iterator[Hold]:
    for path, text in scanned_files(warehouse):
        words = words_of(text)
        models = warehouse.mentioned_in(text, words)
        first_line: dict[str, int] = defaultdict(lambda: 1)
        for number, line in reversed(list(enumerate(text.split("\n"), 1))) if models else ():
            first_line.update(dict.fromkeys(words_of(line), number))
        for model in models:
            name = last_name(model.table or model.name)
            for column in spelled(model.known_columns, text, words):
                yield Hold(model, f"{path.as_posix()}:{first_line[column.split()[0]]} names it", [column])
            yield Hold(model, f"{path.as_posix()}:{first_line[name]} names it", ())
