"""Folding a log: each query becomes a narrow row, and its shape and sender are kept once."""

from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files

import pyarrow as pa
from duckdb import DuckDBPyConnection

from connectors.credentials import HINT, text_without_credentials, without_credentials
from connectors.log import LOG_SCHEMA
from usage_advisor.history.fingerprint import numbered, with_shapes

SAMPLES_PER_SHAPE = 3

_CHUNK_BYTES = 64 << 20


def fold(db: DuckDBPyConnection, rows: pa.Table, dialect: str) -> None:
    """Leave the rows in the temporary table `folded`, and keep their new shapes and senders."""
    # DuckDB finds `chunk` among the locals. Registered, each would be kept until the commit.
    chunk = numbered(rows)  # noqa: F841
    db.execute(script("fold.sql").format(shaped=with_shapes("chunk", dialect), samples=SAMPLES_PER_SHAPE))
    _mask(db, "new_samples", "query_text", lambda text: without_credentials(text, dialect))
    _mask(db, "new_senders", "client_tags", text_without_credentials)
    db.execute("insert into senders from new_senders; insert into samples from new_samples")


def _mask(db: DuckDBPyConnection, table: str, column: str, without: Callable[[str], str]) -> None:
    """Take out credentials while the rows are still in a temporary table."""
    suspects = db.execute(f"select rowid, {column} from {table} where regexp_matches({column}, ?)", [HINT])
    texts = {row: masked for row, text in suspects.fetchall() if (masked := without(text)) != text}
    if texts:
        changed = pa.table({"row": list(texts), "text": list(texts.values())})  # noqa: F841
        db.execute(f"update {table} set {column} = changed.text from changed where rowid = changed.row")


def chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Large enough to keep every core busy, small enough to bound memory. The last may be empty."""
    pending: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        pending += [batch.slice(start, 2048) for start in range(0, batch.num_rows, 2048)]
        size += batch.nbytes
        if size >= _CHUNK_BYTES:
            yield pa.Table.from_batches(pending, LOG_SCHEMA)
            pending, size = [], 0
    yield pa.Table.from_batches(pending, LOG_SCHEMA)


def script(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
