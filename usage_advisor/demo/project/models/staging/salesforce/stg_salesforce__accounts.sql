with

source as (

    select * from {{ source('salesforce', 'accounts') }}

),

renamed as (

    select
        id as account_id,
        name as account_name,
        industry,
        segment,
        region,
        billing_country,
        owner_name,
        number_of_employees as employee_count,
        website,
        created_date as created_at,
        last_modified_date as updated_at

    from source

)

select * from renamed
