"""An export of INFORMATION_SCHEMA.COLUMNS."""

from contextlib import ExitStack
from pathlib import Path

from connectors.catalog import CatalogColumn, Table
from connectors.duck import connect
from connectors.errors import InputError
from connectors.files.export import open_export, reading
from connectors.names import table_name

_REQUIRED = ("table_catalog", "table_schema", "table_name", "column_name")
_COLUMNS = (*_REQUIRED, "ordinal_position", "data_type", "deleted", "is_hidden")
_NOT_DELETED = ("", "false", "0", "null", "none", "nat", "nan", "n/a")
_REMEDY = "Export INFORMATION_SCHEMA.COLUMNS again, whole and under a header row."


def read_catalog(path: str | Path) -> dict[str, Table]:
    """The tables that the export lists, by `table_name`."""
    path = Path(path).expanduser()
    with ExitStack() as cleanup, connect() as db, reading(path):
        export = open_export(db, path, _COLUMNS, cleanup)
        for name in _REQUIRED:
            export.require(name, remedy=_REMEDY)
        rows = db.execute(f"""
            select table_catalog::varchar, table_schema::varchar, table_name::varchar,
                list(column_name::varchar order by position),
                list(coalesce(data_type::varchar, '') order by position)
            from (
                select *, (try_cast(ordinal_position as double), row_number() over ()) as position
                from {export.rows}
            )
            where coalesce(lower(trim(deleted::varchar)), '') in {_NOT_DELETED}
                and is_hidden::varchar is distinct from 'YES'  -- BigQuery's pseudo-columns
            group by all order by all
        """).fetchall()
    if not rows:
        raise InputError(f"{path} lists no columns. {_REMEDY}")
    tables: dict[str, Table] = {}
    for *parts, names, types in rows:
        if not parts[-1] or None in names:
            raise InputError(f"{path} has a row without a table_name or column_name. {_REMEDY}")
        name = table_name(*parts)
        table = tables.setdefault(name, Table(name, {}, spelling=tuple(filter(None, parts))))
        table.columns.update(zip(map(str.lower, names), map(CatalogColumn, names, types), strict=True))
    return tables
