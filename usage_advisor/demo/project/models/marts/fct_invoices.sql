with

invoices as (

    select * from {{ ref('stg_stripe__invoices') }}

),

final as (

    select
        invoice_id,
        account_id,
        subscription_id,
        customer_name,
        status,
        amount,
        tax_amount,
        is_test,
        invoiced_at

    from invoices

)

select * from final
