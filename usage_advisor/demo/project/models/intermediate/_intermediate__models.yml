version: 2

models:
  - name: int_account_revenue
    description: Active subscriptions, summed per account.
    columns:
      - name: account_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: mrr
        description: Monthly recurring revenue, in dollars.

  - name: int_user_activity
    description: Product events, summed per user.
    columns:
      - name: user_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: device_count
        description: Devices that the user has worked on.

  - name: int_tickets_timed
    description: Support tickets, with the time that each took to solve.
    columns:
      - name: ticket_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
      - name: hours_to_solve
        description: Empty while the ticket is open.

  - name: int_ad_clicks_ranked
    description: Ad clicks, numbered in order within each account.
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
