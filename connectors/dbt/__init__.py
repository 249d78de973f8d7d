"""A dbt project: its artifacts, its profile and dbt Cloud. To read how artifacts become a `Project`:

1. `artifacts` opens them, and `manifest` has the whole job on one page.
2. `nodes` makes the models and sources, with their keys from `generic_tests`.
3. `references` finds all else that needs a column: tests, hooks, macros, metrics and skipped Jinja.
4. `templates` reads each of those texts with `jinja/`, into a `sketch`. `branches` and `hooks` judge it.
"""

WRITE_CATALOG = "`dbt docs generate` (on dbt 2, `dbt compile --write-catalog`)"  # for remedies
