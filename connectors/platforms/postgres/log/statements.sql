-- From `entries` to `statements`: one row for each message that ran, failed or was only prepared.
-- Texts stay behind in `entries`, so that all sorting is of narrow rows.

create table timeline as
with placed as (
    select entries.rowid as entry, file, format, kind, pid, session_id, line_num, user_name, database_name,
        seconds, is_bound, text_hash, written_time - to_seconds(zones.seconds_ahead) as logged_at
    from entries join zones using (zone)
), better_told as (
    -- What a format that tells more has too. The server reads its clock apart for each format.
    select distinct format, hash(pid, kind, text_hash) as content,
        date_trunc('second', logged_at) + to_seconds(unnest([-1, 0, 1])) as second
    from placed where format < (select max(format) from placed)
), in_one_format as (
    from placed anti join better_told
        on content = hash(pid, kind, text_hash) and second = date_trunc('second', logged_at)
            and better_told.format < placed.format
), once as (
    -- Files may overlap. Within one file, equal entries are different runs.
    select * from (
        select *, hash(logged_at, pid, line_num, kind, text_hash) as likeness,
            row_number() over (partition by file, likeness) as repeat
        from in_one_format
    )
    qualify entry = min(entry) over (partition by likeness, repeat)
)
select entry, file, kind, pid, user_name, seconds, is_bound, text_hash, logged_at,
    session_id is not null as is_identified,
    hash(pid, session_id, user_name, database_name) as session,
    row_number() over (order by logged_at, line_num, entry) as moment
from once;

create table statements as
with neighbours as (
    select *,
        lag(kind) over in_session as kind_before,
        lag(text_hash) over in_session as hash_before,
        lead(kind) over in_session as kind_after,
        lead(text_hash) over in_session as hash_after,
        lead(seconds) over in_session as seconds_after
    from timeline
    where kind <> 'stray end' and user_name is not null  -- a parallel worker repeats its leader's error
    window in_session as (partition by session order by moment)
), runs as (
    select session, text_hash from timeline where kind in ('announced', 'timed', 'failed')
    union
    -- ADBC prepares a query, and then runs it inside a COPY.
    select session, md5_number_lower(found(text, '(?s)^COPY \((.*)\) TO STDOUT'))
    from timeline join entries on entries.rowid = entry
    where starts_with(text, 'COPY (')
), messages as (
    from neighbours
    where kind in ('announced', 'timed')
        or (kind = 'failed' and (kind_before, hash_before) is distinct from ('announced'::kind, text_hash))
    union all
    from neighbours anti join runs using (session, text_hash) where kind = 'parse'
)
select entry, kind, session, is_identified, moment, user_name, logged_at, is_bound, kind_before,
    kind <> 'failed' and (kind, kind_after, hash_after) is distinct from
        ('announced'::kind, 'failed'::kind, text_hash) as succeeded,
    if(kind = 'announced' and kind_after = 'duration', seconds_after, seconds) as seconds,
    logged_at - to_microseconds(coalesce(messages.seconds * 1e6, 0)::bigint) as start_time,
    -- Made only of what every format has, so that a statement has one id in all of them.
    concat_ws('/',
        strftime(second, '%Y-%m-%dT%H:%M:%SZ'), pid, left(lower(hex(text_hash)), 8),
        row_number() over (partition by second, pid, text_hash order by moment)
    ) as query_id
from (select *, date_trunc('second', logged_at) as second from messages) as messages;
