with

events as (

    select * from {{ ref('stg_app__events') }}

),

final as (

    select
        user_id,
        count(*) as event_count,
        count(distinct device_id) as device_count,
        max(occurred_at) as last_seen_at

    from events
    group by 1

)

select * from final
