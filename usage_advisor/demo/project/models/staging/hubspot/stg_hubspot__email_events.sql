with

source as (

    select * from {{ source('hubspot', 'email_events') }}

),

renamed as (

    select
        id as email_event_id,
        contact_id,
        campaign_name,
        type as event_type,
        link_url,
        user_agent,
        ip_address,
        created as occurred_at

    from source

)

select * from renamed
