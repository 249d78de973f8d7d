"""Whether the server's settings make it log every statement, and the statements that would."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from connectors.platforms.postgres import sql
from connectors.platforms.postgres.log import PREFIX
from connectors.platforms.postgres.session import Session
from connectors.platforms.tables import Row

_OF_SESSION = ("user", "database user", "client")
_LOG_ALL = "SET log_min_duration_statement = 0;"
_RELOAD = "SELECT pg_reload_conf(); On a managed service, set it in the parameter group or flags."


@dataclass(frozen=True)
class Flaw:
    text: str  # the cause and the remedy
    loses_reads: bool


def flaws(session: Session) -> list[Flaw]:
    rows = session.select(sql.SETTINGS)
    settings = {row["name"]: row["setting"] for row in rows}
    # A session is shown only its own value, so a setting of our role hides the server's.
    shared = {row["name"]: row["setting"] for row in rows if row["source"] not in _OF_SESSION}
    overrides = session.select(sql.OVERRIDES)
    coverage = _of_roles(shared, overrides) if _logs_all(shared) else [_of_server(shared, overrides)]
    return [*coverage, *_of_format(settings)]


def _of_server(shared: Mapping[str, str], overrides: list[Row]) -> Flaw:
    threshold = shared.get("log_min_duration_statement")
    if threshold is None:
        text = (
            "The profile's role has a log_min_duration_statement of its own, which hides the server's. "
            f"Reset the role's, and run: ALTER SYSTEM {_LOG_ALL}"
        )
    else:
        origins = ["SYSTEM", *(_altered(row) for row in overrides if not row["role"])]
        text = (
            f"log_min_duration_statement is {threshold}, which hides reads. "
            f"Run: ALTER {origins[-1]} {_LOG_ALL}"
        )
    return Flaw(f"{text} {_RELOAD}", loses_reads=True)


def _of_roles(shared: Mapping[str, str], overrides: list[Row]) -> Iterator[Flaw]:
    of_role = defaultdict(list)
    for row in overrides:
        if row["role"]:
            of_role[row["role"]].append(row)
    for role, rows in of_role.items():
        if not _logs_all({**shared, **{row["name"]: row["setting"] for row in rows}}):
            remedy = f"Run: ALTER {_altered(rows[-1])} {_LOG_ALL}"
            yield Flaw(f"Some reads by {role} are not logged. {remedy}", loses_reads=True)


def _logs_all(settings: Mapping[str, str]) -> bool:
    def is_zero(name: str) -> bool:
        return bool(re.fullmatch(r"0\s*[a-z]*", settings.get(name, "")))

    if is_zero("log_min_duration_statement") or settings.get("log_statement", "").lower() == "all":
        return True
    return is_zero("log_min_duration_sample") and settings.get("log_statement_sample_rate") == "1"


def _altered(override: Row) -> str:
    """What an ALTER must name to reach it."""
    role, database = override["role"], override["database"]
    if role:
        return f"ROLE {_quoted(role)}" + (f" IN DATABASE {_quoted(database)}" if database else "")
    return f"DATABASE {_quoted(database)}" if database else "ROLE ALL"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _of_format(settings: Mapping[str, str]) -> Iterator[Flaw]:
    def change(name: str, value: str, cause: str, *, loses_reads: bool = False) -> Flaw:
        return Flaw(f"{cause} Run: ALTER SYSTEM SET {name} = '{value}'; {_RELOAD}", loses_reads)

    prefix = settings["log_line_prefix"]
    tells_enough = re.search("%[tm]", prefix) and "[%p]" in prefix and re.search("%u@%d|user=%u", prefix)
    is_structured = re.search("jsonlog|csvlog", settings["log_destination"].lower())
    if is_structured and settings["logging_collector"] == "off":
        cause = "The server writes no jsonlog or csvlog without its collector."
        remedy = "Run: ALTER SYSTEM SET logging_collector = on; Then restart the server."
        yield Flaw(f"{cause} {remedy}", loses_reads=False)
    if not (tells_enough or is_structured):
        yield change("log_line_prefix", PREFIX, "The log's lines do not say who ran each statement.")
    if settings["log_min_messages"] in ("fatal", "panic"):
        yield change("log_min_messages", "warning", "No statement reaches the log.", loses_reads=True)
    if settings["log_min_error_statement"] in ("log", "fatal", "panic"):
        yield change("log_min_error_statement", "error", "Statements that fail are not logged.")
    if not re.match(r"$|C\b|POSIX|en", settings["lc_messages"], re.IGNORECASE):
        yield change("lc_messages", "C", "The log may be in another language than English.")
