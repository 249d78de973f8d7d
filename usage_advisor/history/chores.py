"""DuckDB's SQL for the rewrites of `connectors.platforms.chores`, over rows of the log."""

from collections.abc import Iterable

from connectors.client_tags import for_re2
from connectors.duck import literal
from connectors.platforms.chores import HAS_RUN_NAME, IS_CHORE, NAMES, VALUES, Rewrite


def is_unsteady_sql(refresh: Rewrite | None) -> str:
    """Whether a rewrite may change the row."""
    names = "if(query_text = '', concat_ws(' ', destination, access_history::varchar), destination)"
    in_text = "|".join([HAS_RUN_NAME, IS_CHORE, *([refresh.pattern] if refresh else [])])
    return f"{_matches('query_text', in_text)} or {_matches(names, HAS_RUN_NAME)}"


def steady_sql(rows: str, refresh: Rewrite | None) -> str:
    """A refresh also gets its table as destination, and loses its session, which means nothing to it."""
    refreshed, text = "''", "query_text"
    if refresh:
        refreshed = f"regexp_extract(query_text, {literal(refresh.pattern)}, 1, 'i')"
        text = _rewritten(text, [refresh])
    return f"""
        select * exclude (refreshed, named) replace (
            case when {_matches("named", IS_CHORE)} then {_rewritten("named", VALUES)} else named end
                as query_text,
            if(refreshed = '', database_name, null) as database_name,
            if(refreshed = '', schema_name, null) as schema_name,
            {_rewritten("if(refreshed = '', destination, refreshed)", NAMES)} as destination,
            [{{'table': {_rewritten("seen.table", NAMES)}, 'column': seen.column}} for seen in access_history]
                as access_history)
        from (
            select *, lower(replace({refreshed}, '"', '')) as refreshed, {_rewritten(text, NAMES)} as named
            from {rows})"""


def _matches(text: str, pattern: str) -> str:
    return f"regexp_matches({text}, {literal(for_re2(pattern))}, 'i')"


def _rewritten(text: str, rewrites: Iterable[Rewrite]) -> str:
    for rewrite in rewrites:
        text = f"regexp_replace({text}, {literal(rewrite.pattern)}, {literal(rewrite.replacement)}, 'gi')"
    return text
