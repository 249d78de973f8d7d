"""The catalog's records, from the rows of a warehouse's catalog views."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any

import pyarrow as pa

from connectors.catalog import CatalogColumn, Table, kind_of, unlogged_reader
from connectors.names import table_name

Row = dict[str, Any]


def rows(parts: Iterable[pa.Table]) -> Iterator[Row]:
    for part in parts:
        yield from part.to_pylist()


def name_of(row: Row) -> str:
    return table_name(*_spelling(row))


def assemble(
    tables: Iterable[Row], columns: Iterable[Row], definitions: Mapping[str, str], readers: Mapping[str, str]
) -> list[Table]:
    """`columns` come in their tables' order; `definitions` and `readers` go by table name."""
    column = cache(CatalogColumn)  # a large account repeats the same columns in every developer's schema
    columns_of: dict[str, dict[str, CatalogColumn]] = defaultdict(dict)
    for row in columns:
        columns_of[name_of(row)][row["column_name"].lower()] = column(row["column_name"], row["data_type"])
    named = {name_of(row): row for row in tables}
    today = datetime.now(UTC).date()
    return [
        Table(
            name=name,
            columns=columns_of[name],
            kind=kind_of(row["table_type"]),
            definition=definitions.get(name),
            size_bytes=None if row.get("size_bytes") is None else int(row["size_bytes"]),
            created=row["created"].replace(tzinfo=None) if row.get("created") else None,
            hidden_reader=readers.get(name) or _unlogged_reader(row),
            spelling=_spelling(row),
            listed_on=None if row.get("created") else today,
        )
        for name, row in named.items()
    ]


def _spelling(row: Row) -> tuple[str, str, str]:
    return row["table_catalog"], row["table_schema"], row["table_name"]


def _unlogged_reader(row: Row) -> str | None:
    return unlogged_reader(is_iceberg=row.get("is_iceberg") == "YES", is_hybrid=row.get("is_hybrid") == "YES")
