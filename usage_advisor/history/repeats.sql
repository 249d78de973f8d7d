-- Moves `staged` into `runs`, so that a query counts once however often it is imported.
--
-- Two rows are one query if they agree `by_id` and are less than a day apart, as two time zones are. An
-- export may have no ids, or merely number its rows. Its rows are one query also if they agree `by_content`:
-- in time, user and text, and in how many such rows came before in their files.
create or replace temporary table arrivals as
select * exclude (content),
    case when content is not null then key_of(concat_ws(
        ':', content, dense_rank() over (partition by file_number, content order by id)
    )) end as by_content,
    coalesce(id, content) as format_1_key,
    rowid as row
from staged where content is not null
union all by name
select * exclude (content), id as format_1_key, rowid as row from staged where content is null;

create or replace temporary view nearby as
select rowid as row, * from runs
where source is null and day between (select min(day) - 1 from staged) and (select max(day) + 1 from staged);

-- Format 1 kept a query's id or its content, and its day. It gets the rest from its likeliest repeat.
update runs set start_time = found.start_time, by_id = found.by_id, by_content = found.by_content, format_1_key = null
from (
    select distinct on (old.row) old.row, new.start_time, new.by_id, new.by_content
    from nearby as old join arrivals as new using (format_1_key)
    where case
        when new.id is null then true
        when new.may_be_numbered then old.day = new.day and old.shape = new.shape
        else old.day = new.day or (abs(old.day - new.day) = 1 and old.shape = new.shape) end
    order by old.row, old.day <> new.day, old.shape <> new.shape, old.sender <> new.sender, new.row
) as found
where runs.rowid = found.row;

create or replace temporary table rivals as
with stored as (
    from nearby where by_id in (select by_id from arrivals) or by_content in (select by_content from arrivals)
)
select is_new, row, shape, start_time, by_id, by_content,
    -- The least is the best: one with an outcome, a script that counts through its statements, the fullest.
    (is_running, succeeded, queries, cost is null, cost_is_estimate is true, seconds is null, is_sampled,
        is_new, row) as rank
from (select *, true as is_new from arrivals union all by name select *, false as is_new from stored);

create or replace temporary table repeats as
with contested as (
    -- An id that comes back for days on end names a job, and not one run of it.
    select by_id, max(start_time) - min(start_time) >= interval 24 hours as recurs
    from rivals where by_id is not null group by by_id having count(*) > 1
), of_an_id as materialized (
    select is_new, row, shape <> first(shape) over same as differs
    from rivals join contested using (by_id)
    window same as (partition by by_id, case when recurs then start_time end order by rank)
    qualify row_number() over same > 1
)
from of_an_id
union all
select is_new, row, shape <> first(shape) over same
from rivals anti join of_an_id using (is_new, row)
where by_content is not null
window same as (partition by by_content order by rank)
qualify row_number() over same > 1;

-- A repeat of another shape counts for nothing, but stays: it may show a read that its twin does not.
delete from runs where rowid in (select row from repeats where not is_new and not differs);
update runs set {uncounted}, by_id = null, by_content = null where rowid in (select row from repeats where not is_new);
delete from arrivals where row in (select row from repeats where is_new and not differs);
update arrivals set {uncounted}, by_id = null, by_content = null where row in (select row from repeats where is_new);

update arrivals set {uncounted}
where day in (select day from runs where source is not null)
    and {part_of_day} in (select {part_of_day} from runs where source is not null);
insert into runs by name select {run_columns}, start_time, is_running, by_id, by_content from arrivals;
