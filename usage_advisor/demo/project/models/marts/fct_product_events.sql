{{ config(materialized='incremental', unique_key='event_id') }}

with

events as (

    select * from {{ ref('stg_app__events') }}

),

final as (

    select
        event_id,
        user_id,
        account_id,
        feature,
        platform,
        sdk_version,
        duration_seconds,
        documents_edited,
        occurred_at

    from events
    {% if is_incremental() %}
        where occurred_at >= (select max(loaded.occurred_at) from {{ this }} as loaded)
    {% endif %}

)

select * from final
