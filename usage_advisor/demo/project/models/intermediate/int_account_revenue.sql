{{ config(materialized='ephemeral') }}

with

subscriptions as (

    select * from {{ ref('stg_stripe__subscriptions') }}

),

final as (

    select
        account_id,
        sum(mrr) as mrr,
        sum(seats) as seats

    from subscriptions
    where status = 'active'
    group by 1

)

select * from final
