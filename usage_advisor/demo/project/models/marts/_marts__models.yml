version: 2

models:
  - name: dim_accounts
    description: One row per customer or prospect.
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
      - name: mrr
        description: Monthly recurring revenue, in dollars.

  - name: dim_users
    description: One row per user of the product, with their activity.
    columns:
      - name: user_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
        data_tests:
          - relationships:
              arguments:
                to: ref('dim_accounts')
                field: account_id
      - name: email
        description: Work email address, in lower case.
        config:
          meta:
            contains_pii: true
      - name: locale
        description: Language of the interface.
        data_tests:
          - not_null
      - name: time_zone
        description: Time zone of the profile.
      - name: signup_referrer
        description: What brought the user to sign up.
      - name: legacy_plan_code
        description: Plan under the old price list.
      - name: device_count
        description: Devices that the user has worked on.

  - name: fct_opportunities
    description: One row per deal, open or closed.
    columns:
      - name: opportunity_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
        data_tests:
          - relationships:
              arguments:
                to: ref('dim_accounts')
                field: account_id
      - name: amount
        description: In dollars, before tax.
      - name: probability
        description: Chance of winning, in percent.

  - name: fct_invoices
    description: One row per invoice. Revenue figures should leave out test invoices.
    columns:
      - name: invoice_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
        data_tests:
          - relationships:
              arguments:
                to: ref('dim_accounts')
                field: account_id
      - name: amount
        description: In dollars, before tax.
      - name: tax_amount
        description: Sales tax, in dollars.
      - name: is_test
        description: Whether the invoice was made in test mode.

  - name: fct_subscriptions
    description: One row per subscription, active or canceled.
    columns:
      - name: subscription_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
      - name: mrr
        description: Monthly recurring revenue, in dollars.

  - name: fct_product_events
    description: One row per use of a feature. The largest table, so it is built incrementally.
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

  - name: fct_support_tickets
    description: One row per support ticket.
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
      - name: missed_sla
        description: Whether solving took more than 48 hours.

  - name: fct_ad_attribution
    description: One row per account that clicked an ad, credited to its first click.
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

  - name: rpt_board_metrics
    description: Monthly billing figures for the board pack.
    columns:
      - name: invoice_month
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: billed
        description: Invoiced in the month, in dollars.

  - name: rpt_retention_cohorts
    description: Subscriptions by the month in which they started, and how many have since been canceled.
    columns:
      - name: cohort_month
        description: Primary key.
        data_tests:
          - unique
          - not_null

  - name: rpt_account_health
    description: One row per account, with the signs that it may leave.
    columns:
      - name: account_id
        description: Primary key.
        data_tests:
          - unique
          - not_null

  - name: mart_crm_account_sync
    description: One wide row per account, copied back to the CRM.
    columns:
      - name: account_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: segment
        description: SMB, mid-market or enterprise.
      - name: mrr
        description: Monthly recurring revenue, in dollars.
