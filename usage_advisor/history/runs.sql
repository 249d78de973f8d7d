-- One row for each `Runs`. A lane is all consumers together, or one monitor, loader or dbt node.
with definitions as (
    -- What makes, moves or ends an object through which tables are read counts however old it is.
    select shape from samples
    where position = 0 and shape in (select shape from runs where day < '{first_day}')
        and regexp_matches(query_text, '(?i){defines}')
), asks as materialized (
    select shape, lane, succeeded, actor, day, day between '{start}' and '{end}' as in_window,
        max(coalesce(start_time, day + time '23:59:59')) as last_at,
        sum(queries)::bigint as queries,
        sum(coalesce(seconds, 0)) as seconds,
        sum(coalesce(cost * price, 0)) as cost,
        sum(if(cost * price is null and seconds > 0, queries, 0))::bigint as unpriced,
        bool_or(cost_is_estimate and cost * price > 0) as is_estimate
    from runs join actors using (sender) left join prices using (cost_unit)
    where day >= '{first_day}' or (succeeded and shape in (from definitions))
    group by all
), by_actor as (
    select shape, lane, succeeded, list(actor) as actors, list(days) as history_days, list(asks) as asks,
        list(last_day) as last_days
    from (
        select shape, lane, succeeded, actor, count(*)::int as days, count_if(in_window and queries > 0)::int as asks,
            (max(day) - date '{start}')::int as last_day
        from asks group by all
    )
    group by all
), by_day as (
    select shape, lane, succeeded, list((day - date '{start}')::int) as days, list(asks) as daily_asks,
        if(sum(cost) > 0, list(round(cost, 9)), null) as daily_costs,
        sum(queries * is_last_week::int)::bigint as last_week,
        if(count_if(is_last_week) > 2, median(queries) filter (is_last_week), 0)::int as usual_daily
    from (
        select shape, lane, succeeded, day, count(*)::int as asks, sum(cost) as cost, sum(queries)::bigint as queries,
            date '{last_day}' - day between 1 and 7 as is_last_week  -- the last day may be incomplete
        from asks where in_window and queries > 0 group by all
    )
    group by all
), by_word as (
    -- The bits of its days, in words of 64.
    select shape, lane, succeeded, list(shift) as shifts, list(word) as words
    from (
        select shape, lane, succeeded, age - age % 64 as shift, bit_or(1::ubigint << (age % 64)::ubigint) as word
        from (select *, day - date '{first_day}' as age from asks) where age >= 0
        group by all
    )
    group by all
), totals as (
    select shape, lane, succeeded, min(day) as first, max(last_at) as last_at, min(actor) as actor,
        sum(queries * in_window::int)::bigint as queries,
        sum(unpriced * in_window::int)::bigint as unpriced,
        round(sum(cost * in_window::int), 9) as cost,
        round(sum(seconds * in_window::int), 6) as seconds,
        bool_or(is_estimate and in_window) as is_estimate
    from asks group by all
)
from totals
join by_actor using (shape, lane, succeeded)
left join by_day using (shape, lane, succeeded)
left join by_word using (shape, lane, succeeded)
order by shape, lane, succeeded
