-- Folds `chunk`, a numbered piece of the log, into `folded`.
create or replace temporary table folded as
select
    number,
    start_time,
    start_time::date as day,
    {shape} as shape,
    key_of(concat(user_name, chr(0), role_name, chr(0), user_type, chr(0), client_tags)) as sender,
    hash(query_text) as text_hash,
    coalesce(succeeded, true) as succeeded,
    coalesce(is_running, false) as is_running,
    coalesce(is_sampled, false) as is_sampled,
    coalesce(queries, 1) as queries,
    seconds, cost, cost_unit, cost_is_estimate,
    file_number,
    key_of(nullif(query_id, '')) as id,
    coalesce(regexp_full_match(query_id, '[0-9.,]*'), true) as may_be_numbered,
    -- A short id may have been made up for its file, so the text must agree too. And so must the minute of
    -- a mere number, in whatever zone.
    case when query_id <> '' then key_of(concat_ws(
        chr(0), query_id, lower(id_scope), lower(user_name),
        case when length(query_id) < 16 then trim(replace(query_text, chr(13), '')) end,
        case when may_be_numbered then minute(start_time) % 15 end
    )) end as by_id,
    case when may_be_numbered then key_of(concat_ws(chr(0), start_time, user_name, query_text)) end as content
from ({shaped});
