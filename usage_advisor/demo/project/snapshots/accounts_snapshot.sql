{% snapshot accounts_snapshot %}

{{ config(unique_key='account_id', strategy='timestamp', updated_at='updated_at') }}

select
    account_id,
    segment,
    updated_at

from {{ ref('stg_salesforce__accounts') }}

{% endsnapshot %}
