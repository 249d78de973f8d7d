"""Carries out changes in a dbt project's files. Start at `patcher.Patcher`."""
