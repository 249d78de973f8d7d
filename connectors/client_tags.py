"""Client tags: the fragments of a query's comments, tag and labels that say who is behind it.

Every engine extracts them alike, before any grouping:

1. Join, with line feeds: the text's `LEADING_COMMENTS`, its `TRAILING_COMMENTS`, and its tag
   (Snowflake) or its labels as `key=value` lines and `job_id=...` (BigQuery).
2. Keep the matches of the caller's pattern, joined with line feeds.

What changes on every run (request ids, hashes) is thus left behind, and so is the body of the
query, where a filter's value could pass for a tag. All patterns keep to what Snowflake's POSIX
engine and RE2 (DuckDB, BigQuery) share: plain groups, no lazy quantifiers and no flags.
"""

import re
from collections.abc import Sequence

from connectors.duck import literal

BLOCK_COMMENT = r"/\*([^*]|\*+[^*/])*\*+/"
LEADING_COMMENTS = rf"^(\s|(--|#|//)[^\n]*|{BLOCK_COMMENT})+"
TRAILING_COMMENTS = rf"(\s|;|--[^\n]*|{BLOCK_COMMENT})+$"


def for_re2(pattern: str) -> str:
    """Stop the groups from capturing: BigQuery allows only one that does, and RE2 is faster without."""
    return re.sub(r"\\.|\[(?:\\.|[^\]])+\]|\((?!\?)", lambda m: "(?:" if m[0] == "(" else m[0], pattern)


def client_tags_sql(text: str, tags: Sequence[str], pattern: str) -> str:
    """DuckDB's SQL for a row's client tags, or null if it has none. `text` and `tags` are SQL too."""
    ends = (LEADING_COMMENTS, TRAILING_COMMENTS)
    comments = [f"regexp_extract({text}, {literal(for_re2(end))})" for end in ends]
    places = f"concat_ws(chr(10), {', '.join([*comments, *tags])})"
    return f"list_aggr(regexp_extract_all({places}, {literal(for_re2(pattern))}), 'string_agg', chr(10))"
