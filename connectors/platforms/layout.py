"""How the columns of an export become the log's. A platform's layout builds on the plain one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

# The alternatives for each column that a log must have.
TEXT = ("query_text", "query")
USER = ("user_name", "user_email", "principal_subject")

_PLAIN_COLUMNS = (
    *TEXT,
    *USER,
    "query_id",
    "database_name",
    "schema_name",
    "role_name",
    "user_type",
    "query_tag",
)
_PLAIN_VALUES = {
    "query_id": "as_text(query_id)",
    "query_text": "coalesce(nullif(coalesce(query_text::varchar, query::varchar), 'NULL'), '')",
    "database_name": "as_text(database_name)",
    "schema_name": "as_text(schema_name)",
    "user_name": f"coalesce({', '.join(f'as_text({name})' for name in USER)})",
    "role_name": "as_text(role_name)",
    "user_type": "as_text(user_type)",
    "succeeded": "true",
    "queries": "1",
    "seconds": "null::double",
    "cost": "null::double",
    "access_history": 'null::struct("table" varchar, "column" varchar)[]',
}


@dataclass(frozen=True)
class Scripts:
    """For a log that lists a script, and each of its statements again as a child."""

    id: str
    parent_id: str
    is_script: str


@dataclass(frozen=True)
class Pieces:
    """For a log that splits long texts. Its rows get `joined_text` and `lacks_a_piece`."""

    id: str
    number: str  # from 0
    text: str


@dataclass(frozen=True)
class Layout:
    """Its SQL is DuckDB's, over the export's columns, with the macros of connectors/files/values.sql."""

    recognises: Callable[[frozenset[str]], bool] = lambda columns: False  # an export, by its columns
    takes_plain_files: bool = False  # too, when the dialect is known to be its platform's
    own_columns: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = TEXT  # an export needs one of these
    user_columns: tuple[str, ...] = USER
    rows: str = "{rows}"  # those of the export that count, with any columns that the values share
    time_columns: tuple[str, ...] = ("start_time",)  # the first that the export has is the start
    own_values: Mapping[str, str] = field(default_factory=dict)  # by the column of LOG_SCHEMA
    # What may say who is behind a query, besides its comments.
    tags: tuple[str, ...] = ("as_text(query_tag)",)
    macros: str = ""
    scripts: Scripts | None = None
    pieces: Pieces | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (*_PLAIN_COLUMNS, *self.time_columns, *self.own_columns)

    @property
    def values(self) -> dict[str, str]:
        return {**_PLAIN_VALUES, **self.own_values}


PLAIN = Layout()
