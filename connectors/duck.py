"""DuckDB, opened the one way that the product uses it."""

import duckdb


def connect(path: str = ":memory:", *, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    """A connection that downloads nothing, prints nothing and thinks in UTC."""
    db = duckdb.connect(path, read_only=read_only, config={"autoinstall_known_extensions": False})
    db.execute("set timezone = 'UTC'; set enable_progress_bar = false")
    return db


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
