with

source as (

    select * from {{ source('app', 'users') }}

),

renamed as (

    select
        id as user_id,
        account_id,
        lower(email) as email,
        role as user_role,
        locale,
        time_zone,
        referrer as signup_referrer,
        legacy_plan_code,
        created_at as signed_up_at

    from source

)

select * from renamed
