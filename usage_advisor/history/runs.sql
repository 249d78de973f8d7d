-- One row for each `Runs`. A lane is all consumers together, or one monitor, or one dbt node.
with asks as materialized (
    select shape, lane, succeeded, actor, day, day between '{start}' and '{end}' as in_window,
        sum(queries) as queries,
        sum(coalesce(seconds, 0)) as seconds,
        sum(coalesce(estimated_credits, 0) * {credit} + coalesce(slot_ms, 0) / 3600000 * {slot_hour}) as guessed,
        sum(coalesce(credits, 0) * {credit} + coalesce(bytes_billed, 0) / 1099511627776 * {tib_billed}) as known
    from runs join actors using (sender)
    where day >= '{oldest}'
    group by all
), by_actor as (
    select shape, lane, succeeded, actor, min(day) as first, max(day) as last, count(*) as days,
        count(*) filter (in_window and queries > 0) as asks,
        sum(queries * in_window::int) as queries, sum(seconds * in_window::int) as seconds,
        sum(guessed * in_window::int) as guessed, sum(known * in_window::int) as known
    from asks group by all
), by_day as (
    select shape, lane, succeeded, list(day - date '{start}') as offsets, list(asks) as asks
    from (select shape, lane, succeeded, day, count(*) as asks from asks where in_window and queries > 0 group by all)
    group by all
), totals as (
    select shape, lane, succeeded, min(first) - date '1970-01-01' as first, max(last) - date '1970-01-01' as last,
        list(actor) as actors, list(days) as days, list(asks) as asks, sum(queries)::bigint as queries,
        round(sum(known + guessed), 9) as cost, sum(guessed) as guessed, round(sum(seconds), 6) as seconds
    from by_actor group by all
)
select totals.* exclude (lane), by_day.offsets, by_day.asks
from totals left join by_day using (shape, lane, succeeded)
order by shape, lane, succeeded
