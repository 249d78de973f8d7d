version: 2

sources:
  - name: zendesk
    description: Loaded by `dbt seed`, in place of a loader.
    schema: raw
    tables:
      - name: tickets
        identifier: zendesk_tickets
