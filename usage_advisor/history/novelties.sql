-- Finds what is new of the shapes and senders in `folded`.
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
