"""Exports of INFORMATION_SCHEMA: the columns of tables, their types, and the SQL of views and routines."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from duckdb import DuckDBPyConnection

from connectors.catalog import CatalogColumn, ObjectKind, Table, kind_of, unlogged_reader
from connectors.duck import connect
from connectors.errors import InputError
from connectors.files.export import Export, open_export, reading
from connectors.files.finding import find_files
from connectors.names import table_name
from connectors.platforms import routines
from connectors.platforms.routines import Row

_NAME = ("table_catalog", "table_schema", "table_name")
_FACTS = ("column_name", "table_type", "view_definition")  # a row about a table has one of these
_FLAGS = ("is_dynamic", "is_iceberg", "is_hybrid")
_DETAILS = ("ordinal_position", "deleted", "is_hidden", "bytes", "size_bytes")
_COLUMNS = tuple(dict.fromkeys((*_NAME, *_FACTS, *_DETAILS, *_FLAGS, *routines.COLUMNS)))
_NOT_DELETED = ("", "false", "0", "null", "none", "nat", "nan", "n/a")
_VIEWS = (ObjectKind.VIEW, ObjectKind.MATERIALIZED_VIEW, ObjectKind.DYNAMIC_TABLE)
_REMEDY = "Export INFORMATION_SCHEMA.COLUMNS again, whole and under a header row."


def read_catalog(path: str | Path) -> dict[str, Table]:
    """What a file, a folder or a glob of exports lists, by `table_name` and `routine_name`."""
    tables: dict[str, Table] = {}
    routine_rows: list[Row] = []
    for file in find_files([path], "catalog"):
        with ExitStack() as cleanup, connect() as db, reading(file):
            export = open_export(db, file, _COLUMNS, cleanup)
            _list(db, export)
            for table in _tables(db, file):
                tables[table.name] = _merged(tables.get(table.name), table)
            routine_rows += _routine_rows(db)
    tables |= {routine.name: routine for routine in routines.routines(routine_rows)}
    if not tables:
        raise InputError(f"{path} lists no columns. {_REMEDY}")
    return tables


def _list(db: DuckDBPyConnection, export: Export) -> None:
    """Make the view `listed`: what still exists, as text."""
    if export.columns.isdisjoint(routines.NAME_COLUMNS):
        for name in _NAME:
            export.require(name, remedy=_REMEDY)
        if export.columns.isdisjoint(_FACTS):
            export.require("column_name", remedy=_REMEDY)
    # A column or a table may be called NULL.
    texts = (
        f"{name}::varchar as {name}"
        if name in (*_NAME, "column_name")
        else f"nullif(nullif({name}::varchar, ''), 'NULL') as {name}"
        for name in _COLUMNS
    )
    db.execute(f"""
        create view listed as
        select *, coalesce({", ".join(routines.NAME_COLUMNS)}) is not null as is_routine,
            (try_cast(ordinal_position as double), row_number() over ()) as position
        from (select {", ".join(texts)} from {export.rows})
        where coalesce(lower(trim(deleted)), '') in {_NOT_DELETED}
            and is_hidden is distinct from 'YES'  -- BigQuery's pseudo-columns""")


def _tables(db: DuckDBPyConnection, file: Path) -> Iterator[Table]:
    found = db.execute("""
        select [table_catalog, table_schema, table_name],
            list(column_name order by position) filter (is_column),
            list(coalesce(data_type, '') order by position) filter (is_column),
            max(if(is_dynamic = 'YES', 'dynamic table', table_type)), max(view_definition), max(ddl),
            bool_or(is_iceberg = 'YES'), bool_or(is_hybrid = 'YES'),
            max(try_cast(coalesce(bytes, size_bytes) as bigint))
        from (
            -- A file that writes null as NULL does so in the rows that are about a whole table.
            select *, coalesce(table_type, view_definition) is null
                or coalesce(nullif(column_name, 'NULL'), data_type) is not null as is_column
            from listed where not is_routine)
        group by all order by all""").fetchall()
    for parts, names, types, table_type, view_definition, ddl, is_iceberg, is_hybrid, size in found:
        if not parts[-1] or None in (names or ()):
            raise InputError(f"{file} has a row without a table_name or column_name. {_REMEDY}")
        kind = kind_of(table_type or (view_definition and "view"))
        yield Table(
            name=table_name(*parts),
            columns=_columns(names or [], types or []),
            kind=kind,
            definition=view_definition or (ddl if kind in _VIEWS else None),
            size_bytes=size,
            hidden_reader=unlogged_reader(is_iceberg=is_iceberg, is_hybrid=is_hybrid),
            spelling=tuple(filter(None, parts)),
        )


def _columns(names: list[str], types: list[str]) -> dict[str, CatalogColumn]:
    return {name.lower(): CatalogColumn(name, type) for name, type in zip(names, types, strict=True)}


def _merged(known: Table | None, table: Table) -> Table:
    """Each file may tell a part."""
    if not known:
        return table
    return replace(
        known,
        columns=known.columns | table.columns,
        kind=table.kind if known.kind is ObjectKind.UNKNOWN else known.kind,
        definition=known.definition or table.definition,
        size_bytes=known.size_bytes or table.size_bytes,
        hidden_reader=known.hidden_reader or table.hidden_reader,
    )


def _routine_rows(db: DuckDBPyConnection) -> list[Row]:
    found = db.execute(f"select {', '.join(routines.COLUMNS)} from listed where is_routine").fetchall()
    return [dict(zip(routines.COLUMNS, row, strict=True)) for row in found]
