"""Functions, procedures, tasks, alerts and policies, from the rows of the views that list them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from connectors.catalog import ObjectKind, Table
from connectors.names import routine_name

Row = Mapping[str, Any]

_CODE = "create {type} {name}{signature} returns {returns} language {language} as {quoted_body}"


@dataclass(frozen=True)
class _Listing:
    """The columns in which one view names and defines its routines, and the statement that makes one."""

    database: str
    schema: str
    name: str
    body: str
    type: str  # unless the row has a `routine_type`
    statement: str

    def spelling(self, row: Row) -> tuple[str, ...]:
        return tuple(row[column] for column in (self.database, self.schema, self.name) if row.get(column))


def _standard(prefix: str, type: str) -> _Listing:
    columns = (f"{prefix}_{part}" for part in ("catalog", "schema", "name", "definition"))
    database, schema, name, body = columns
    return _Listing(database, schema, name, body, type, _CODE)


_LISTINGS = (
    _standard("routine", "function"),
    _standard("function", "function"),
    _standard("procedure", "procedure"),
    _Listing(
        "task_database", "task_schema", "task_name", "definition", "task", "create task {name} as {body}"
    ),
    _Listing(
        database="alert_database",
        schema="alert_schema",
        name="alert_name",
        body="condition",
        type="alert",
        statement="create alert {name} if (exists ({body}\n)) then {action}",
    ),
    _Listing(
        database="policy_catalog",
        schema="policy_schema",
        name="policy_name",
        body="policy_body",
        type="row access policy",
        statement="create {type} {name} as () returns boolean -> {body}",
    ),
)
_LANGUAGES = ("function_language", "procedure_language", "external_language")

NAME_COLUMNS = tuple(listing.name for listing in _LISTINGS)
COLUMNS = (
    *(name for each in _LISTINGS for name in (each.database, each.schema, each.name, each.body)),
    *(*_LANGUAGES, "routine_type", "argument_signature", "data_type", "action", "ddl"),
)


def routines(rows: Iterable[Row]) -> list[Table]:
    """One for each name, with all its overloads. It has no definition if the warehouse shows none."""
    statements: dict[str, list[str | None]] = defaultdict(list)
    spellings = {}
    for row in rows:
        listing = next(listing for listing in _LISTINGS if row.get(listing.name))
        name = routine_name(*listing.spelling(row))
        spellings[name] = listing.spelling(row)
        statements[name].append(row.get("ddl") or _statement(listing, row))
    return [
        Table(name, {}, ObjectKind.ROUTINE, _joined(texts), spelling=spellings[name])
        for name, texts in statements.items()
    ]


def _statement(listing: _Listing, row: Row) -> str | None:
    body = row.get(listing.body)
    if not body:
        return None
    return listing.statement.format(
        type=(row.get("routine_type") or listing.type).lower(),
        name=".".join('"' + part.replace('"', '""') + '"' for part in listing.spelling(row)),
        signature=row.get("argument_signature") or "()",
        returns=row.get("data_type") or "varchar",
        language=next((row[column] for column in _LANGUAGES if row.get(column)), "sql").lower(),
        body=body,
        quoted_body=_quoted(body),
        action=row.get("action") or "select 1",
    )


def _quoted(body: str) -> str:
    if "$$" not in f"{body}$":
        return f"$${body}$$"
    return "'" + body.replace("\\", "\\\\").replace("'", "''") + "'"


def _joined(statements: list[str | None]) -> str | None:
    """The line feed ends any last comment."""
    return "\n;\n".join(sorted({text.rstrip("; \r\n") for text in statements if text})) or None
