"""An exported log in its platform's layout, and the SQL that makes the log's columns of it."""

from dataclasses import dataclass

from connectors.client_tags import client_tags_sql
from connectors.files.export import Export
from connectors.platforms import platforms
from connectors.platforms.layout import PLAIN, TEXT, USER, Layout
from connectors.platforms.platform import Platform

_REMEDY = "Export the log again with it, under a header row."


@dataclass(frozen=True)
class LogFile:
    number: int
    export: Export
    platform: Platform | None  # whose own columns it has

    @property
    def layout(self) -> Layout:
        return self.platform.layout if self.platform and self.platform.layout else PLAIN

    @property
    def time_column(self) -> str:
        names = self.layout.time_columns
        return next((name for name in names if name in self.export.columns), names[0])

    def client_tags(self, pattern: str) -> str:
        return client_tags_sql(self.layout.values["query_text"], self.layout.tags, pattern)

    def require_columns(self, *, text_only: bool) -> None:
        self.export.require(*TEXT, remedy=_REMEDY)
        if not text_only:
            self.export.require(*self.layout.time_columns, remedy=_REMEDY)
            self.export.require(*USER, remedy=_REMEDY)


def layouts() -> list[Layout]:
    return [PLAIN, *(platform.layout for platform in platforms().values() if platform.layout)]


def every_column() -> list[str]:
    return list(dict.fromkeys(name for layout in layouts() for name in layout.columns))


def platform_with(columns: frozenset[str]) -> Platform | None:
    return next((p for p in platforms().values() if p.layout and p.layout.recognises(columns)), None)


def log_sql(file: LogFile, rows: str, tag_pattern: str) -> str:
    """From the rows of `scripts.with_kin`: the log's columns, and an unreadable time as written."""
    values = file.layout.values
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
