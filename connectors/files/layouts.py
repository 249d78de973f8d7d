"""How each warehouse's columns become the log's."""

from connectors.marks import LEADING_COMMENTS, TRAILING_COMMENTS, for_re2
from connectors.warehouse_sizes import estimated_credits_sql

TEXT = ("query_text", "query")
TIME = ("start_time", "creation_time")
USER = ("user_name", "user_email", "principal_subject")
_OWN_COLUMNS = {
    "bigquery": """job_id parent_job_id project_id creation_time statement_type error_result labels
        referenced_tables destination_table total_bytes_billed total_slot_ms reservation_id""".split(),
    "snowflake": """role_name user_type query_tag query_type execution_status total_elapsed_time execution_time
        warehouse_name warehouse_size credits_attributed_compute direct_objects_accessed base_objects_accessed""".split(),
}
COLUMNS = sorted(
    {*TEXT, *TIME, *USER, "query_id", "database_name", "schema_name", "end_time", "state"}.union(
        *_OWN_COLUMNS.values()
    )
)


def dialect_of(columns: frozenset[str]) -> str | None:
    name = "snowflake" if "query_text" in columns else "bigquery"
    return name if columns.intersection(_OWN_COLUMNS[name]) else None


def select(rows: str, mark_pattern: str, text_only: bool) -> str:
    pattern = for_re2(mark_pattern).replace("'", "''")
    return f"""
    select coalesce(as_name(query_id), as_name(job_id)) as query_id,
        as_time(coalesce(creation_time::varchar, start_time::varchar), ['%d.%m.%Y %H:%M:%S']) as start_time,
        coalesce(query_text::varchar, query::varchar, '') as query_text,
        coalesce(as_name(database_name), as_name(project_id)) as database_name, as_name(schema_name) as schema_name,
        coalesce(as_name(user_name), as_name(user_email)) as user_name, as_name(role_name) as role_name, as_name(user_type) as user_type,
        array_to_string(regexp_extract_all(concat_ws(chr(10),
            regexp_extract(coalesce(query_text::varchar, query::varchar, ''), '{for_re2(LEADING_COMMENTS)}'),
            regexp_extract(coalesce(query_text::varchar, query::varchar, ''), '{for_re2(TRAILING_COMMENTS)}'),
            query_tag), '{pattern}'), chr(10)) as marks,
        coalesce(lower(as_name(execution_status)) = 'success', true) as succeeded, 1 as queries,
        as_whole(total_elapsed_time) / 1000 as seconds, as_decimal(credits_attributed_compute) as credits,
        {estimated_credits_sql("as_name(warehouse_size)", "as_whole(execution_time)")} as estimated_credits,
        as_whole(total_bytes_billed) as bytes_billed, null::double as slot_ms, null::varchar as destination,
        null::struct("table" varchar, "column" varchar)[] as witnessed, null::varchar as fault
    from {rows}"""
