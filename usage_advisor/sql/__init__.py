"""The one resolver: what a query, a view or a dbt model reads. Start at `resolver.resolve`."""
