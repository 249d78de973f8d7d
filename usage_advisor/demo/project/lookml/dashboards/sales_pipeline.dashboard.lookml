- dashboard: sales_pipeline
  title: Sales pipeline
  layout: newspaper
  elements:
  - name: Pipeline by owner
    type: looker_grid
    model: quillbeam
    explore: opportunities
    fields: [opportunities.owner_name, opportunities.stage, opportunities.total_amount]
  - name: Accounts
    type: looker_grid
    model: quillbeam
    explore: accounts
    fields: [accounts.account_name, accounts.employee_count, accounts.mrr, accounts.created_at]
  - name: Contacts by role
    type: looker_grid
    model: quillbeam
    explore: contacts
    fields: [contacts.job_title, contacts.count]
