with

source as (

    select * from {{ source('zendesk', 'tickets') }}

),

renamed as (

    select
        id as ticket_id,
        account_id,
        priority,
        status,
        channel,
        topic,
        satisfaction_score,
        created_at as opened_at,
        solved_at

    from source

)

select * from renamed
