"""Bringing a store of format 1 into an empty one of today's format."""

from dataclasses import dataclass
from datetime import datetime

import msgspec
from duckdb import DuckDBPyConnection

from connectors.catalog import CatalogColumn, ObjectKind, Table
from connectors.log import log_batch
from connectors.notices import Notice
from usage_advisor.history.folding import chunks, fold, script

# Format 1 kept its notices as sentences. These are the codes of those that outlast a sync, by their start.
_LASTING = {"Costs are": "no-costs", "Only the SQL": "no-access-history", "Some extract": "no-job-sources"}
_HIDING_READERS = {
    "Other accounts": "no-shares",
    "Subscribers": "no-shares",
    "Functions, streams": "no-dependencies",
    "The last sync": "unfinished",
}
_ROWS_AT_ONCE = 10_000

# Every sample and every sender, as the rows of a log.
_AS_A_LOG = """
    create temporary table old_rows as
    with reads as (
        select shape, list({'table': table_name, 'column': column_name} order by table_name, column_name)
            as access_history
        from old.witnessed group by shape)
    select row_number() over (order by position nulls last, shape, sender) - 1 as place,
        null::varchar as job_type, * from (
        select * exclude (text_hash), position = 0 as succeeded  -- so that the first stays first
        from old.samples left join reads using (shape)
        union all by name
        select * rename (marks as client_tags), '' as query_text from old.senders)"""
_GUESS_JOB_TYPES = """
    update old_rows set job_type = if(destination is null, 'extract', 'copy') where query_text = ''"""


@dataclass(frozen=True)
class _OldTable:
    name: str
    columns: dict[str, CatalogColumn]
    is_view: bool
    definition: str | None
    size_bytes: int | None
    created: datetime | None
    hidden_reader: str | None
    spelling: tuple[str, ...]

    def renewed(self) -> Table:
        fields = dict(vars(self))
        kind = ObjectKind.DYNAMIC_TABLE if self.definition else ObjectKind.TABLE
        return Table(kind=ObjectKind.VIEW if fields.pop("is_view") else kind, **fields)


def copy_history(db: DuckDBPyConnection, dialect: str) -> None:
    """From the database attached as `old`. Its texts are folded anew, to share shapes with those to come."""
    db.execute(_AS_A_LOG)
    if dialect == "bigquery":  # the one platform of format 1 that had jobs without SQL
        db.execute(_GUESS_JOB_TYPES)
    db.execute("create temporary table new_keys (place bigint, shape ubigint, sender ubigint)")
    [(total,)] = db.execute("select count(*) from old_rows").fetchall()
    done = 0
    while done < total:
        rows = db.sql(
            f"from old_rows where place >= {done} order by place limit {_ROWS_AT_ONCE}"
        ).to_arrow_table()
        for chunk in chunks(map(log_batch, rows.to_batches())):
            fold(db, chunk, dialect)
            db.execute("insert into new_keys select number + ?, shape, sender from folded", [done])
            done += chunk.num_rows
    db.execute(script("migration.sql"))


def old_catalog(document: str) -> tuple[dict[str, Table], list[Notice]]:
    tables, warnings = msgspec.json.decode(document, type=tuple[dict[str, _OldTable], list[str]])
    return {name: table.renewed() for name, table in tables.items()}, list(map(_notice, warnings))


def _notice(text: str) -> Notice:
    for start, code in _LASTING.items():
        if text.startswith(start):
            return Notice(code, text, lasts=True)
    for start, code in _HIDING_READERS.items():
        if text.startswith(start):
            loss, _, remedy = text.partition(". ")
            return Notice(code, f"{loss}.", remedy, hides_readers=True)
    return Notice("earlier", text)
