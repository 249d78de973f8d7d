with

source as (

    select * from {{ source('stripe', 'subscriptions') }}

),

renamed as (

    select
        id as subscription_id,
        account_id,
        plan,
        status,
        quantity as seats,
        {{ cents_to_dollars('monthly_amount_cents') }} as mrr,
        created as started_at,
        canceled_at

    from source

)

select * from renamed
