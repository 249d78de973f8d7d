"""An export of INFORMATION_SCHEMA.JOBS."""

from connectors.platforms.layout import Layout, Scripts

BYTES_PER_TIB = 1 << 40
MILLISECONDS_PER_HOUR = 3_600_000
FREE_POOL = "default-pipeline"  # the `reservation_id` of loads and extracts that cost nothing

_ITS_ALONE = ("parent_job_id", "referenced_tables", "total_bytes_billed", "total_slot_ms")
_COMMON_NAMES = (
    *("creation_time", "end_time", "job_id", "job_type", "project_id", "statement_type", "state", "labels"),
    *("error_result", "error_result_reason", "destination_table", "reservation_id", "user_email"),
)

_MACROS = r"""
create macro label_lines(labels) as list_aggr(case
    when json_type(labels) = 'OBJECT'
        then [e.key || '=' || e.value for e in map_entries(from_json(labels, '"map(varchar, varchar)"'))]
    else [
        e.key || '=' || coalesce(e.value, '')
        for e in from_json(labels, '[{"key": "varchar", "value": "varchar"}]')
    ] end, 'string_agg', chr(10));

-- `orders$20260131` is a partition of `orders`, and `orders@1769817600000` an earlier state.
create macro bigquery_table(t) as lower(
    (t ->> 'project_id') || '.' || (t ->> 'dataset_id') || '.'
    || regexp_replace(t ->> 'table_id', '[$@].*', ''));

create macro bigquery_reads(tables) as
    [{'table': bigquery_table(t), 'column': null::varchar}
        for t in from_json(tables, '["json"]') if bigquery_table(t) is not null];

-- Other statements name their target, and a dataset named _... holds temporary results.
create macro bigquery_destination(statement_type, t) as case
    when coalesce(upper(statement_type), 'SELECT') = 'SELECT' and not starts_with(t ->> 'dataset_id', '_')
    then bigquery_table(t) end;

-- Where the export does not say, a job without SQL is taken to read: a load passes for a copy.
create macro bigquery_job_type(given, sign_of_sql, written_dataset) as case
    when given in ('load', 'extract', 'copy') then given
    when given is not null or sign_of_sql is not null or starts_with(written_dataset, '_') then null
    when written_dataset is null then 'extract'
    else 'copy' end;

-- Some tools write a null struct as an object whose fields are all null.
create macro holds_a_value(x) as coalesce(regexp_matches(as_text(x), '^[^{]|:\s*["''][^"'']'), false);
"""

_PROJECT = "coalesce(as_text(database_name), as_text(project_id))"
_IS_RESERVED = f"coalesce(as_text(reservation_id), '{FREE_POOL}') <> '{FREE_POOL}'"
_BILLED = """coalesce(as_whole(total_bytes_billed, 'total_bytes_billed'),
    if(lower(as_text(job_type)) in ('load', 'extract', 'copy'), 0, null))"""


def _recognises(columns: frozenset[str]) -> bool:
    if not columns.isdisjoint(_ITS_ALONE):
        return True
    return "query" in columns and "query_text" not in columns and not columns.isdisjoint(_COMMON_NAMES)


LAYOUT = Layout(
    recognises=_recognises,
    own_columns=_ITS_ALONE + _COMMON_NAMES,
    time_columns=("creation_time", "start_time"),
    own_values={
        "query_id": "coalesce(as_text(query_id), as_text(job_id))",
        "id_scope": _PROJECT,
        "database_name": _PROJECT,
        "job_type": """bigquery_job_type(
            lower(as_text(job_type)), coalesce(as_text(query), as_text(query_text), as_text(statement_type)),
            as_json(destination_table, 'destination_table') ->> 'dataset_id')""",
        "succeeded": """coalesce(lower(as_text(state)) = 'done', true)
            and as_text(error_result_reason) is null and not holds_a_value(error_result)""",
        "is_running": "lower(as_text(state)) <> 'done'",
        "seconds": "(epoch_ms(as_moment(end_time)) - epoch_ms(as_moment(start_time))) / 1000",
        "cost": f"""case when {_IS_RESERVED}
            then as_whole(total_slot_ms, 'total_slot_ms') / {MILLISECONDS_PER_HOUR}
            else {_BILLED} / {BYTES_PER_TIB} end""",
        "cost_unit": f"if({_IS_RESERVED}, 'slot_hour', 'tib_billed')",
        "cost_is_estimate": _IS_RESERVED,  # a reservation is paid for whether it is used or not
        "destination": """bigquery_destination(
            as_text(statement_type), as_json(destination_table, 'destination_table'))""",
        "access_history": "bigquery_reads(as_json(referenced_tables, 'referenced_tables'))",
    },
    tags=("label_lines(as_json(labels, 'labels'))", "'job_id=' || as_text(job_id)"),
    macros=_MACROS,
    scripts=Scripts(
        id=f"coalesce({_PROJECT}, '') || ':' || as_text(job_id)",
        parent_id=f"coalesce({_PROJECT}, '') || ':' || as_text(parent_job_id)",
        is_script="upper(as_text(statement_type)) = 'SCRIPT'",
    ),
)
