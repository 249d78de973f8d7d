-- Format 1 had a column for each unit of cost. A row with several becomes several, of which one has the queries.
insert into runs by name
with shapes as (
    select old_rows.shape, new_keys.shape as new_shape from old_rows join new_keys using (place) where position = 0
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
    if(part = 1, queries, 0) as queries,
    if(part = 1, seconds, 0) as seconds,
    costs[part].amount as cost, costs[part].unit as cost_unit, costs[part].is_estimate as cost_is_estimate,
    case when source is null then query end as format_1_key
from split join shapes using (shape) join new_senders using (sender)
order by day;

delete from senders where sender not in (select sender from runs);
delete from samples where shape not in (select shape from runs);

insert into synced_days from old.synced_days;
