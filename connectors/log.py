"""The query log, as every connector hands it over."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

# A row stands for `queries` statements: one when it comes from a file, any number when the
# warehouse has grouped them. Costs are totals for the row, and null where the log has none.
LOG_SCHEMA = pa.schema(
    [
        ("query_id", pa.string()),  # null for a grouped row, and in a file without ids
        ("start_time", pa.timestamp("us")),  # UTC
        ("query_text", pa.string()),
        ("database_name", pa.string()),  # the session's; BigQuery: the job's project
        ("schema_name", pa.string()),
        ("user_name", pa.string()),
        ("role_name", pa.string()),
        ("user_type", pa.string()),  # Snowflake: PERSON, SERVICE, ...
        ("client_tags", pa.string()),  # see connectors.client_tags
        ("succeeded", pa.bool_()),
        ("queries", pa.int64()),
        ("seconds", pa.float64()),
        ("credits", pa.float64()),  # attributed by Snowflake
        ("estimated_credits", pa.float64()),  # from run time and size, where none are attributed
        ("bytes_billed", pa.float64()),  # BigQuery on demand
        ("slot_ms", pa.float64()),  # BigQuery on a reservation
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
