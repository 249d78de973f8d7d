version: 2

models:
  - name: stg_hubspot__email_events
    description: One row per marketing email sent, opened or clicked.
    columns:
      - name: email_event_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: contact_id
        description: The contact in the CRM.
        data_tests:
          - relationships:
              arguments:
                to: ref('stg_salesforce__contacts')
                field: contact_id
      - name: campaign_name
        description: The marketing campaign.
      - name: event_type
        description: Sent, open or click.
      - name: ip_address
        description: Address from which the email was opened.
        config:
          meta:
            contains_pii: true
      - name: occurred_at
        description: When it happened, in UTC.

  - name: stg_hubspot__ad_clicks
    description: One row per click on a paid ad.
    columns:
      - name: ad_click_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
      - name: campaign_name
        description: The marketing campaign.
