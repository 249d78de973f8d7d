-- The log's rows, in the files' order.
with in_context as (
    select entry, query_id, start_time, succeeded, seconds,
        -- Without a session id, a process id that comes back after a while may be another session's.
        if(is_identified or logged_at < set_at + interval 1 hour, path, null) as path,
        logged_at::date in (from sampled_days) as is_sampled
    from statements asof left join search_paths
        on statements.session = search_paths.session and statements.moment > search_paths.moment
)
select query_id, start_time, succeeded, in_context.seconds, is_sampled, database_name, user_name,
    case
        when prepared is null then text
        when regexp_matches(without_comments(text), '(?i)^execute\b(''[^'']*''|[^;''])*[;\s]*$') then prepared
        else concat_ws(chr(10), prepared, ';', text)
    end as query_text,
    replace(path, '$user', lower(user_name)) as schema_name,
    {client_tags} as client_tags
from in_context join entries on entries.rowid = entry
where not starts_with(text, {own_comment})
order by entry;
