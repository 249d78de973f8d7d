{{ config(tags=['daily']) }}

with

subscriptions as (

    select * from {{ ref('stg_stripe__subscriptions') }}

),

final as (

    select
        subscription_id,
        account_id,
        plan,
        status,
        seats,
        mrr,
        started_at,
        canceled_at

    from subscriptions

)

select * from final
