with

accounts as (

    select * from {{ ref('stg_salesforce__accounts') }}

),

revenue as (

    select * from {{ ref('int_account_revenue') }}

),

final as (

    select
        accounts.account_id,
        accounts.account_name,
        accounts.industry,
        accounts.segment,
        accounts.region,
        accounts.billing_country,
        accounts.owner_name,
        accounts.employee_count,
        coalesce(revenue.mrr, 0) as mrr,
        accounts.created_at

    from accounts
    left join revenue on accounts.account_id = revenue.account_id

)

select * from final
