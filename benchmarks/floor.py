"""The least that any tool must do: one scan of the log, and one bare parse of each shape."""

import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context

import sqlglot

# Too naive to use; it only marks the least work.
MASK = r"--[^\n]*|'[^']*'(?:, '[^']*')*|\b\d+\b"


def parse(text):
    with suppress(sqlglot.errors.SqlglotError):
        sqlglot.parse(text, read="snowflake")


if __name__ == "__main__":
    import loky

    from connectors.duck import connect

    scan = (
        "select any_value(query_text) from read_parquet(?) group by hash(regexp_replace(query_text, "
        "?, '?', 'g'))"
    )
    texts = [text for (text,) in connect().execute(scan, [sys.argv[1], MASK]).fetchall()]
    with ProcessPoolExecutor(loky.cpu_count(), get_context("spawn")) as pool:
        print(len(list(pool.map(parse, texts, chunksize=100))))
