with

source as (

    select * from {{ source('salesforce', 'opportunities') }}

),

renamed as (

    select
        id as opportunity_id,
        account_id,
        stage_name as stage,
        type as opportunity_type,
        cast(amount as decimal(16, 2)) as amount,
        probability,
        owner_name,
        lead_source,
        main_competitor as competitor,
        next_step,
        created_date as created_at,
        close_date

    from source

)

select * from renamed
