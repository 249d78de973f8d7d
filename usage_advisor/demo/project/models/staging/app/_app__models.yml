version: 2

models:
  - name: stg_app__users
    description: One row per user of the product.
    columns:
      - name: user_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
      - name: email
        description: Work email address, in lower case.
        config:
          meta:
            contains_pii: true
      - name: locale
        description: Language of the interface.
      - name: time_zone
        description: Time zone of the profile.
      - name: signup_referrer
        description: What brought the user to sign up.
      - name: legacy_plan_code
        description: Plan under the old price list.

  - name: stg_app__events
    description: One row per use of a feature.
    columns:
      - name: event_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
      - name: sdk_version
        description: Version of the tracking library.
      - name: occurred_at
        description: When it happened, in UTC.
