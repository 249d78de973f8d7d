-- One row for each `Runs`. A lane is all consumers together, or one monitor, or one dbt node.
with asks as materialized (
    select shape, lane, succeeded, actor, day, day between '{start}' and '{end}' as in_window,
        sum(queries)::bigint as queries,
        sum(coalesce(seconds, 0)) as seconds,
        sum(coalesce(estimated_credits, 0) * {credit} + coalesce(slot_ms, 0) / 3600000 * {slot_hour}) as guessed,
        sum(coalesce(credits, 0) * {credit} + coalesce(bytes_billed, 0) / 1099511627776 * {tib_billed}) as known
    from runs join actors using (sender)
    where day >= '{oldest}'
    group by all
), by_actor as (
    select shape, lane, succeeded, list(actor) as actors, list(days) as days, list(asks) as asks
    from (
        select shape, lane, succeeded, actor, count(*)::int as days, count_if(in_window and queries > 0)::int as asks
        from asks group by all
    )
    group by all
), by_day as (
    select shape, lane, succeeded, list((day - date '{start}')::int) as days, list(asks) as asks
    from (select shape, lane, succeeded, day, count(*)::int as asks from asks where in_window and queries > 0 group by all)
    group by all
), totals as (
    select shape, lane, succeeded, min(day) as first, max(day) as last, min(actor) as actor,
        sum(queries * in_window::int)::bigint as queries, sum(guessed * in_window::int) as guessed,
        round(sum((known + guessed) * in_window::int), 9) as cost, round(sum(seconds * in_window::int), 6) as seconds
    from asks group by all
)
select shape, guessed, succeeded, actor, first, last, queries, cost, seconds,
    actors, by_actor.days, by_actor.asks, coalesce(by_day.days, []), coalesce(by_day.asks, [])
from totals join by_actor using (shape, lane, succeeded) left join by_day using (shape, lane, succeeded)
order by shape, lane, succeeded
