"""Editing LookML's text, so that all else in the file stays as it is."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from connectors.bi.looker.syntax import Node, Shape

_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\n]*)?(?:\n|\Z)")
_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")
_COMMA = re.compile(r"[ \t]*,[ \t]*")
_CLOSING = re.compile(r"\s*(?:\}|\Z)")


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """One that lies inside another goes with it."""
    pieces, position = [""], 0
    for splice in [
        *sorted(set(splices), key=lambda each: (each.start, -each.end)),
        Splice(len(text), len(text)),
    ]:
        if splice.end >= position:
            if kept := text[position : splice.start] + splice.text:
                would_join_comment = kept.startswith("#") and pieces[-1][-1:].strip()
                pieces.append(f" {kept}" if would_join_comment else kept)
            position = splice.end
    return "".join(pieces)


def has_only_comments(text: str) -> bool:
    return all(line.strip()[:1] in ("", "#") for line in text.split("\n"))


def cutting(text: str, parent: Node, gone: set[Node]) -> list[Splice]:
    """Takes these children out of a block or a list. Comments on lines of their own stay."""
    if parent.shape is Shape.LIST:
        return _items(text, parent, gone)
    runs: list[Splice] = []
    for node in parent.children:
        if node in gone:
            is_next = runs and not text[runs[-1].end : node.start].strip()
            runs.append(Splice(runs.pop().start if is_next else node.start, node.end))
    return [_with_blank_lines(text, _whole_lines(text, run)) for run in runs]


def hiding(text: str, block: Node) -> Splice:
    for hidden in block.all("hidden")[-1:]:
        return Splice(hidden.start, hidden.end, "hidden: yes")
    opened = text.index("{", block.start) + 1
    if not (block.children and (rest := _REST_OF_LINE.match(text, opened))):
        return Splice(opened, opened, " hidden: yes" + " " * (not text[opened].isspace()))
    first = block.children[0].start
    return Splice(rest.end(), rest.end(), f"{text[_line_start(text, first) : first]}hidden: yes\n")


def _items(text: str, parent: Node, gone: set[Node]) -> list[Splice]:
    """Each goes with the comma after it. If the last does, so does the comma that would be left over."""
    splices = []
    for item in parent.children:
        if item in gone:
            comma = _COMMA.match(text, item.end) or re.compile(r"\s*,[ \t]*").match(text, item.end)
            splices.append(_whole_lines(text, Splice(item.start, comma.end() if comma else item.end)))
    kept = [item for item in parent.children if item not in gone]
    last = parent.children[-1]
    if (
        kept
        and last in gone
        and not _COMMA.match(text, last.end)
        and (left := _COMMA.match(text, kept[-1].end))
    ):
        splices.append(Splice(left.start(), left.end()))
    return splices


def _whole_lines(text: str, span: Splice) -> Splice:
    """With its indent, and any comment at its end, if it has its lines to itself."""
    start, rest = _line_start(text, span.start), _REST_OF_LINE.match(text, span.end)
    return Splice(start, rest.end()) if rest and not text[start : span.start].strip() else span


def _with_blank_lines(text: str, span: Splice) -> Splice:
    """So that no gap doubles, and none is left at either end of a block."""
    if span.start != _line_start(text, span.start):
        return span
    above = _line_start(text, max(span.start - 1, 0))
    previous = text[above : span.start].strip()
    blank = _BLANK_LINES.match(text, span.end)
    if not previous and _CLOSING.match(text, span.end):
        return Splice(above, span.end)
    return Splice(span.start, blank.end()) if blank and (not previous or previous.endswith("{")) else span


def _line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1
