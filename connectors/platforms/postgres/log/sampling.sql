-- `sampled_days`: those on which the server left statements out of its log.

create table sampled_days as
with marked as (
    select statements.*, logged_at::date as day, lower(left(without_comments(text), 40)) as opening,
        -- log_statement = 'mod' or 'ddl' announces none of these, if it stands alone and writes nothing.
        statements.kind = 'announced'
            and regexp_matches(opening, '^(select|with|table|begin|start|commit|rollback|set|show)\b')
            and not regexp_matches(text, '(?i)\b(into|update|delete)\b|;\s*\S')
            as shows_all,
        regexp_matches(opening, '^(commit|rollback|end)[\s;]*$') as closes,
        closes or regexp_matches(text, '(?i)\b(begin|start\s+transaction|chain)\b') as is_boundary
    from statements join entries on entries.rowid = entry
), boundaries as (
    select session, moment, day, closes from marked where is_boundary
    union all
    select session, moment, logged_at::date, false from timeline where kind = 'stray end'
), pairs as (
    -- A sample tears apart what always comes in pairs: BEGIN and COMMIT, bind and execute.
    select day, lag(closes) over (partition by session order by moment) is not false as is_torn
    from boundaries
    qualify closes and bool_or(not closes) over (partition by day)
    union all
    select day, kind_before is distinct from 'bind' from marked
    where kind = 'timed' and is_bound and day in (select logged_at::date from timeline where kind = 'bind')
), torn_days as (
    select day from pairs group by day having count_if(is_torn) >= greatest(5, count(*) / 10)
), fast_days as (
    -- The least threshold that log_min_duration_statement can have is a millisecond.
    select logged_at::date from timeline where kind in ('timed', 'parse', 'bind') and seconds < 0.001
), days as (
    select day, count(*) as messages,
        -- A statement that is only timed was not announced, so log_statement is 'all' for some roles at most.
        bool_or(shows_all) and not bool_or(kind = 'timed') as announces_all,
        announces_all or day in (from fast_days) as is_proven
    from marked group by day
), streaks as (
    select *, count_if(is_proven) over (order by day) as streak from days
)
select day from torn_days join days using (day) where not announces_all
union
-- A quiet day or two between proven ones may simply have had nothing fast to log.
select day from streaks
where not is_proven
qualify sum(messages) over (partition by streak) >= 20 or count(*) over (partition by streak) > 3
    or not (select bool_or(is_proven) from days);
