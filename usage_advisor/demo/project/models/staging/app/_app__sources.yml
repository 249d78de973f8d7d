version: 2

sources:
  - name: app
    description: Loaded by `dbt seed`, in place of a loader.
    schema: raw
    tables:
      - name: users
        identifier: app_users
      - name: events
        identifier: app_events
