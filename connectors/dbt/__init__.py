"""A dbt project: its artifacts, its profile and dbt Cloud."""
