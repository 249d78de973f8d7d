"""dbt in one long-lived process, since importing it takes longer than building a small project."""

import os


def run(folder, *commands):
    os.chdir(folder)
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    for command in commands:
        done = dbtRunner().invoke(
            [*command.split(), "--profiles-dir", ".", "--log-level-file", "none", "--quiet"]
        )
        DuckDBConnectionManager.close_all_connections()  # frees the database's file
        assert done.success, f"dbt {command} failed: {done.exception or 'see the output'}"
