with

users as (

    select * from {{ ref('stg_app__users') }}

),

activity as (

    select * from {{ ref('int_user_activity') }}

),

final as (

    select
        users.user_id,
        users.account_id,
        users.email,
        users.user_role,
        users.locale,
        users.time_zone,
        users.signup_referrer,
        users.legacy_plan_code,
        users.signed_up_at,
        coalesce(activity.event_count, 0) as event_count,
        activity.device_count,
        activity.last_seen_at

    from users
    left join activity on users.user_id = activity.user_id

)

select * from final
