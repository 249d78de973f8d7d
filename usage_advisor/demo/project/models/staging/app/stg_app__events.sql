with

source as (

    select * from {{ source('app', 'events') }}

),

renamed as (

    select
        id as event_id,
        user_id,
        account_id,
        feature,
        platform,
        device_id,
        sdk_version,
        duration_seconds,
        documents_edited,
        occurred_at

    from source

)

select * from renamed
