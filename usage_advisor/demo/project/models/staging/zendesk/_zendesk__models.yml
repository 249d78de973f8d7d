version: 2

models:
  - name: stg_zendesk__tickets
    description: One row per support ticket.
    columns:
      - name: ticket_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
