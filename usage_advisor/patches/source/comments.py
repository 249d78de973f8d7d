"""Which comments go with a line that is cut."""

import re
from collections.abc import Iterator

from connectors.text_edits import Edit, line_start

SQL = re.compile(r"[ \t]*((--|//).*|/\*((?!\*/).)*\*/|\{#((?!#\}).)*#\})[ \t]*\n")
YAML = re.compile(r"[ \t]*#.*\n")
_LONGEST_HEADING = 3  # words


def above(
    text: str, start: int, name: str = "", *, has_followers: bool = False, line: re.Pattern[str] = SQL
) -> Iterator[Edit]:
    """The lines of comment just above what starts a line.

    With `has_followers`, lines that stay come right after it, and a heading over them all is kept.
    """
    end = first = line_start(text, start)
    if text[end:start].strip(" \t,"):
        return
    while first and _is_prose(text[line_start(text, first - 1) : first], line):
        first = line_start(text, first - 1)
    words = re.findall(r"\w+", text[first:end].lower())
    is_heading = len(words) <= _LONGEST_HEADING or text.endswith("\n\n", 0, first)
    if first < end and (name in words or not (has_followers and is_heading)):
        yield Edit(first, end - 1)


def _is_prose(text: str, line: re.Pattern[str]) -> bool:
    """Not Jinja that dbt runs, as in `-- depends_on`, nor a neighbour that was commented out."""
    return bool(line.fullmatch(text)) and not re.search(r"\{[{%]|^\W+[\w.]+( as \w+)?,\s*$|^\s*# *- ", text)
