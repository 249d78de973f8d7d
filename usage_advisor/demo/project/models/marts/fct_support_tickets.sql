with

tickets as (

    select * from {{ ref('int_tickets_timed') }}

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
        hours_to_solve,
        hours_to_solve > 48 as missed_sla

    from tickets

)

select * from final
