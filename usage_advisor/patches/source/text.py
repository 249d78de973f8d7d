"""Replacements in a text, made so that the lines around them stay as they are."""

import re
from collections.abc import Iterable
from itertools import pairwise

from connectors.text_edits import Edit, with_edits
from usage_advisor.patches.errors import Declined

_GONE = "\0"
_COMMENT = rf"(?:--|//|#)[^\n{{{_GONE}]*|/\*[^\n{{*]*\*/|\{{#[^\n#]*#\}}"
_EMPTIED_LINE = re.compile(rf"^[ \t]*{_GONE}[ \t{_GONE}]*(?:{_COMMENT})?\n", re.M)
_LINE_GONE = "\1"
_EMPTIED_IF = re.compile(
    rf"(?:^|(?<={_LINE_GONE}))[ \t]*\{{%-? *if\b[^%]*%\}}[\s{_LINE_GONE}]*\{{%-? *endif *-?%\}}[ \t]*\n", re.M
)
_DOUBLE_GAP = re.compile(rf"(?<=\n\n)(?:{_LINE_GONE}+[ \t]*\n)+")


def edited(text: str, edits: Iterable[Edit]) -> str:
    ordered = sorted(set(edits))
    if any(later.start < earlier.end for earlier, later in pairwise(ordered)):
        raise Declined("its columns differ between branches of its Jinja")
    return with_edits(text, ordered)


def edited_sql(text: str, edits: Iterable[Edit]) -> str:
    """As `edited`. A line that is left with only its comment goes too, as do the gaps of deletions."""
    marked = edited(text, (edit._replace(text=edit.text or _GONE) for edit in edits))
    marked = _EMPTIED_LINE.sub(_LINE_GONE, marked)
    marked = _EMPTIED_IF.sub(lambda found: _LINE_GONE if _LINE_GONE in found[0] else found[0], marked)
    marked = _DOUBLE_GAP.sub("", marked).replace(_LINE_GONE, "")
    marked = re.sub(rf"(?<![ \t])[ \t]*{_GONE}[ \t{_GONE}]*$", "", marked, flags=re.M)
    marked = re.sub(rf"(?<=[ \t]){_GONE}[ \t{_GONE}]*", "", marked)
    return marked.replace(_GONE, "")
