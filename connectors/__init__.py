"""The outside world in: query logs, catalogs and dbt projects, as plain records."""
