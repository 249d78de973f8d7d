"""Exports of `system.query.history` and `system.access.table_lineage`."""

from connectors.platforms.layout import Layout

_STATUS = "upper(as_text(execution_status))"
_SOURCE = "as_json(query_source, 'query_source')"


def _user(column: str) -> dict[str, str]:
    """A service principal is logged by its application id."""
    name = f"as_text({column})"
    return {
        "user_name": name,
        "user_type": f"if(regexp_full_match({name}, '[0-9a-f]{{8}}-[0-9a-f-]{{27}}'), 'SERVICE', null)",
    }


HISTORY_LAYOUT = Layout(
    recognises=lambda columns: "statement_text" in columns,
    own_columns=(
        *("statement_id", "statement_text", "executed_by", "execution_status", "total_duration_ms"),
        *("client_application", "query_source", "query_tags"),
    ),
    text_columns=("statement_text",),
    user_columns=("executed_by",),
    own_values={
        **_user("executed_by"),
        "query_id": "as_text(statement_id)",
        "query_text": "coalesce(nullif(statement_text::varchar, 'NULL'), '')",
        "succeeded": f"coalesce({_STATUS} = 'FINISHED', true)",
        "is_running": f"{_STATUS} not in ('FINISHED', 'FAILED', 'CANCELED')",
        "seconds": "as_whole(total_duration_ms, 'total_duration_ms') / 1000",
    },
    tags=(
        "as_text(query_tags)",
        "'application_name=' || as_text(client_application)",
        f"""'databricks_dashboard='
            || coalesce({_SOURCE} ->> 'dashboard_id', {_SOURCE} ->> 'legacy_dashboard_id')""",
        f"'databricks_job=' || coalesce({_SOURCE} ->> '$.job_info.job_id', {_SOURCE} ->> 'alert_id')",
    ),
)

# Lineage may miss a column, so a read takes them all. A statement that has an id is in the query history,
# and a table that was reached through a view is accounted for by the view.
LINEAGE_LAYOUT = Layout(
    recognises=lambda columns: "source_table_full_name" in columns,
    own_columns=(
        *("source_table_full_name", "target_table_full_name", "created_by"),
        *("statement_id", "direct_access"),
    ),
    text_columns=("source_table_full_name",),
    user_columns=("created_by",),
    time_columns=("event_time",),
    rows="""(from {rows} where as_text(source_table_full_name) is not null and as_text(statement_id) is null
        and lower(as_text(direct_access)) is distinct from 'false')""",
    own_values={
        **_user("created_by"),
        "job_type": "'read'",
        "query_text": """'select * from `'
            || replace(replace(as_text(source_table_full_name), '`', ''), '.', '`.`')
            || '` -- read without a query'""",
        "destination": "lower(replace(as_text(target_table_full_name), '`', ''))",
    },
    tags=(),
)
