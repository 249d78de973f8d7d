with

accounts as (

    select * from {{ ref('stg_salesforce__accounts') }}

),

revenue as (

    select * from {{ ref('int_account_revenue') }}

),

invoices as (

    select * from {{ ref('stg_stripe__invoices') }}

),

users as (

    select * from {{ ref('stg_app__users') }}

),

billing as (

    select
        account_id,
        count(*) as invoice_count,
        sum(amount) as lifetime_billed,
        max(amount) as largest_invoice,
        max(attempt_count) as most_payment_attempts,
        min(invoiced_at) as first_invoiced_at,
        max(invoiced_at) as last_invoiced_at

    from invoices
    where not is_test
    group by 1

),

signups as (

    select
        account_id,
        count(*) as user_count,
        count(case when user_role = 'admin' then 1 end) as admin_count,
        min(signed_up_at) as first_signup_at,
        max(signed_up_at) as last_signup_at

    from users
    group by 1

),

final as (

    select
        accounts.account_id,
        accounts.account_name,
        accounts.website,
        accounts.industry,
        accounts.segment,
        accounts.region,
        accounts.owner_name,
        accounts.employee_count,
        accounts.created_at,
        revenue.mrr,
        revenue.mrr * 12 as arr,
        revenue.seats,
        billing.invoice_count,
        billing.lifetime_billed,
        billing.largest_invoice,
        billing.most_payment_attempts,
        billing.first_invoiced_at,
        billing.last_invoiced_at,
        signups.user_count,
        signups.admin_count,
        signups.first_signup_at,
        signups.last_signup_at

    from accounts
    left join revenue on accounts.account_id = revenue.account_id
    left join billing on accounts.account_id = billing.account_id
    left join signups on accounts.account_id = signups.account_id

)

select * from final
