with

source as (

    select * from {{ source('stripe', 'invoices') }}

),

renamed as (

    select
        id as invoice_id,
        account_id,
        subscription_id,
        customer_name,
        status,
        {{ cents_to_dollars('amount_cents') }} as amount,
        {{ cents_to_dollars('tax_cents') }} as tax_amount,
        payment_method,
        attempt_count,
        not livemode as is_test,
        created as invoiced_at

    from source

)

select * from renamed
