with

clicks as (

    select * from {{ ref('int_ad_clicks_ranked') }}

),

final as (

    select
        ad_click_id,
        account_id,
        network,
        campaign_name,
        cost

    from clicks
    where touch_number = 1

)

select * from final
