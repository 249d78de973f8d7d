-- What a piece of any format is reduced to. Values of parameters, in `detail`, go no further.

create macro found(text, pattern) as nullif(regexp_extract(text, pattern, 1), '');

create macro without_comments(text) as regexp_replace(text, '^(?:\s|--[^\n]*|/\*(?s:.*?)\*/)+', '');

create type kind as enum (
    'announced',  -- by log_statement, before it runs
    'timed',  -- by log_min_duration_statement, after it has run
    'duration',  -- without a text: of a statement that was announced
    'failed',
    'parse',
    'bind',
    'fetch',
    'stray end',  -- the warning at a COMMIT or ROLLBACK outside a transaction
    'connected'
);

create table entries (
    file integer,
    format tinyint,  -- the lower, the more it tells
    kind kind,
    written_time timestamp,
    zone varchar,
    seen_offset double,
    pid bigint,
    session_id varchar,
    line_num bigint,
    user_name varchar,
    database_name varchar,
    application_name varchar,
    seconds double,
    is_bound boolean,  -- it came as parse, bind and execute
    text varchar,
    text_hash ubigint,
    prepared varchar  -- for SQL's EXECUTE, the message that prepared it
);

create macro entries_of(source) as table
with split as (
    select *,
        -- The pattern sees only the start, so that long statements cost no more than short ones.
        regexp_extract(
            left(message, 300),
            '^(?:duration: ([\d.]+) ms(?:  |$))?(?:(statement|execute fetch|execute|parse|bind)(?: .*?)??: )?',
            ['ms', 'verb']
        ) as head,
        regexp_extract(
            left(message, 300),
            '^(?:duration: [\d.]+ ms(?:  |$))?(?:(?:statement|execute|parse|bind)(?: .*?)??: )?'
        ) as lead_in
    from query_table(source)
), sorted as (
    select *,
        case
            when error_severity in ('ERROR', 'FATAL', 'PANIC') then if(statement is null, null, 'failed')
            when message = 'there is no transaction in progress' then 'stray end'
            when error_severity <> 'LOG' then null
            when head.verb in ('statement', 'execute') then if(head.ms = '', 'announced', 'timed')
            when head.verb = 'execute fetch' then 'fetch'
            when head.verb <> '' then head.verb
            when head.ms <> '' and message = lead_in then 'duration'
            when starts_with(message, 'connection authorized') then 'connected'
        end::kind as kind,
        case
            when kind = 'failed' then statement
            when kind in ('announced', 'timed', 'parse') then message[length(lead_in) + 1:]
        end as text
    from split
)
select
    kind,
    try_cast(regexp_replace(timestamp, ' [^ ]*$', '') as timestamp) as written_time,
    found(timestamp, ' ([^ ]*)$') as zone,
    pid,
    session_id,
    line_num,
    -- A session's id starts with the time at which it began, in hexadecimal seconds since 1970.
    case when ends_with(session_start, zone) then
        epoch(try_cast(left(session_start, 19) as timestamp))
            - try_cast('0x' || split_part(session_id, '.', 1) as bigint)
    end as seen_offset,
    nullif("user", '[unknown]') as user_name,
    dbname as database_name,
    nullif(application_name, '') as application_name,
    try_cast(head.ms as double) / 1000 as seconds,
    head.verb = 'execute' as is_bound,
    text,
    md5_number_lower(replace(text, chr(13), '')) as text_hash,
    case when starts_with(detail, 'prepare: ') then detail[10:] end as prepared
from sorted
where kind is not null;
