"""From the binder's notes to `sql.blocks`, and to the nodes behind each record, for those who edit them."""
