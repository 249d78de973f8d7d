version: 2

sources:
  - name: salesforce
    description: Loaded by `dbt seed`, in place of a loader.
    schema: raw
    tables:
      - name: accounts
        identifier: salesforce_accounts
      - name: contacts
        identifier: salesforce_contacts
      - name: opportunities
        identifier: salesforce_opportunities
