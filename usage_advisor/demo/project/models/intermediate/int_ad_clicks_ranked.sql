with

clicks as (

    select * from {{ ref('stg_hubspot__ad_clicks') }}

),

final as (

    select
        ad_click_id,
        account_id,
        network,
        campaign_name,
        cost,
        row_number() over (partition by account_id order by clicked_at, ad_click_id) as touch_number

    from clicks

)

select * from final
