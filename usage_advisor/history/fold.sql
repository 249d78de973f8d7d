-- Folds `chunk`, a numbered piece of the log, into `staged`, and keeps what is new of its shapes and senders.
create or replace temporary table folded as
select
    start_time::date as day,
    md5_number_lower(coalesce(nullif(query_id, ''), concat_ws(chr(0), start_time, user_name, query_text))) as query,
    md5_number_lower(concat_ws(
        chr(0), lower(coalesce(database_name, '')), lower(coalesce(schema_name, '')), coalesce(destination, ''),
        -- A job without text has only its witness to tell it from others.
        case when query_text = '' then access_history::varchar else text_shape end
    )) as shape,
    md5_number_lower(concat(user_name, chr(0), role_name, chr(0), user_type, chr(0), client_tags)) as sender,
    hash(query_text) as text_hash,
    number, coalesce(succeeded, true) as succeeded, coalesce(queries, 1) as queries,
    seconds, credits, estimated_credits, bytes_billed, slot_ms
from ({shaped});

insert into staged by name select * exclude (number, text_hash) from folded;

insert into senders
select sender, user_name, role_name, user_type, client_tags
from (select sender, min(number) as number from folded anti join senders using (sender) group by sender)
join chunk using (number);

insert into access_history
select distinct shape, seen.table, seen.column
from (select number, unnest(access_history) as seen from chunk) join folded using (number)
anti join access_history as known
    on known.shape = folded.shape and known.table_name = seen.table and known.column_name is not distinct from seen.column;

insert into samples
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
select shape, position, text_hash, database_name, schema_name, destination, query_text
from chosen join chunk using (number);
