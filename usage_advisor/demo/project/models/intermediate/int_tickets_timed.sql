with

tickets as (

    select * from {{ ref('stg_zendesk__tickets') }}

),

final as (

    select
        ticket_id,
        account_id,
        priority,
        status,
        channel,
        topic,
        satisfaction_score,
        opened_at,
        cast(floor(extract(epoch from solved_at - opened_at) / 3600) as bigint) as hours_to_solve

    from tickets

)

select * from final
