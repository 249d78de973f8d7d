"""An export of SYS_QUERY_HISTORY, with the pieces of its long texts from SYS_QUERY_TEXT."""

from connectors.platforms.layout import TEXT, USER, Layout, Pieces
from connectors.platforms.syntax import CUT_SHORT

# An export that has all the columns of any of these is Redshift's.
_SIGNS = (
    *({name} for name in ("query_label", "result_cache_hit", "generic_query_hash", "usename")),
    {"elapsed_time", "user_id"},
    {"elapsed_time", "username"},
    {"sequence", "text"},
)
_USERS = ("username", "usename", *USER, "user_id")

# The log writes a line end as \n and doubles a backslash, so a text with a real line end is plain already.
# A piece holds 4,000 bytes at most, often fewer, and a `|` takes the room of two.
_MACROS = r"""
create macro redshift_unescaped(text) as case when contains(text, chr(10)) then text else array_to_string(
    [replace(replace(part, '\n', chr(10)), '\r', chr(13)) for part in string_split(text, '\\')], '\') end;

create macro redshift_fills_a_piece(text) as length(text) <= 4000 and not contains(text, chr(10))
    and strlen(text) + length(text) - length(replace(text, '|', '')) >= 3800;
"""

_FIRST_PIECE = "coalesce(nullif(coalesce(query_text::varchar, query::varchar), 'NULL'), '')"
_HAS_PIECES = f"starts_with(joined_text, left(rtrim({_FIRST_PIECE}), 200))"
_IS_CUT = f"if({_HAS_PIECES}, lacks_a_piece, redshift_fills_a_piece({_FIRST_PIECE}))"
_STATUS = "lower(as_text(status))"

LAYOUT = Layout(
    recognises=lambda columns: any(sign <= columns for sign in _SIGNS),
    takes_plain_files=True,
    own_columns=(*sorted(set().union(*_SIGNS)), *_USERS, "status"),
    text_columns=(*TEXT, "text"),
    user_columns=_USERS,
    pieces=Pieces(id="as_text(query_id)", number="as_whole(sequence, 'sequence')", text="text::varchar"),
    # The first user is Redshift itself.
    rows="""(from {rows} where as_text(user_id) is distinct from '1'
        and coalesce(as_text(username), as_text(usename), '') <> 'rdsdb')""",
    own_values={
        "query_text": f"""redshift_unescaped(if({_HAS_PIECES}, joined_text, {_FIRST_PIECE}))
            || if({_IS_CUT}, '{CUT_SHORT}', '')""",
        "user_name": f"coalesce({', '.join(f'as_text({name})' for name in _USERS)})",
        "succeeded": f"coalesce({_STATUS} = 'success', true)",
        "is_running": f"{_STATUS} not in ('success', 'failed', 'canceled')",
        "seconds": "as_whole(elapsed_time, 'elapsed_time') / 1e6",
    },
    tags=("as_text(query_label)", "as_text(query_tag)"),
    macros=_MACROS,
)
