- dashboard: billing
  title: Billing
  layout: newspaper
  elements:
  - name: Invoices by status
    type: looker_grid
    model: quillbeam
    explore: invoices
    fields: [invoices.status, invoices.total_amount]
