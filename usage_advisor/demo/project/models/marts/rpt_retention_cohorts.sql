with

subscriptions as (

    select * from {{ ref('stg_stripe__subscriptions') }}

),

final as (

    select
        cast(date_trunc('month', started_at) as date) as cohort_month,
        count(*) as started,
        count(canceled_at) as canceled,
        sum(mrr) as starting_mrr

    from subscriptions
    group by 1

)

select * from final
