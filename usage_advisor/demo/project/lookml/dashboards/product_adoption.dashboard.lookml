- dashboard: product_adoption
  title: Product adoption
  layout: newspaper
  elements:
  - name: Documents edited
    type: looker_grid
    model: quillbeam
    explore: events
    fields: [events.occurred_date, events.documents_edited]
  - name: Users by role
    type: looker_grid
    model: quillbeam
    explore: users
    fields: [users.user_role, users.count, users.average_events]
