version: 2

sources:
  - name: stripe
    description: Loaded by `dbt seed`, in place of a loader.
    schema: raw
    tables:
      - name: subscriptions
        identifier: stripe_subscriptions
      - name: invoices
        identifier: stripe_invoices
