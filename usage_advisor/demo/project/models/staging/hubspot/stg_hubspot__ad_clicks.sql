with

source as (

    select * from {{ source('hubspot', 'ad_clicks') }}

),

renamed as (

    select
        id as ad_click_id,
        account_id,
        network,
        campaign_name,
        {{ cents_to_dollars('cost_cents') }} as cost,
        clicked_at

    from source

)

select * from renamed
