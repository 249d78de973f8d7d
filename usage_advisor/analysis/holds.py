"""Doubts: the reasons to hold a cut that the log suggests."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from connectors.errors import InputError
from connectors.names import last_name
from connectors.project import NodeKind
from usage_advisor.analysis.indirect_reads import bare_job_holds, build_holds, recorded_holds
from usage_advisor.analysis.liveness import Hold, inlined_parents
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.name_search import spelled, words_of
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic import Reference
from usage_advisor.sql.problems import Problem
from usage_advisor.sql.reads import ANY

# A star, or anything else that can take in columns without spelling them.
_WHOLE_ROWS = re.compile(
    r"(select|distinct|all|struct|top \d+|[,.{/]|(?<!count)\()\s*\*(?!/)|\n\s*\*\s*(,|\n|from|except|exclude)"
    r"|\|>|\$\d|\b(natural|pivot|to_json\w*|row_to_json|array_agg|farm_fingerprint|clone|stream)\b|\btable\s+[\w`\"]+[\w.`\"-]*\s*[,)]"
)
_RELATIONS = ("table", "view", "incremental", "ephemeral", "materialized_view", "dynamic_table")
_WHOLE_SCHEMA = re.compile(r'\ball\s[\w\s]{1,30}\sin\s+(?:schema|database)\s+([\w.$"]+)')
_COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/|\{#.*?#\}", re.DOTALL)


def find_holds(usage: ProjectUsage) -> Iterator[Hold]:
    """The most telling reasons come first, since a cut shows only one."""
    yield from usage.mismatch.holds
    if short := short_history(usage):
        yield from (Hold(model, short) for model in usage.models)
    yield from (Hold(model, reason) for model in usage.models if (reason := standing_hold(model, usage)))
    yield from _without_dbt(usage)
    yield from _spelled_in_unknown_sql(usage)
    yield from _spelled_since_the_last_build(usage)
    yield from build_holds(usage)
    yield from bare_job_holds(usage)
    yield from usage.ages.holds
    for reference in usage.traffic.references:
        if reference.reads.problem:
            yield from unresolved_holds(reference, usage)
        if reference.recorded:
            yield from recorded_holds(reference, usage)
    yield from _on_a_search_path(usage)
    yield from _named_in_files(usage)


def short_history(usage: ProjectUsage) -> str | None:
    days, needed = len(usage.history.days), usage.config.thresholds.min_history_days
    return (
        f"the log has {days} days of data, and a monthly job shows only in {needed}"
        if days < needed
        else None
    )


def standing_hold(model: Model, usage: ProjectUsage) -> str | None:
    """A reason to expect readers that the log does not show."""
    node, project = model.node, usage.project
    table = usage.tables.get(model.table or "")
    exposure = next((project.exposures[id] for id in model.ids if id in project.exposures), None)
    reasons = {
        f"it backs the exposure `{exposure}`": exposure,
        "it has an enforced contract": node.has_contract,
        "its access is public, so other dbt projects may read it": node.is_public,
        "it is customer-facing": model.is_customer_facing,
        "it is a snapshot, whose history cannot be rebuilt": node.kind is NodeKind.SNAPSHOT,
        f"{table and table.hidden_reader} reads it, and leaves no query in the log": table
        and table.hidden_reader,
        f"it is built as a `{node.materialized}`, whose use may not show as a read": node.kind
        is NodeKind.MODEL
        and node.materialized not in _RELATIONS
        and not table,
        f"it comes from the installed package `{node.package}`": not usage.is_own(model) and model.has_sql,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def unresolved_holds(reference: Reference, usage: ProjectUsage) -> Iterator[Hold]:
    problem = reference.reads.problem or Problem.UNRESOLVED
    text = reference.statement.text.lower()
    words = words_of(text)
    reason = f"a query by {reference.who} mentions it and was not understood ({problem.in_words})"
    is_whole = (
        reference.reads.problem in (Problem.TRUNCATED, Problem.SHARED)
        or "select" not in words
        or _WHOLE_ROWS.search(text)
    )
    mentioned = usage.mentioned_in(text, words)
    if container := _WHOLE_SCHEMA.search(text):
        name = container[1].replace('"', "")
        mentioned += [m for table, m in usage.traffic.owners.items() if f".{name}." in f".{table}"]
    for model in mentioned:
        is_all = is_whole or not model.columns
        yield Hold(model, reason, [ANY] if is_all else spelled(model.known_columns, text, words))
    if reference.reads.problem == Problem.BY_VARIABLE and not reference.recorded:
        reason = f"a query by {reference.who} spells it, and takes its table's name from a variable"
        for model in usage.models:
            if model not in mentioned and (columns := spelled(model.known_columns, text, words)):
                yield Hold(model, reason, columns)


def _on_a_search_path(usage: ProjectUsage) -> Iterator[Hold]:
    """The log does not give each query's search path, only the statements that set one."""
    references, owners = usage.traffic.references, usage.traffic.owners
    settings = (w.statement.text.lower() for w in references if not w.reads.tables)
    if not (schemas := words_of(" ".join(text for text in settings if "search_path" in text))):
        return
    findable = {last_name(t): model for t, model in owners.items() if schemas & {*t.split(".")[:-1][-1:]}}
    for reference in references:
        for table in sorted(reference.reads.tables - owners.keys() - usage.tables.keys()):
            if model := findable.get(last_name(table)):
                found = reference.reads.relied_on
                reason = f"a query by {reference.who} may find it through a `search_path`"
                yield Hold(model, reason, sorted(column for owner, column in found if owner == table))


def _spelled_in_unknown_sql(usage: ProjectUsage) -> Iterator[Hold]:
    """A model may name a table outright, where dbt sees no `ref`."""
    for model in usage.models:
        if model.has_sql and not model.lineage:
            text = f"{model.node.raw_sql} {model.node.compiled_sql or ''}".lower()
            for other in usage.mentioned_in(text, set(re.findall(r"\.[`\"]?(\w+)", text))):
                if other is not model and other not in inlined_parents(model):
                    yield Hold(other, f"`{model.name}` may read it, and its SQL is unknown")


def _spelled_since_the_last_build(usage: ProjectUsage) -> Iterator[Hold]:
    """SQL that was taken from the log may be older than the model's source."""
    for model in usage.models:
        if model.reads and not model.node.compiled_sql:
            text = _COMMENT.sub("", model.node.raw_sql)
            words = words_of(text) - {column for _, column in model.reads.columns}
            reason = f"the source of `{model.name}` spells it, though the build in the log does not"
            for parent in inlined_parents(model):
                if columns := [column for column in parent.known_columns if column in words]:
                    yield Hold(parent, reason, columns)


def _without_dbt(usage: ProjectUsage) -> Iterator[Hold]:
    if usage.project.nodes:
        return
    unknown = [m for m in usage.models if m.layer in ("intermediate", "mart") and not m.lineage]
    for model in usage.models:
        if other := next((m for m in unknown if m is not model), None):
            yield Hold(
                model,
                f"`{other.name}` may be built from it: the log lacks its SQL, and there is no dbt project",
            )


def scanned_files(usage: ProjectUsage) -> Iterator[tuple[Path, str]]:
    for listed in usage.config.scan:
        folder = usage.folder / listed.expanduser()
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


def _named_in_files(usage: ProjectUsage) -> Iterator[Hold]:
    for path, text in scanned_files(usage):
        words = words_of(text)
        models = usage.mentioned_in(text, words)
        first_line: dict[str, int] = defaultdict(lambda: 1)
        for number, line in reversed(list(enumerate(text.split("\n"), 1))) if models else ():
            first_line.update(dict.fromkeys(words_of(line), number))
        for model in models:
            name = last_name(model.table or model.name)
            for column in spelled(model.known_columns, text, words):
                yield Hold(model, f"{path.as_posix()}:{first_line[column.split()[0]]} names it", [column])
            yield Hold(model, f"{path.as_posix()}:{first_line[name]} names it", ())
