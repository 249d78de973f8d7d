"""CSV and its kin, read by Arrow.

DuckDB's own reader does not suit multi-line SQL: in parallel it takes a line of a query for the start
of a row, and on one thread its memory grows with the file.
"""

import csv
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from connectors.errors import InputError
from connectors.files.decoding import FORMATS, MAX_ROW_MB, chunks, is_gzipped, plain_name

_TITLE_LINES = 30
_QUOTING = (
    "Export it again with a header, and with fields enclosed in double quotes "
    "(Snowflake: HEADER = TRUE, FIELD_OPTIONALLY_ENCLOSED_BY = '\"')."
)


def to_parquet(path: Path, readable: Path, wanted: Collection[str], target: Path) -> dict[str, str]:
    """Write the wanted columns as text, from the header row on. Returns the header's spelling of each."""
    head = next(chunks(readable))
    start, delimiter, header = _header(path, head, wanted)
    plain = [plain_name(name) for name in header]
    if plain.count(key := next(iter(wanted))) > 1:
        raise InputError(f"{path} has two {key} columns. Remove one.")
    # An open quote would swallow the rows after it.
    if (sum(chunk.count(b'"') for chunk in chunks(readable)) - head[:start].count(b'"')) % 2:
        raise InputError(f"{path} has a quote that is never closed, or is cut short. {_QUOTING}")
    names = [name if name in wanted and name not in plain[:n] else str(n) for n, name in enumerate(plain)]
    kept = {name: spelling for name, spelling in zip(names, header, strict=True) if name in wanted}
    ragged = []

    def on_ragged(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(delimiter, "").strip():
            return "skip"
        ragged.append(row.number)
        return "error"

    try:
        with pa.input_stream(readable, "gzip" if is_gzipped(readable) else None) as stream:
            stream.read(start)
            reader = pa.csv.open_csv(
                stream,
                pa.csv.ReadOptions(column_names=names, block_size=MAX_ROW_MB << 20, use_threads=False),
                pa.csv.ParseOptions(
                    delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
                ),
                pa.csv.ConvertOptions(
                    include_columns=list(kept),
                    column_types=dict.fromkeys(kept, pa.string()),
                    null_values=["", r"\N", r"\\N"],
                    strings_can_be_null=True,
                ),
            )
            with pa.parquet.ParquetWriter(target, reader.schema, use_dictionary=False) as writer:
                for batch in reader:
                    writer.write_batch(batch)
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise InputError(
            f"Row {ragged[0]:,} of {path} has more or fewer fields than the header. {_QUOTING}"
        ) from None
    return kept


def _header(path: Path, head: bytes, wanted: Collection[str]) -> tuple[int, str, list[str]]:
    """The offset, delimiter and fields of the first line that names a wanted column."""
    start = 0
    for line in head.splitlines(keepends=True)[:_TITLE_LINES]:
        text = line[:50_000].decode(errors="replace")
        splits = {mark: next(csv.reader([text], delimiter=mark)) for mark in ",\t;|"}
        known = {mark: sum(plain_name(name) in wanted for name in names) for mark, names in splits.items()}
        delimiter = max(known, key=known.__getitem__)
        if known[delimiter]:
            return start, delimiter, splits[delimiter]
        start += len(line)
    raise InputError(f"{path} has no header row with {next(iter(wanted))}, or is not {FORMATS}. {_QUOTING}")
