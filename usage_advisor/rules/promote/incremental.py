"""What a new column takes in an incremental model, whose table dbt does not make anew."""

from collections.abc import Mapping

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.naming import table_sql

_ADDS_COLUMNS = ("append_new_columns", "sync_all_columns")


def explain_new_columns(
    finding: Finding, model: Model, types: Mapping[str, str], usage: ProjectUsage
) -> None:
    """`types` is by each column's name in SQL, and empty where it is unknown."""
    if model.node.materialized != "incremental" or not model.table:
        return
    note = f"`{model.name}` is incremental: its stored rows lack the new columns until you backfill them."
    if model.node.config.get("on_schema_change") not in _ADDS_COLUMNS:
        note += " dbt will not add them to its table, so before the next build "
        if any(
            data_type.lower() in ("", *usage.platform.ddl.incomplete_types) for data_type in types.values()
        ):
            note += "add them by hand, or set `on_schema_change='append_new_columns'`."
        else:
            note += "run the ALTER TABLE."
            table = table_sql(model.table, usage)
            finding.statement = "\n".join(
                f"ALTER TABLE {table} ADD COLUMN {column} {data_type};" for column, data_type in types.items()
            )
    finding.notes.append(note)
