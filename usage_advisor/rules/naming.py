"""Names for new models and columns, after the project's own habits."""

import re
from collections import Counter
from collections.abc import Container

from connectors.names import TableName, last_name
from connectors.project import NodeKind
from usage_advisor.analysis.conventions import CONVENTIONS, PREFIXES
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules.context import Context
from usage_advisor.sql.names import stored, written

_EVENTS = re.compile(
    r"(event|transaction|order|payment|invoice|charge|refund|session|visit|click|view|log|histor(y|ie)|activit(y|ie)|"
    r"usage|message|comment|call|ticket|line|line_item|transfer|payout|shipment|sale|purchase|review|opportunit(y|ie)|"
    r"daily|monthly|entr(y|ie)|impression|booking|response|request)s?$"
)
_MEASURES = re.compile(r"(^|_)(amount|quantity|qty|duration|total)(_|$)")


def stem(model: Model) -> str:
    """`salesforce_contacts`, of `stg_salesforce__contacts`."""
    name = last_name(model.name.lower())
    prefix = next((prefix for prefix in PREFIXES if name.startswith(prefix)), "")
    return re.sub(r"[\W_]+", "_", name.removeprefix(prefix)).strip("_")


def is_fact(model: Model, usage: ProjectUsage) -> bool:
    """Things that happen, rather than things that others look up."""
    if model.labels & {"fct_", "fact_", "dim_"}:
        return "dim_" not in model.labels
    if _EVENTS.search(stem(model)) or len(usage.grain.key(model)) > 1:
        return True
    references = [
        column for column in model.columns if column.endswith("_id") and column not in usage.grain.key(model)
    ]
    return (
        bool(references)
        and "name" not in " ".join(model.columns)
        and any(map(_MEASURES.search, model.columns))
    )


def mart_name(model: Model, context: Context) -> str:
    usage = context.usage
    marts = [m for m in usage.models if m.layer == "mart" and m.node.kind in (NodeKind.MODEL, NodeKind.TABLE)]
    habits = Counter(label for mart in marts for label in mart.labels)
    fact = "fact_" if habits["fact_"] > habits["fct_"] else "fct_"
    prefix = CONVENTIONS[usage.config.convention].mart_prefix or (fact if is_fact(model, usage) else "dim_")
    name = prefix + stem(model)
    if marts and not any(habits[p] for p in (prefix, "dim_", fact)):
        if sum("__" in mart.name for mart in marts) > len(marts) / 2 and "__" in model.name:
            name = re.sub(rf"^({'|'.join(PREFIXES)})", "", model.name)  # `zendesk__ticket`
        elif habits["mart_"] > len(marts) / 2:
            name = f"mart_{stem(model)}"
    return unused_model_name(name, context)


def unused_model_name(name: str, context: Context) -> str:
    return unused(name, context.shared(taken_names))


def taken_names(context: Context) -> set[str]:
    usage = context.usage
    return {name.lower() for name in usage.by_name} | set(map(last_name, usage.owners))


def unused(name: str, taken: Container[str]) -> str:
    number, candidate = 1, name
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def column_sql(model: Model, column: str, usage: ProjectUsage) -> str:
    table, dialect = usage.tables.get(model.table or ""), usage.dialect
    known = table.columns.get(column) if table else None
    return written(known.spelling if known else stored(column, dialect), dialect)


def table_sql(table: str, usage: ProjectUsage) -> str:
    model, known, dialect = (
        usage.owners.get(table),
        usage.tables.get(table),
        usage.dialect,
    )
    if model and model.node.table == table and model.node.quoted_table:
        return model.node.quoted_table
    parts = (
        known.spelling
        if known and known.spelling
        else [stored(p, dialect) for p in TableName.of(table).parts]
    )
    return ".".join(written(part, dialect) for part in parts)
