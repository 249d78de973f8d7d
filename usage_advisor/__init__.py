"""Advice on a dbt project, drawn from its warehouse's query log."""
