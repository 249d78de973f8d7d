-- Folds `chunk`, a piece of the log, into `staged`, and keeps what is new of its shapes and senders.
create or replace temporary table folded as
select
    start_time::date as day,
    md5_number_lower(coalesce(nullif(query_id, ''), concat_ws(chr(0), start_time, user_name, query_text))) as query,
    md5_number_lower(concat_ws(
        chr(0), lower(coalesce(database_name, '')), lower(coalesce(schema_name, '')), coalesce(destination, ''),
        -- A job without text has only its witness to tell it from others.
        case when query_text = '' then witnessed::varchar else {shape} end
    )) as shape,
    md5_number_lower(concat(user_name, chr(0), role_name, chr(0), user_type, chr(0), marks)) as sender,
    * exclude (start_time, query_id)
from chunk;

insert into staged by name
select day, query, shape, sender, coalesce(succeeded, true) as succeeded, coalesce(queries, 1) as queries,
    seconds, credits, estimated_credits, bytes_billed, slot_ms
from folded;

insert into senders
select distinct on (sender) sender, user_name, role_name, user_type, marks
from folded anti join senders using (sender);

insert into witnessed
select distinct shape, seen.table, seen.column from (select shape, unnest(witnessed) as seen from folded)
except select * from witnessed where shape in (select shape from folded where witnessed is not null);

insert into samples
with had as (
    select shape, count(*) as count from samples where shape in (select shape from folded) group by shape
), chosen as (
    select shape, coalesce(any_value(had.count), 0) as count,
        -- Those that ran come first: a failed text may differ from them by an unclosed quote.
        arg_min(folded.rowid, (query >> 1) + case when succeeded then 0 else 9223372036854775808 end, {samples}) as ids
    from folded left join had using (shape)
    where coalesce(had.count, 0) < {samples}
    group by shape
), numbered as (
    select unnest(ids) as id, count + unnest(range(len(ids))) as position from chosen
)
select shape, position, database_name, schema_name, destination, query_text
from folded join numbered on folded.rowid = numbered.id
where position < {samples};

drop table folded;
