-- Folds `chunk`, a numbered piece of the log, into `folded`, and finds what is new of its shapes and senders.
create or replace temporary table folded as
select
    number,
    start_time,
    start_time::date as day,
    md5_number_lower(concat_ws(
        chr(0), lower(coalesce(database_name, '')), lower(coalesce(schema_name, '')), coalesce(destination, ''),
        -- A job without text has only its type and what it read to tell it from others.
        case when query_text = '' then concat(nullif(job_type, 'query'), access_history::varchar) else text_shape end
    )) as shape,
    md5_number_lower(concat(user_name, chr(0), role_name, chr(0), user_type, chr(0), client_tags)) as sender,
    hash(query_text) as text_hash,
    coalesce(succeeded, true) as succeeded,
    coalesce(is_running, false) as is_running,
    coalesce(is_sampled, false) as is_sampled,
    coalesce(queries, 1) as queries,
    seconds, cost, cost_unit, cost_is_estimate,
    file_number,
    md5_number_lower(nullif(query_id, '')) as id,
    coalesce(regexp_full_match(query_id, '[0-9.,]*'), true) as may_be_numbered,
    -- A short id may have been made up for its file, so the text must agree too. And so must the minute of
    -- a mere number, in whatever zone.
    case when query_id <> '' then md5_number_lower(concat_ws(
        chr(0), query_id, lower(id_scope), lower(user_name),
        case when length(query_id) < 16 then trim(replace(query_text, chr(13), '')) end,
        case when may_be_numbered then minute(start_time) % 15 end
    )) end as by_id,
    case when may_be_numbered then md5_number_lower(concat_ws(chr(0), start_time, user_name, query_text)) end as content
from ({shaped});

create or replace temporary table new_senders as
select sender, user_name, role_name, user_type, client_tags
from (select sender, min(number) as number from folded anti join senders using (sender) group by sender)
join chunk using (number);

insert into access_history
select distinct shape, seen.table, seen.column
from (select number, unnest(access_history) as seen from chunk) join folded using (number)
anti join access_history as known
    on known.shape = folded.shape and known.table_name = seen.table and known.column_name is not distinct from seen.column;

create or replace temporary table new_samples as
with had as (
    select shape, list(text_hash) as hashes from samples where shape in (select shape from folded) group by shape
), new_texts as (
    select shape, text_hash, coalesce(len(any_value(hashes)), 0) as count, min(number) as number, max(succeeded) as ran
    from folded left join had using (shape)
    where hashes is null or (len(hashes) < {samples} and not list_contains(hashes, text_hash))
    group by shape, text_hash
), chosen as (
    -- Those that ran come first: a failed text may differ from them by an unclosed quote.
    select shape, text_hash, number,
        count - 1 + row_number() over (partition by shape order by ran desc, text_hash) as position
    from new_texts
    qualify position < {samples}
)
select shape, position, text_hash, coalesce(job_type, 'query') as job_type,
    database_name, schema_name, destination, query_text
from chosen join chunk using (number);
