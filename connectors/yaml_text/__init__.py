"""YAML that people keep by hand, dbt's or a BI tool's: loaded as it is written, and edited in place."""
