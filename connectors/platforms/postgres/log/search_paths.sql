-- `search_paths`: a session's search_path after each message that may have changed it. Null is unknown.

create macro schemas(setting) as
    nullif(regexp_replace(regexp_replace(trim(setting), '\s*,\s*', ',', 'g'), '["'']', '', 'g'), '');

-- The commands of a message, in lower case. A semicolon in quotes or a comment ends none.
create macro commands(text) as list_transform(
    regexp_extract_all(
        lower(text), '(?s)(?:''[^'']*''|"[^"]*"|--[^\n]*|/\*.*?\*/|\$(?:[a-z_]\w*)?\$.*?\$(?:[a-z_]\w*)?\$|[^;])+'
    ),
    lambda command: regexp_replace(without_comments(command), '(?:\s|--[^\n]*|/\*(?s:.*?)\*/)+$', '')
);

create macro effect_of(command) as case
    when regexp_matches(command, '^(begin|start\s+transaction)\b') then 'begin'
    when regexp_matches(command, '^rollback\s+((work|transaction)\s+)?to\b') then 'back to savepoint'
    when regexp_matches(command, '^(rollback|abort)\b') then 'rollback'
    when regexp_matches(command, '^(commit|end)\b') then 'commit'
    when regexp_matches(command, '^set\s+local\s+("?search_path|schema)\b') then 'set local'
    when regexp_matches(command, '^set\s+(session\s+)?("?search_path|schema)\b') then 'set'
    when regexp_matches(command, '^(reset\s+("?search_path|all)|discard\s+all)\b') then 'set'
    when regexp_matches(command, '^set\s+((session|local)\s+)?(role|session\s+authorization)\b') then 'role'
    when regexp_matches(command, '^(create|alter|prepare|comment)\b') then null
    when regexp_matches(command, 'set_config\s*\(\s*(''search_path''|\$\d)') then
        if(regexp_matches(command, '^select\s+[\w.]+\s*\([^()]*,\s*true\s*\)$'), 'set local', 'set')
    when regexp_matches(command, '(?s)^do\b.*search_path') then 'set'
end;

-- Null where the text does not tell: the role's default, a parameter, or anything computed.
create macro value_of(command) as schemas(coalesce(
    nullif(found(command, '^set\s+(?:\w+\s+)?(?:"?search_path"?\s*(?:=|to\b)|schema\b)\s*([^/]+)$'), 'default'),
    found(command, '^select\s+(?:pg_catalog\.)?set_config\s*\(\s*''search_path''\s*,\s*''([^'']*)''\s*,\s*(?:true|false)\s*\)$')
));

create table effects as
with texts as (
    select session, moment, logged_at, succeeded, text_hash, text
    from (from statements where kind <> 'parse') as statements join entries on entries.rowid = entry
    where session in (
        select session from statements join entries on entries.rowid = entry
        where regexp_matches(text, '(?i)search_path|set\s+(\w+\s+)?schema\b')
    )
), of_texts as (
    select text_hash, step, effect_of(command) as effect, value_of(command) as path,
        effect in ('commit', 'rollback') and regexp_matches(command, 'and\s+chain$') as chains
    from (
        select text_hash, unnest(commands) as command, generate_subscripts(commands, 1) as step
        from (
            select text_hash, commands(any_value(text)) as commands from texts
            where regexp_matches(
                text, '(?i)\b(begin|start|rollback|abort|commit|set|reset|discard|set_config)\b|(^|;|\*/)\s*end\b'
            )
            group by text_hash
        )
    )
    where effect is not null
), of_messages as (
    select session, moment, logged_at, step, effect, path, succeeded, chains
    from texts join of_texts using (text_hash)
)
-- Nothing tells at which command a message failed, so what it set before a COMMIT of its own is unknown.
select session, moment, logged_at, step, effect, if(succeeded, path, null) as path from of_messages
union all
select session, moment, logged_at, step + 0.5, 'begin', null from of_messages where chains
union all
select session, moment, logged_at, 1e9::bigint, if(succeeded, 'end of message', 'failure'), null from texts
where not succeeded or moment in (select moment from of_messages where effect in ('set', 'set local'))
union all  -- without a session id, only this tells that a process id is in use again
select session, moment, logged_at, unnest([1, 2, 3]), unnest(['rollback', 'set', 'commit']), null from timeline
where kind = 'connected' and session in (select session from texts);

create table search_paths as
with blocks as (
    select *,
        last_value(if(effect in ('begin', 'commit', 'rollback'), effect = 'begin', null) ignore nulls)
            over so_far is true as in_block,
        effect in ('commit', 'rollback') or (effect in ('end of message', 'failure') and not in_block) as is_end
    from effects
    window so_far as (partition by session order by moment, step)
), transactions as (
    select *, count_if(is_end) over so_far - is_end::int as transaction
    from blocks
    window so_far as (partition by session order by moment, step)
), outcomes as (
    select *,
        -- COMMIT undoes a transaction that failed, unless it went back to a savepoint.
        not bool_or(effect = 'rollback') over whole
            and (not bool_or(effect = 'failure') over whole or bool_or(effect = 'back to savepoint') over whole)
            as is_kept,
        effect = 'back to savepoint' and bool_or(effect in ('set', 'set local')) over so_far as may_undo
    from transactions
    window whole as (partition by session, transaction), so_far as (whole order by moment, step)
), settings as (
    select *,
        last_value(if(is_kept and (effect = 'set' or may_undo), [path], null) ignore nulls)
            over in_session as of_session,
        last_value(if(effect in ('set', 'set local') or may_undo, [path], null) ignore nulls)
            over (partition by session, transaction order by moment, step) as of_transaction,
        bool_or(effect = 'role') over in_session as changed_role
    from outcomes
    window in_session as (partition by session order by moment, step)
), current as (
    select *, if(is_end, of_session, coalesce(of_transaction, of_session))[1] as setting from settings
)
select session, moment,
    arg_max_null(if(changed_role and contains(setting, '$user'), null, setting), step) as path,
    any_value(last_set) as set_at
from (
    select *, max(logged_at) filter (effect in ('set', 'set local')) over (partition by session order by moment) as last_set
    from current
)
group by session, moment;
