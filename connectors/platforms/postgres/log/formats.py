"""The three formats in which PostgreSQL writes its log, each read in pieces as the same entries."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json

from connectors.errors import InputError
from connectors.files.decoding import unzipped

_PIECE = 8 << 20  # characters
_LONGEST_ENTRY = 64 << 20
_HEAD = 64 << 10
_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)? [-+\w]+"

# jsonlog's names for the fields that we read, and their places in csvlog.
_FIELDS = {
    "timestamp": 0,
    "user": 1,
    "dbname": 2,
    "pid": 3,
    "session_id": 5,
    "line_num": 6,
    "session_start": 8,
    "error_severity": 11,
    "message": 13,
    "detail": 14,
    "statement": 19,
    "application_name": 22,
}
_SCHEMA = pa.schema([(name, pa.int64() if name in ("pid", "line_num") else pa.string()) for name in _FIELDS])


class Format(Protocol):
    name: str  # as `log_destination` has it
    entries_sql: str  # from `piece`, which `parse` made: one row for each entry, with `_FIELDS`

    def recognises(self, head: str) -> bool: ...

    def whole_length(self, text: str) -> int:
        """How much of the text is whole entries, whatever may follow it."""

    def finished_part(self, last: str) -> str:
        """Of what is left at a file's end: the server may be writing it."""

    def parse(self, text: str) -> pa.Table: ...


class JsonLog:
    name = "jsonlog"
    entries_sql = "from piece"

    def recognises(self, head: str) -> bool:
        return bool(re.match(r'\s*\{(.*"error_severity"\s*:|"timestamp":"[^"]*("(,"user".*)?)?$)', head))

    def whole_length(self, text: str) -> int:
        return text.rfind("\n") + 1

    def finished_part(self, last: str) -> str:
        return last if re.fullmatch(r'\{(?:[^"]|"(?:[^"\\]|\\.)*+")*\}\s*', last) else ""

    def parse(self, text: str) -> pa.Table:
        data = text.encode()
        options = pyarrow.json.ParseOptions(explicit_schema=_SCHEMA, unexpected_field_behavior="ignore")
        whole = pyarrow.json.ReadOptions(block_size=len(data) + 1)
        return pyarrow.json.read_json(pa.BufferReader(data), whole, options)


class CsvLog:
    """It has no header. Version 13 added a field to the 23, and version 14 two more."""

    name = "csvlog"
    entries_sql = "from piece"

    def recognises(self, head: str) -> bool:
        return bool(re.match(rf'\s*"?{_TIME}"?,(?:[^,\n]*,){{2}}"?\d+"?,[^,\n]*,"?\w+\.\w+"?,', head))

    def whole_length(self, text: str) -> int:
        end = text.rfind("\n")
        quotes = text.count('"', 0, max(end, 0))
        while end > 0 and quotes % 2:  # that line break is inside a statement
            before = text.rfind("\n", 0, end)
            quotes -= text.count('"', before + 1, end)
            end = before
        return end + 1

    def finished_part(self, last: str) -> str:
        unquoted = re.sub(r'"[^"]*"', "", last)
        is_whole = '"' not in unquoted and unquoted.count(",") >= _FIELDS["application_name"]
        return last if is_whole else ""

    def parse(self, text: str) -> pa.Table:
        data = text.encode()
        types = {f"f{place}": _SCHEMA.field(name).type for name, place in _FIELDS.items()}
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(autogenerate_column_names=True, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=[""], strings_can_be_null=True
            ),
        )
        return table.rename_columns(_SCHEMA.names)


_SEVERITY = "LOG|ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|DEBUG"
_ADDENDUM = "DETAIL|HINT|QUERY|CONTEXT|LOCATION|STATEMENT"
_HEAD_OF_LINE = rf"^([^\x00]*?)\b({_SEVERITY}|{_ADDENDUM}):  "
_LOGIN = r"(?:\((\d+)\))?[: ]([^: ]*)@([^@: ]*)[: ]"


class StderrLog:
    """Each line starts with `log_line_prefix`, and a tab continues the line before."""

    name = "stderr"
    # RDS's prefix is `%t:%r:%u@%d:[%p]:`, Debian's `%m [%p] %q%u@%d `, and many have `user=%u,db=%d,app=%a`.
    entries_sql = rf"""
        with heads as (
            select *, regexp_extract(line, '{_HEAD_OF_LINE}', ['prefix', 'label']) as head from piece
        ), lines as (
            select number, head.prefix, head.label,
                replace(line[length(head.prefix || head.label) + 4:], chr(0), chr(10)) as body
            from heads
        ), gathered as (
            select entry,
                any_value(prefix) filter (number = entry) as prefix,
                any_value(label) filter (number = entry) as error_severity,
                any_value(body) filter (number = entry) as message,
                any_value(body) filter (label = 'DETAIL') as detail,
                any_value(body) filter (label = 'STATEMENT') as statement
            from (
                select *, max(number) filter (regexp_full_match(label, '{_SEVERITY}'))
                    over (order by number) as entry
                from lines
            )
            group by entry
        ), prefixed as (
            select *, regexp_extract(prefix, '{_LOGIN}', ['port', 'role', 'db']) as login
            from gathered
        )
        select
            regexp_extract(prefix, '{_TIME}') as timestamp,
            coalesce(found(prefix, '\buser=([^,\s]*)'), nullif(login.role, '')) as user,
            coalesce(found(prefix, '\b(?:db|database)=([^,\s]*)'), login.db) as dbname,
            try_cast(found(prefix, '\[(\d+)\]') as bigint) as pid,
            nullif(login.port, '') as session_id,  -- with the process id, the client's port tells the session
            null::bigint as line_num,
            null::varchar as session_start,
            error_severity,
            regexp_replace(message, '^[0-9A-Z]{{5}}: ', '') as message,  -- a verbose log's SQLSTATE
            detail,
            statement,
            nullif(found(prefix, '\bapp=([^,]*[^,\s])'), '[unknown]') as application_name
        from prefixed
        order by entry
    """

    def recognises(self, head: str) -> bool:
        first_line = rf'\A(?:[^"\n\t,]*[ :\]])?(?:{_SEVERITY}):  '
        later_line = rf'(?m)^{_TIME}[ :][^"\n\t]*\[\d+\][^"\n\t]*?(?:{_SEVERITY}):  '
        return bool(re.match(first_line, head) or re.search(later_line, head))

    def whole_length(self, text: str) -> int:
        """Up to the last entry, which the next line may continue."""
        starts_entry = re.compile(rf"(?![\t ])(?:(?!{_ADDENDUM}).)*?\b(?:{_SEVERITY}):  ")
        end = len(text)
        while (end := text.rfind("\n", 0, end)) >= 0:
            if starts_entry.match(text, end + 1):
                break
        return end + 1

    def finished_part(self, last: str) -> str:
        if last.endswith(("\n", ";", " ms")):
            return last
        before, _, line = last.rpartition("\n")
        return "" if line[:1].isspace() else before

    def parse(self, text: str) -> pa.Table:
        # An editor may have made spaces of the tabs, or stripped those of empty lines.
        joined = pc.replace_substring_regex(pa.array([text.replace("\r\n", "\n")]), r"\n+[\t ]", "\0")
        lines = pc.list_flatten(pc.split_pattern(joined, "\n"))
        return pa.table({"number": pa.arange(0, len(lines)), "line": lines})


FORMATS: tuple[Format, ...] = (JsonLog(), CsvLog(), StderrLog())  # those that tell more come first


def format_of(path: Path) -> Format | None:
    with _opened(path) as stream:
        head = stream.read(_HEAD)
    return next((each for each in FORMATS if each.recognises(head)), None)


def pieces(path: Path, log_format: Format) -> Iterator[pa.Table]:
    """All but an entry that is still being written, which a later read will find whole."""
    rest, at_end = "", False
    with _opened(path) as stream:
        while not at_end:
            more = stream.read(_PIECE)
            at_end = len(more) < _PIECE
            text = rest + more.replace("\0", "")  # a crash leaves these, and no statement holds one
            length = log_format.whole_length(text)
            whole, rest = text[:length], text[length:]
            if len(rest) > _LONGEST_ENTRY:
                raise InputError(
                    f"{path} has an entry of over {_LONGEST_ENTRY >> 20} MB, or a quote that is never "
                    "closed. Remove that entry."
                )
            if at_end:
                whole += log_format.finished_part(rest) + "\n"
            if whole.strip():
                yield _parsed(path, log_format, whole)


def _parsed(path: Path, log_format: Format, text: str) -> pa.Table:
    try:
        return log_format.parse(text)
    except (pa.ArrowInvalid, pa.ArrowKeyError):  # their words quote the entry
        raise InputError(
            f"{path} has an entry that is malformed for {log_format.name}. Copy the file from the server "
            "again, or remove that entry."
        ) from None


def _opened(path: Path) -> io.TextIOWrapper:
    """The server copies its clients' bytes, valid or not. UTF-16 is what PowerShell saves a download as."""
    stream = unzipped(path)
    is_utf16 = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    stream.seek(0)
    return io.TextIOWrapper(stream, "utf-16" if is_utf16 else "utf-8-sig", errors="replace", newline="")
