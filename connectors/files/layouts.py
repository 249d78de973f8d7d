"""An exported log in its platform's layout, and the SQL that makes the log's columns of it."""

from dataclasses import dataclass

from connectors.client_tags import client_tags_sql
from connectors.files.export import Export
from connectors.platforms import platforms
from connectors.platforms.layout import PLAIN, TEXT, Layout
from connectors.platforms.platform import Platform

_REMEDY = "Export the log again with it, under a header row."


@dataclass(frozen=True)
class LogFile:
    number: int
    export: Export
    platform: Platform | None  # whose layout it has
    layout: Layout

    @property
    def time_column(self) -> str:
        names = self.layout.time_columns
        return next((name for name in names if name in self.export.columns), names[0])

    @property
    def has_pieces_alone(self) -> bool:
        return bool(self.layout.pieces) and self.export.columns.isdisjoint(TEXT)

    def client_tags(self, pattern: str) -> str:
        return client_tags_sql(self.layout.values["query_text"], self.layout.tags, pattern)

    def require_columns(self, *, text_only: bool) -> None:
        self.export.require(*self.layout.text_columns, remedy=_REMEDY)
        if not (text_only or self.has_pieces_alone):
            self.export.require(*self.layout.time_columns, remedy=_REMEDY)
            self.export.require(*self.layout.user_columns, remedy=_REMEDY)


def layouts() -> list[Layout]:
    return [PLAIN, *(layout for platform in platforms().values() for layout in platform.layouts)]


def every_column() -> list[str]:
    return list(dict.fromkeys(name for layout in layouts() for name in layout.columns))


def recognised(number: int, export: Export, dialect: str | None) -> LogFile:
    """By its columns, which the platform of `dialect` gets to claim first."""
    for platform in sorted(platforms().values(), key=lambda platform: platform.dialect != dialect):
        for layout in platform.layouts:
            takes_it = layout.takes_plain_files and platform.dialect == dialect
            if takes_it or layout.recognises(export.columns):
                return LogFile(number, export, platform, layout)
    return LogFile(number, export, None, PLAIN)


def log_sql(file: LogFile, rows: str, tag_pattern: str) -> str:
    """From the rows of `scripts.with_kin`: the log's columns, and an unreadable time as written."""
    values = file.layout.values
    rows = file.layout.rows.replace("{rows}", rows)
    return f"""
    select * replace (
            if(is_timely, start_time, null) as start_time,
            if(has_children, 0, queries) as queries,
            if(has_children, null, seconds) as seconds,
            if(has_children, null, cost) as cost,
            if(len(access_history) > 0, list_sort(list_distinct(access_history)), null) as access_history),
        {file.number} as file_number
    from (
        select *, year(start_time) between 2000 and 2099 as is_timely from (
            select {", ".join(f"{sql} as {name}" for name, sql in values.items())},
                as_moment({file.time_column}) as start_time,
                {file.time_column}::varchar as written_time,
                concat_ws(chr(10), parent_tags, {file.client_tags(tag_pattern)}) as client_tags,
                has_children
            from {rows}))"""
