"""One answer to "what would break?". In reading order:

1. `effects`: what comes out.
2. `engine`: the ways in, and the whole job on one page.
3. `proposal`: the project as it would be. `pull_request` makes one from a manifest, with `placement`
   and `branches`.
4. `propagation` follows a proposal down the graph, from the `tables` as they are to how they would be.
   `settling` makes a table of what a model's SQL gives, and `differences` compares two.
5. `judging` says what that does to the `dependents`: to `readers`, and to the `project_needs`.
   `blame` finds the change behind each fault. `kept_relations` is about what dbt does not build anew.
6. `sql/` binds one statement under both projects, in the workers.
7. `unasked` is the other thing that `check` reports.
"""
