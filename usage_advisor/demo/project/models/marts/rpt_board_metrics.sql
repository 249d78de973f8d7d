{{ config(tags=['daily']) }}

with

invoices as (

    select * from {{ ref('fct_invoices') }}

),

final as (

    select
        cast(date_trunc('month', invoiced_at) as date) as invoice_month,
        sum(amount) as billed,
        count(distinct account_id) as billed_accounts,
        count(*) as invoice_count,
        max(amount) as largest_invoice

    from invoices
    where not is_test
    group by 1

)

select * from final
