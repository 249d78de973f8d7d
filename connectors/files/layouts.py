"""How the columns of Snowflake's, BigQuery's and the plain layout become the log's."""

from connectors.client_tags import LEADING_COMMENTS, TRAILING_COMMENTS, for_re2
from connectors.files.export import Export, literal
from connectors.platforms.snowflake.sizes import estimated_credits_sql

# The alternatives for each column that a log must have.
TEXT = ("query_text", "query")
TIME = ("start_time", "creation_time")
USER = ("user_name", "user_email", "principal_subject")

_SNOWFLAKE = (
    *("role_name", "user_type", "query_tag", "query_type", "execution_status", "total_elapsed_time"),
    *("execution_time", "warehouse_name", "warehouse_size", "credits_attributed_compute"),
    *("direct_objects_accessed", "base_objects_accessed", "query_parameterized_hash"),
)
_BIGQUERY_ALONE = ("parent_job_id", "referenced_tables", "total_bytes_billed", "total_slot_ms")
_BIGQUERY = (
    *_BIGQUERY_ALONE,
    *("creation_time", "end_time", "job_id", "project_id", "statement_type", "state", "labels"),
    *("error_result", "error_result_reason", "destination_table", "reservation_id"),
)
_SHARED = ("query_id", "database_name", "schema_name")
COLUMNS = tuple(dict.fromkeys(TEXT + TIME + USER + _SNOWFLAKE + _BIGQUERY + _SHARED))

_TEXT = "coalesce(query_text::varchar, query::varchar, '')"


def dialect_of(export: Export) -> str | None:
    """The warehouse whose own columns the file has."""
    has = export.columns.intersection
    if has(_BIGQUERY_ALONE) or (
        has(["query"]) and has([*_BIGQUERY, "user_email"]) and not has(["query_text"])
    ):
        return "bigquery"
    return "snowflake" if has(_SNOWFLAKE) else None


def without_namesakes(export: Export) -> Export:
    """Ignore the columns of another layout that only happen to be called `labels`, `state` and so on."""
    if dialect_of(export) == "bigquery":
        return export
    nulls = ", ".join(f"null::varchar as {name}" for name in _BIGQUERY)
    rows = f"(select * replace ({nulls}) from {export.rows})"
    return Export(export.path, export.columns.difference(_BIGQUERY), rows)


def client_tags_sql(pattern: str) -> str:
    """A row's client_tags, as connectors.client_tags defines them, or null if it has none."""
    return f"""list_aggr(regexp_extract_all(concat_ws(chr(10),
        regexp_extract({_TEXT}, {literal(for_re2(LEADING_COMMENTS))}),
        regexp_extract({_TEXT}, {literal(for_re2(TRAILING_COMMENTS))}),
        as_text(query_tag), label_lines(as_json(labels, 'labels')), 'job_id=' || as_text(job_id)
    ), {literal(for_re2(pattern))}), 'string_agg', chr(10))"""


def log_sql(rows: str, tag_pattern: str, time: str, time_formats: list[str]) -> str:
    """From the rows of `scripts.with_kin`: `LOG_SCHEMA`'s columns, and an unreadable time as written."""
    credits = "as_decimal(credits_attributed_compute, 'credits_attributed_compute')"
    estimate = estimated_credits_sql("as_text(warehouse_size)", "as_whole(execution_time, 'execution_time')")
    return f"""
    select
        coalesce(as_text(query_id), as_text(job_id)) as query_id,
        case when is_timely then began end as start_time,
        case when is_timely is not true then {time}::varchar end as written_time,
        if({_TEXT} = 'NULL', '', {_TEXT}) as query_text,
        coalesce(as_text(database_name), as_text(project_id)) as database_name,
        as_text(schema_name) as schema_name,
        coalesce({", ".join(f"as_text({name})" for name in USER)}) as user_name,
        as_text(role_name) as role_name,
        as_text(user_type) as user_type,
        concat_ws(chr(10), parent_tags, {client_tags_sql(tag_pattern)}) as client_tags,
        coalesce(lower(as_text(execution_status)) = 'success', lower(as_text(state)) = 'done', true)
            and as_text(error_result_reason) is null
            and not holds_a_value(error_result) as succeeded,
        if(has_children, 0, 1) as queries,
        case when not has_children then coalesce(
            as_whole(total_elapsed_time, 'total_elapsed_time'),
            as_whole(execution_time, 'execution_time'),
            epoch_ms(as_time(end_time, {time_formats})) - epoch_ms(as_time(start_time, {time_formats}))
        ) / 1000 end as seconds,
        {credits} as credits,
        case when {credits} is null then {estimate} end as estimated_credits,
        case when not has_children and as_text(reservation_id) is null
            then as_whole(total_bytes_billed, 'total_bytes_billed') end as bytes_billed,
        case when not has_children and as_text(reservation_id) is not null
            then as_whole(total_slot_ms, 'total_slot_ms') end as slot_ms,
        -- Other statements name their target, and a dataset named _... holds temporary results.
        case when coalesce(upper(as_text(statement_type)), 'SELECT') = 'SELECT'
            and not starts_with(written ->> 'dataset_id', '_')
            then bigquery_table(written) end as destination,
        case when len(seen) > 0 then list_sort(list_distinct(seen)) end as access_history
    from (
        select *,
            as_time({time}, {time_formats}) as began,
            year(began) between 2000 and 2099 as is_timely,
            as_json(destination_table, 'destination_table') as written,
            list_concat(
                snowflake_reads(as_json(direct_objects_accessed, 'direct_objects_accessed')),
                snowflake_reads(as_json(base_objects_accessed, 'base_objects_accessed')),
                bigquery_reads(as_json(referenced_tables, 'referenced_tables'))
            ) as seen
        from {rows}
    )"""
