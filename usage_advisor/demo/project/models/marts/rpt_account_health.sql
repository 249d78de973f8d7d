{{ config(materialized='view') }}

with

accounts as (

    select * from {{ ref('dim_accounts') }}

),

events as (

    select * from {{ ref('fct_product_events') }}

),

tickets as (

    select * from {{ ref('fct_support_tickets') }}

),

activity as (

    select
        account_id,
        count(distinct user_id) as active_users,
        max(occurred_at) as last_active_at

    from events
    group by 1

),

support as (

    select
        account_id,
        count(*) as open_tickets

    from tickets
    where status = 'open'
    group by 1

),

final as (

    select
        accounts.account_id,
        accounts.account_name,
        accounts.owner_name,
        coalesce(activity.active_users, 0) as active_users,
        activity.last_active_at,
        coalesce(support.open_tickets, 0) as open_tickets

    from accounts
    left join activity on accounts.account_id = activity.account_id
    left join support on accounts.account_id = support.account_id

)

select * from final
