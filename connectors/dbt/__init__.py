"""A dbt project: its artifacts, its profile and dbt Cloud."""

WRITE_CATALOG = "`dbt docs generate` (on dbt 2, `dbt compile --write-catalog`)"  # for remedies
