"""A log that arrives as narrow groups, and gets its texts back here.

The warehouse gives each query a `text_key`. Two queries share one only if the warehouse's own hash
agrees and so do their texts without `VALUES`. Neither test is trusted alone: a hash may ignore too
much (LIMIT 0, the body of a function), and so may a pattern. Each group names one of its queries
as a sample, and a few different samples of each key are fetched, once in a sync.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from connectors.client_tags import BLOCK_COMMENT
from connectors.duck import connect
from connectors.errors import ServiceError
from connectors.log import LOG_SCHEMA, log_batch

_NUMBER = r"-?[0-9][0-9.]*"
_BACKSLASH = r"\\\\"  # twice does no harm inside brackets, and survives the emulator's second unescaping
_STRING = "|".join(f"{quote}([^{quote}{_BACKSLASH}]|[{_BACKSLASH}].)*{quote}" for quote in "'\"")
_ITEM = rf"\s*({_STRING}|{_NUMBER})\s*"
VALUES = "|".join(
    [
        rf"--[^\n]*|{BLOCK_COMMENT}",
        _STRING,
        rf"\bin\s*\({_ITEM}(,{_ITEM})*\)",
        rf"([-+=<>]|\b(between|and|interval)\s)\s*{_NUMBER}",
    ]
)

CONSTANT_TESTS = r"\b[0-9]+\s*=\s*[0-9]+\b"  # kept in the key: `1 = 0` makes a probe of a query

SAMPLES = 3  # several, so that the analysis can tell a parameter from a constant
IDS_PER_QUERY = 15_000  # keeps a request under Snowflake's 1 MB and BigQuery's 10 MB
_JOINED = ("query_id", "query_text", "access_history")


class GroupedLog:
    """Call `start` with a period's groups, add the texts that it asks for, then read `batches`."""

    def __init__(self, scratch: Path) -> None:
        self._db = connect()
        self._db.execute("set temp_directory = ?", [str(scratch)])
        self._db.execute("""
            create table samples (text_key varchar, text_hash varchar, query_text varchar);
            create table accessed (text_key varchar, table_name varchar, column_name varchar)""")

    def start(self, groups: Iterable[pa.Table]) -> list[list[str]]:
        """Take the groups, and return the ids of the queries whose texts are wanted, in portions."""
        keys = [(name, pa.string()) for name in ("text_key", "text_hash", "sample_id")]
        empty = pa.schema(
            [*keys, *(field for field in LOG_SCHEMA if field.name not in _JOINED)]
        ).empty_table()
        self._db.register("empty", empty)
        self._db.execute("""
            create or replace table groups as from empty;
            create or replace table texts (sample_id varchar, query_text varchar)""")
        self._insert("groups", groups)
        self._db.execute(f"""
            create or replace table wanted as
            with unseen as (
                select text_key, text_hash, min(sample_id) as sample_id,
                    bool_or(succeeded) as succeeded, min(start_time) as first_seen
                from groups anti join samples using (text_key, text_hash) group by all),
            stocked as (select text_key, count(*) as stock from samples group by all)
            select text_key, text_hash, sample_id from unseen left join stocked using (text_key)
            qualify coalesce(stock, 0) + row_number() over (
                partition by text_key order by succeeded desc, first_seen, sample_id) <= {SAMPLES}""")
        ids = [row[0] for row in self._db.execute("select sample_id from wanted order by 1").fetchall()]
        return [ids[i : i + IDS_PER_QUERY] for i in range(0, len(ids), IDS_PER_QUERY)]

    def add_texts(self, texts: Iterable[pa.Table]) -> None:
        self._insert("texts", texts)

    def add_access_history(self, reads: Iterable[pa.Table]) -> None:
        self._insert("accessed", reads)

    def add_samples_reads(self, reads: Iterable[pa.Table]) -> None:
        """As `add_access_history`, with a `sample_id` for the key."""
        keyed = "select * exclude (sample_id, text_hash) from part join wanted using (sample_id)"
        self._insert("accessed", reads, keyed)

    def batches(self) -> Iterator[pa.RecordBatch]:
        if self._db.execute("from wanted anti join texts using (sample_id) limit 1").fetchall():
            raise ServiceError(
                "The warehouse's log changed while it was being read. Run `advisor sync` again."
            )
        self._db.execute("""
            insert into samples select distinct on (sample_id) text_key, text_hash, coalesce(query_text, '')
            from wanted join texts using (sample_id)""")
        reader = self._db.sql("""
            with stock as (
                select text_key, list(text_hash order by text_hash) as hashes from samples group by all),
            chosen as (  -- a group's own sample if that was fetched, else any of its key
                select groups.* replace (if(list_contains(hashes, text_hash), text_hash,
                    hashes[1 + (hash(sample_id) % len(hashes))::int]) as text_hash)
                from groups join stock using (text_key)),
            reads as (
                select text_key, list(distinct {'table': lower(table_name), 'column': lower(column_name)})
                    as access_history
                from accessed semi join groups using (text_key) group by all)
            from chosen join samples using (text_key, text_hash) left join reads using (text_key)
            """).to_arrow_reader(10_000)
        return map(log_batch, reader)

    def close(self) -> None:
        self._db.close()

    def _insert(self, table: str, parts: Iterable[pa.Table], rows: str = "from part") -> None:
        """By name and with a cast, because the width of Snowflake's numbers varies from part to part."""
        for part in parts:
            self._db.register("part", part)
            self._db.execute(f"insert into {table} by name {rows}")
            self._db.unregister("part")
