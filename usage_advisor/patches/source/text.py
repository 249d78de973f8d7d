"""Replacements in a text, made so that the lines around them stay as they are."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from usage_advisor.patches.errors import Declined

_GONE = "\0"
_COMMENT = rf"(?:--|//|#)[^\n{{{_GONE}]*|/\*[^\n{{*]*\*/|\{{#[^\n#]*#\}}"
_EMPTIED_LINE = re.compile(rf"^[ \t]*{_GONE}[ \t{_GONE}]*(?:{_COMMENT})?\n", re.M)
_LINE_GONE = "\1"
_EMPTIED_IF = re.compile(
    rf"(?:^|(?<={_LINE_GONE}))[ \t]*\{{%-? *if\b[^%]*%\}}[\s{_LINE_GONE}]*\{{%-? *endif *-?%\}}[ \t]*\n", re.M
)
_DOUBLE_GAP = re.compile(rf"(?<=\n\n)(?:{_LINE_GONE}+[ \t]*\n)+")


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


def edited(text: str, edits: Iterable[Edit]) -> str:
    parts, position = [], 0
    for edit in sorted(set(edits)):
        if edit.start < position:
            raise Declined("its columns differ between branches of its Jinja")
        parts += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join(parts) + text[position:]


def edited_sql(text: str, edits: Iterable[Edit]) -> str:
    """As `edited`. A line that is left with only its comment goes too, as do the gaps of deletions."""
    marked = edited(text, (edit._replace(text=edit.text or _GONE) for edit in edits))
    marked = _EMPTIED_LINE.sub(_LINE_GONE, marked)
    marked = _EMPTIED_IF.sub(lambda found: _LINE_GONE if _LINE_GONE in found[0] else found[0], marked)
    marked = _DOUBLE_GAP.sub("", marked).replace(_LINE_GONE, "")
    marked = re.sub(rf"(?<![ \t])[ \t]*{_GONE}[ \t{_GONE}]*$", "", marked, flags=re.M)
    marked = re.sub(rf"(?<=[ \t]){_GONE}[ \t{_GONE}]*", "", marked)
    return marked.replace(_GONE, "")


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    found = text.find("\n", position)
    return len(text) if found < 0 else found


def line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
