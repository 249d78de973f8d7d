version: 2

sources:
  - name: hubspot
    description: Loaded by `dbt seed`, in place of a loader.
    schema: raw
    tables:
      - name: email_events
        identifier: hubspot_email_events
      - name: ad_clicks
        identifier: hubspot_ad_clicks
