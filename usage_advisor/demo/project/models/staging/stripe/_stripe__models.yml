version: 2

models:
  - name: stg_stripe__subscriptions
    description: One row per subscription.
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

  - name: stg_stripe__invoices
    description: One row per invoice, test mode included.
    columns:
      - name: invoice_id
        description: Primary key.
        data_tests:
          - unique
          - not_null
      - name: account_id
        description: The account in the CRM.
      - name: amount
        description: In dollars, before tax.
      - name: tax_amount
        description: Sales tax, in dollars.
      - name: is_test
        description: Whether the invoice was made in test mode.
