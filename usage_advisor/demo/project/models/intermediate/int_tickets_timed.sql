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
        date_diff('hour', opened_at, solved_at) as hours_to_solve

    from tickets

)

select * from final
