version: 2

models:
  - name: stg_salesforce__accounts
    description: One row per company in the CRM.
    columns:
      - name: account_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: segment
        description: SMB, mid-market or enterprise.
      - name: billing_country
        description: Two-letter country code.

  - name: stg_salesforce__contacts
    description: One row per person in the CRM.
    columns:
      - name: contact_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
        data_tests:
          - not_null
          - relationships:
              arguments:
                to: ref('stg_salesforce__accounts')
                field: account_id
      - name: first_name
        description: Given name.
        config:
          meta:
            contains_pii: true
      - name: last_name
        description: Family name.
        config:
          meta:
            contains_pii: true
      - name: email
        description: Work email address, in lower case.
        config:
          meta:
            contains_pii: true
      - name: phone
        description: Work telephone number.
        config:
          meta:
            contains_pii: true
      - name: job_title
        description: Job title, as the contact gave it.
      - name: lifecycle_stage
        description: Lead, champion or customer.
      - name: has_opted_out
        description: Whether the contact has refused marketing email.

  - name: stg_salesforce__opportunities
    description: One row per deal in the CRM.
    columns:
      - name: opportunity_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
      - name: amount
        description: In dollars, before tax.
      - name: probability
        description: Chance of winning, in percent.
      - name: lead_source
        description: How the deal reached us.
      - name: competitor
        description: The main rival for the deal, if any.
