with

opportunities as (

    select * from {{ ref('stg_salesforce__opportunities') }}

),

final as (

    select
        opportunity_id,
        account_id,
        stage,
        opportunity_type,
        amount,
        probability,
        owner_name,
        close_date

    from opportunities

)

select * from final
