with

source as (

    select * from {{ source('salesforce', 'contacts') }}

),

renamed as (

    select
        id as contact_id,
        account_id,
        first_name,
        last_name,
        lower(email) as email,
        phone,
        title as job_title,
        department,
        lifecycle_stage,
        has_opted_out_of_email as has_opted_out,
        created_date as created_at,
        last_modified_date as updated_at

    from source

)

select * from renamed
