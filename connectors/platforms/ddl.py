"""How a platform spells the SQL that the advice prints."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ddl:
    truncate_date: str = "date_trunc('{part}', {column})"
    copy_table: str = "CREATE TABLE {copy} AS SELECT * FROM {table};"
    longest_name: int = 255  # in bytes
    incomplete_types: tuple[str, ...] = ()  # that its catalog lists without all that a column's DDL needs
    views_block_drops: bool = False  # a table or column cannot be dropped while a view depends on it
    has_separate_databases: bool = False  # no view or routine can read a table of another
