"""Every statement that is sent to BigQuery. `{views}` stands for one region's INFORMATION_SCHEMA."""

from collections.abc import Iterable

from connectors.client_tags import LEADING_COMMENTS, for_re2
from connectors.platforms import chores, grouping
from connectors.platforms.bigquery.layout import BYTES_PER_TIB, FREE_POOL, MILLISECONDS_PER_HOUR

# Each view that is read, with the IAM role that opens it.
ROLES = {
    "JOBS": "roles/bigquery.resourceViewer",
    "TABLES": "roles/bigquery.metadataViewer",
    "COLUMNS": "roles/bigquery.metadataViewer",
    "ROUTINES": "roles/bigquery.metadataViewer",
    "TABLE_STORAGE": "roles/bigquery.metadataViewer",
    "SCHEMATA_LINKS": "roles/bigquery.metadataViewer",
}

_REWRITES = (*chores.NAMES, *chores.VALUES)
KEY_PATTERNS = {
    "literals": for_re2(grouping.VALUES),
    "constant_tests": grouping.CONSTANT_TESTS,
    "leading": for_re2(LEADING_COMMENTS),
    "chore": for_re2(f"{chores.HAS_RUN_NAME}|{chores.IS_CHORE}"),
    **chores.parameters(_REWRITES),
}


def _rewritten(text: str, rewrites: Iterable[chores.Rewrite]) -> str:
    for number in map(_REWRITES.index, rewrites):
        text = f"regexp_replace({text}, @pattern_{number}, @replacement_{number})"
    return text


def _name(table: str) -> str:
    """Without its partition, or what is one run's."""
    whole = f"{table}.project_id || '.' || {table}.dataset_id || '.' || {table}.table_id"
    return _rewritten(f"regexp_replace(lower({whole}), '[$@].*', '')", chores.NAMES)


# A dataset named _... holds a script's temporary tables, or results.
_TABLE_NAMES = f"""array(select {_name("t")} as table_name from unnest(referenced_tables) as t
    where not starts_with(t.dataset_id, '_') order by table_name)"""
_DESTINATION = f"""if(coalesce(statement_type, 'SELECT') = 'SELECT'
    and not starts_with(destination_table.dataset_id, '_'), {_name("destination_table")}, null)"""

# An extract or a copy has no text. Where it lists no table either, it has a key of its own, to be looked
# up by. But dbt's `copy_partitions` makes thousands of copies into one model, all from its scratch table.
_TEXT_KEY = f"""to_hex(md5(array_to_string({_TABLE_NAMES}, ',') || case
    when job_type in ('EXTRACT', 'COPY') and coalesce(array_length(referenced_tables), 0) = 0 then
        if(job_type = 'COPY' and strpos(destination_table.table_id, '$') > 0
                and {_name("destination_table")} in unnest(@built),
            coalesce(user_email, '') || {_name("destination_table")}, job_id)
    when regexp_contains(lower(query), @chore)
        then {_rewritten("regexp_replace(lower(query), @leading, '')", _REWRITES)}
    when query_info.query_hashes.normalized_literals is null or regexp_contains(lower(query), @verbatim)
        then coalesce(query, '')
    else query_info.query_hashes.normalized_literals ||
        regexp_replace(lower(coalesce(query, '')), @literals, '') ||
        array_to_string(regexp_extract_all(coalesce(query, ''), @constant_tests), ',')
    end))"""
_IS_RESERVED = f"coalesce(reservation_id, '{FREE_POOL}') <> '{FREE_POOL}'"

# A script is counted through its children, which take its client_tags too. A day more is read on each
# side, for the scripts that ran past midnight.
GROUPS = f"""
with jobs as (
    select job_id, parent_job_id, coalesce(parent_job_id, job_id) as family, creation_time, project_id,
        coalesce(nullif(user_email, ''), principal_subject) as user_name,
        state = 'DONE' and error_result.reason is null as succeeded,
        timestamp_diff(end_time, start_time, millisecond) as elapsed_ms,
        if(job_type in ('LOAD', 'EXTRACT', 'COPY'), lower(job_type), 'query') as job_kind,
        {_IS_RESERVED} as is_reserved,
        if({_IS_RESERVED}, total_slot_ms / {MILLISECONDS_PER_HOUR},
            coalesce(total_bytes_billed, if(job_type = 'QUERY', null, 0)) / {BYTES_PER_TIB}) as job_cost,
        {_DESTINATION} as destination,
        {_TEXT_KEY} as text_key,
        left(to_hex(md5(coalesce(query, ''))), 8) as query_hash,
        array_to_string(regexp_extract_all(
            coalesce(regexp_extract(query, @leading), '') || chr(10) ||
            coalesce(regexp_extract(query, @trailing), '') || chr(10) ||
            coalesce((select string_agg(label.key || '=' || label.value || chr(10), '' order by label.key)
                from unnest(labels) as label), '') || 'job_id=' || job_id,
            @client_tags), chr(10)) as own_tags
    from {{views}}.JOBS
    where creation_time >= timestamp_sub(@since, interval 1 day)
        and creation_time < timestamp_add(@until, interval 1 day)
        and job_type is not null
        and not exists (select 1 from unnest(labels) as label where label.value = @tag)),
families as (
    select jobs.*, parent_job_id is not null or count(*) over (partition by family) = 1 as counts,
        max(if(parent_job_id is null, own_tags, '')) over (partition by family) as script_tags
    from jobs),
marked as (
    select families.*, date(creation_time) as utc_day,
        if(parent_job_id is null, own_tags, trim(script_tags || chr(10) || own_tags, chr(10))) as client_tags
    from families
    where creation_time >= @since and creation_time < @until)
select text_key, min(job_id) as sample_id, min_by(query_hash, job_id) as text_hash,
    min(creation_time) as start_time, project_id as database_name, user_name, client_tags,
    succeeded, destination, job_kind as job_type,
    countif(counts) as queries, sum(if(counts, elapsed_ms, null)) / 1000 as seconds,
    sum(if(counts, job_cost, null)) as cost,
    if(is_reserved, 'slot_hour', 'tib_billed') as cost_unit, is_reserved as cost_is_estimate
from marked
group by text_key, utc_day, project_id, user_name, client_tags, succeeded, destination,
    job_kind, is_reserved, job_cost is null"""

TEXTS = f"""
select job_id as sample_id, query as query_text, job_type, {_TEXT_KEY} as text_key,
    {_TABLE_NAMES} as table_names
from {{views}}.JOBS
where creation_time >= @since and creation_time < @until and job_id in unnest(@ids)"""

TABLES = """
select table_catalog, table_schema, table_name, table_type, creation_time as created,
    if(table_type in ('VIEW', 'MATERIALIZED VIEW'), ddl, null) as ddl
from {views}.TABLES
where not starts_with(table_schema, '_')"""

COLUMNS = """
select table_catalog, table_schema, table_name, column_name, data_type
from {views}.COLUMNS
where is_hidden = 'NO' and not starts_with(table_schema, '_')
order by table_schema, table_name, ordinal_position"""

ROUTINES = "select routine_catalog, routine_schema, routine_name, ddl from {views}.ROUTINES"

SIZES = """
select table_catalog, table_schema, table_name, total_logical_bytes
from {views}.TABLE_STORAGE
where not deleted"""

SHARES = "select distinct schema_name from {views}.SCHEMATA_LINKS"

# Besides its text, the columns that we read of a job take some 1,000 bytes.
VOLUME = """
select count(*) as queries, coalesce(sum(length(query)), 0) + 1000 * count(*) as job_bytes
from {views}.JOBS
where creation_time >= @since
    and not exists (select 1 from unnest(labels) as label where label.value = @tag)"""

# The statements that `advisor doctor` sends.
BY_VIEW = {
    "JOBS": (GROUPS, TEXTS),
    "TABLES": (TABLES,),
    "COLUMNS": (COLUMNS,),
    "ROUTINES": (ROUTINES,),
    "TABLE_STORAGE": (SIZES,),
    "SCHEMATA_LINKS": (SHARES,),
}
