"""Every statement that is sent to BigQuery. `{views}` stands for one region's INFORMATION_SCHEMA."""

from connectors.platforms.bigquery.layout import BYTES_PER_TIB, MILLISECONDS_PER_HOUR

# Each view that is read, with the IAM role that opens it.
ROLES = {
    "JOBS": "roles/bigquery.resourceViewer",
    "TABLES": "roles/bigquery.metadataViewer",
    "COLUMNS": "roles/bigquery.metadataViewer",
    "ROUTINES": "roles/bigquery.metadataViewer",
    "TABLE_STORAGE": "roles/bigquery.metadataViewer",
    "SCHEMATA_LINKS": "roles/bigquery.metadataViewer",
}

# An extract or a copy has no text. Where it lists no table either, it has a key of its own.
_TEXT_KEY = """to_hex(md5(to_json_string(referenced_tables) || case
    when job_type in ('EXTRACT', 'COPY') and coalesce(array_length(referenced_tables), 0) = 0 then job_id
    when query_info.query_hashes.normalized_literals is null or regexp_contains(lower(query), @verbatim)
        then coalesce(query, '')
    else query_info.query_hashes.normalized_literals ||
        regexp_replace(lower(coalesce(query, '')), @literals, '') ||
        array_to_string(regexp_extract_all(coalesce(query, ''), @constant_tests), ',')
    end))"""

# A script is counted through its children, which take its client_tags too. A day more is read on each
# side, for the scripts that ran past midnight.
GROUPS = f"""
with jobs as (
    select job_id, parent_job_id, coalesce(parent_job_id, job_id) as family, creation_time, project_id,
        coalesce(nullif(user_email, ''), principal_subject) as user_name,
        state = 'DONE' and error_result.reason is null as succeeded,
        timestamp_diff(end_time, start_time, millisecond) as elapsed_ms,
        if(job_type in ('LOAD', 'EXTRACT', 'COPY'), lower(job_type), 'query') as job_kind,
        reservation_id is not null as is_reserved,
        if(reservation_id is null,
            total_bytes_billed / {BYTES_PER_TIB}, total_slot_ms / {MILLISECONDS_PER_HOUR}) as job_cost,
        if(coalesce(statement_type, 'SELECT') = 'SELECT'
                and not starts_with(destination_table.dataset_id, '_'),
            lower(destination_table.project_id || '.' || destination_table.dataset_id || '.' ||
                regexp_replace(destination_table.table_id, '[$].*', '')), null) as destination,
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
    job_kind, is_reserved"""

TEXTS = f"""
select job_id as sample_id, query as query_text, job_type, {_TEXT_KEY} as text_key,
    array(select t.project_id || '.' || t.dataset_id || '.' || t.table_id from unnest(referenced_tables) as t)
        as table_names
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

PROBE = "select 1 as found from {views}.%s limit 1"
JOBS_PROBE = """
select 1 as found from {views}.JOBS
where creation_time >= timestamp_sub(current_timestamp(), interval 7 day) limit 1"""
