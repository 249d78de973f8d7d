"""What a change of tables does to one statement. In reading order:

1. `relations` and `data_types`: a table, with more detail than the resolver needs.
2. `rebinding`: the job of a worker. It parses a statement once, and binds it under both sets of tables.
3. `reading`, with `rows`, says what each query and column in the statement then is.
4. `names`, `positions` and `type_uses` find its `faults`.
"""
