"""Folding a log: each query becomes a narrow row, and its shape and sender are kept once."""

from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from connectors.credentials import HINT, text_without_credentials, without_credentials
from connectors.log import LOG_SCHEMA
from connectors.platforms import platform_of
from usage_advisor.history.chores import is_unsteady_sql, steady_sql
from usage_advisor.history.fingerprint import numbered, with_shapes
from usage_advisor.history.handed_strings import split_by_handed_strings

SAMPLES_PER_SHAPE = 3

_CHUNK_BYTES = 64 << 20
# A job without text has only its type and what it read to tell it from others.
_SHAPE = """key_of(concat_ws(
    chr(0), lower(coalesce(database_name, '')), lower(coalesce(schema_name, '')), coalesce(destination, ''),
    case when query_text = '' then concat(nullif(job_type, 'query'), access_history::varchar)
        else text_shape end))"""
# What is too dear to ask of every row is asked of one row of each new shape.
_NEW_SHAPES = """
    select shape, query_text, destination, access_history
    from (select shape, min(number) as number from folded anti join samples using (shape) group by shape)
    join chunk using (number)"""


def fold(db: DuckDBPyConnection, rows: pa.Table, dialect: str) -> None:
    """Leave the rows in the temporary table `folded`, and keep their new shapes and senders."""
    # DuckDB finds `chunk` among the locals. Registered, each would be kept until the commit.
    chunk = numbered(rows)
    db.execute(script("fold.sql").format(shape=_SHAPE, shaped=with_shapes("chunk", dialect)))
    tried = db.sql(_NEW_SHAPES).to_arrow_table()
    if steady := _with_steady_chores(db, chunk, tried, dialect):
        chunk = steady
        tried = db.sql(_NEW_SHAPES).to_arrow_table()
    split_by_handed_strings(db, chunk, tried, dialect)
    db.execute(script("novelties.sql").format(samples=SAMPLES_PER_SHAPE))
    _mask(db, "new_samples", "query_text", lambda text: without_credentials(text, dialect))
    _mask(db, "new_senders", "client_tags", text_without_credentials)
    db.execute("insert into senders from new_senders; insert into samples from new_samples")


def _with_steady_chores(
    db: DuckDBPyConnection, chunk: pa.Table, tried: pa.Table, dialect: str
) -> pa.Table | None:
    """Rewrite what differs on every run, and give those rows their new shapes. None if there are none."""
    refresh = platform_of(dialect).refresh
    found = f"select shape from tried where {is_unsteady_sql(refresh)}"
    chores = db.sql(f"select number from folded where shape in ({found})").to_arrow_table()
    if not chores.num_rows:
        return None
    is_chore = pc.is_in(chunk["number"], chores["number"].combine_chunks())
    unsteady = chunk.filter(is_chore)  # noqa: F841
    steady = db.sql(steady_sql("unsteady", refresh)).to_arrow_table().cast(chunk.schema)
    db.execute(f"""
        update folded set shape = anew.shape, text_hash = anew.text_hash
        from (
            select number, {_SHAPE} as shape, hash(query_text) as text_hash
            from ({with_shapes("steady", dialect)})) as anew
        where folded.number = anew.number""")
    return pa.concat_tables([chunk.filter(pc.invert(is_chore)), steady])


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
