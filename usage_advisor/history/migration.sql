-- Format 1 had a column for each unit of cost. A row with several becomes several, of which one has the queries.
insert into runs by name
with shapes as (
    -- Samples of one shape may now have several. The first has the counts, and the others keep their days.
    select old_rows.shape, new_keys.shape as new_shape, min(position) = 0 as is_first
    from old_rows join new_keys using (place) group by all
), new_senders as (
    select old_rows.sender, new_keys.sender as new_sender from old_rows join new_keys using (place)
), priced as (
    select *, list_filter([
        {'amount': credits, 'unit': 'credit', 'is_estimate': false},
        {'amount': estimated_credits, 'unit': 'credit', 'is_estimate': true},
        {'amount': bytes_billed / 2 ** 40, 'unit': 'tib_billed', 'is_estimate': false},
        {'amount': slot_ms / 3600000, 'unit': 'slot_hour', 'is_estimate': true}
    ], lambda cost: cost.amount <> 0) as costs
    from old.runs
), split as (
    select *, unnest(range(1, greatest(len(costs), 1) + 1)) as part from priced
)
select day, new_shape as shape, new_sender as sender, succeeded, false as is_sampled, source,
    not succeeded as is_running,  -- or failed, in which case it is replaced by its like
    if(is_first and part = 1, queries, 0) as queries,
    if(is_first and part = 1, seconds, 0) as seconds,
    -- It did not tell free from unknown. What took under a second is taken to be free.
    if(is_first, coalesce(costs[part].amount, if(seconds < queries, 0, null)), 0) as cost,
    costs[part].unit as cost_unit, costs[part].is_estimate as cost_is_estimate,
    case when is_first and source is null then query end as format_1_key
from split join shapes using (shape) join new_senders using (sender)
order by day;

delete from senders where sender not in (select sender from runs);
delete from samples where shape not in (select shape from runs);
delete from access_history where shape not in (select shape from runs);

insert into synced_days from old.synced_days;
