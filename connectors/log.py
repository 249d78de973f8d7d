"""The query log, as every connector hands it over."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

import pyarrow as pa


class JobType(StrEnum):
    QUERY = auto()  # any SQL
    READ = auto()  # of a table, by other means than SQL. Its text is a query that would read the same.
    # These have no text.
    LOAD = auto()
    EXTRACT = auto()
    COPY = auto()
    TRACE = auto()  # only shows that a job in `database_name`, which the log may lack, read a table


# A row stands for `queries` statements: one when it comes from a file, any number when the
# warehouse has grouped them. Its seconds and cost are totals. Null is what the log does not say.
LOG_SCHEMA = pa.schema(
    [
        ("query_id", pa.string()),
        ("id_scope", pa.string()),  # within which the id is unique, if not everywhere: a project
        ("file_number", pa.int32()),  # among those read together, since each may number its own rows
        ("start_time", pa.timestamp("us")),  # UTC
        ("query_text", pa.string()),
        ("job_type", pa.string()),  # a `JobType`; null is a query
        ("database_name", pa.string()),  # the session's, or the job's project
        ("schema_name", pa.string()),  # the session's, or its search path joined by commas
        ("user_name", pa.string()),
        ("role_name", pa.string()),
        ("user_type", pa.string()),  # PERSON, SERVICE, ...
        ("client_tags", pa.string()),  # see connectors.client_tags
        ("succeeded", pa.bool_()),  # null is true
        ("is_running", pa.bool_()),  # it had no outcome yet, and may come again with one
        ("is_sampled", pa.bool_()),  # from a log that holds only slow or sampled statements
        ("queries", pa.int64()),  # null is 1
        ("seconds", pa.float64()),
        ("cost", pa.float64()),
        ("cost_unit", pa.string()),  # the name of its price under [prices]
        ("cost_is_estimate", pa.bool_()),
        # A table that the job wrote although its text does not say so: a scheduled query's.
        ("destination", pa.string()),
        # The warehouse's own record of what was read: lower-cased `database.schema.table`, and
        # the column, which is null where the record names only the table.
        ("access_history", pa.list_(pa.struct([("table", pa.string()), ("column", pa.string())]))),
    ]
)


@dataclass(frozen=True)
class Log:
    """A stream of batches in `LOG_SCHEMA`, which can be read once."""

    batches: Iterable[pa.RecordBatch]
    dialect: str | None  # what the layout implies; the plain layout implies none


def log_batch(columns: pa.RecordBatch | Mapping[str, Any]) -> pa.RecordBatch:
    """A batch in `LOG_SCHEMA`, from the columns that a reader has. The rest are null."""
    given = columns if isinstance(columns, pa.RecordBatch) else pa.record_batch(dict(columns))
    has = set(given.schema.names)
    arrays = [
        given[field.name].cast(field.type) if field.name in has else pa.nulls(given.num_rows, field.type)
        for field in LOG_SCHEMA
    ]
    return pa.record_batch(arrays, schema=LOG_SCHEMA)
