"""Editing LookML's text, so that all else in the file stays as it is."""

import re
from collections.abc import Iterable

from connectors.bi.looker.syntax import Node, Shape
from connectors.text_edits import Edit, line_start

_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\n]*)?(?:\n|\Z)")
_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")
_COMMA = re.compile(r"[ \t]*,[ \t]*")
_CLOSING = re.compile(r"\s*(?:\}|\Z)")


def spliced(text: str, splices: Iterable[Edit]) -> str:
    """One that lies inside another goes with it."""
    pieces, position = [""], 0
    outermost_first = sorted(set(splices), key=lambda each: (each.start, -each.end))
    for splice in [*outermost_first, Edit(len(text), len(text))]:
        if splice.end >= position:
            if kept := text[position : splice.start] + splice.text:
                would_join_comment = kept.startswith("#") and pieces[-1][-1:].strip()
                pieces.append(f" {kept}" if would_join_comment else kept)
            position = splice.end
    return "".join(pieces)


def has_only_comments(text: str) -> bool:
    return all(line.strip()[:1] in ("", "#") for line in text.split("\n"))


def cutting(text: str, parent: Node, gone: set[Node]) -> list[Edit]:
    """Takes these children out of a block or a list. Comments on lines of their own stay."""
    if parent.shape is Shape.LIST:
        return _items(text, parent, gone)
    runs: list[Edit] = []
    for node in parent.children:
        if node in gone:
            is_next = runs and not text[runs[-1].end : node.start].strip()
            runs.append(Edit(runs.pop().start if is_next else node.start, node.end))
    return [_with_blank_lines(text, _whole_lines(text, run)) for run in runs]


def hiding(text: str, block: Node) -> Edit:
    for hidden in block.all("hidden")[-1:]:
        return Edit(hidden.start, hidden.end, "hidden: yes")
    opened = text.index("{", block.start) + 1
    if not (block.children and (rest := _REST_OF_LINE.match(text, opened))):
        return Edit(opened, opened, " hidden: yes" if text[opened].isspace() else " hidden: yes ")
    first = block.children[0].start
    return Edit(rest.end(), rest.end(), f"{text[line_start(text, first) : first]}hidden: yes\n")


def _items(text: str, parent: Node, gone: set[Node]) -> list[Edit]:
    """Each goes with the comma after it. If the last does, so does the comma that would be left over."""
    splices = []
    for item in parent.children:
        if item in gone:
            comma = _COMMA.match(text, item.end) or re.compile(r"\s*,[ \t]*").match(text, item.end)
            splices.append(_whole_lines(text, Edit(item.start, comma.end() if comma else item.end)))
    kept = [item for item in parent.children if item not in gone]
    last = parent.children[-1]
    if (
        kept
        and last in gone
        and not _COMMA.match(text, last.end)
        and (left := _COMMA.match(text, kept[-1].end))
    ):
        splices.append(Edit(left.start(), left.end()))
    return splices


def _whole_lines(text: str, span: Edit) -> Edit:
    """With its indent, and any comment at its end, if it has its lines to itself."""
    start, rest = line_start(text, span.start), _REST_OF_LINE.match(text, span.end)
    return Edit(start, rest.end()) if rest and not text[start : span.start].strip() else span


def _with_blank_lines(text: str, span: Edit) -> Edit:
    """So that no gap doubles, and none is left at either end of a block."""
    if span.start != line_start(text, span.start):
        return span
    above = line_start(text, max(span.start - 1, 0))
    previous = text[above : span.start].strip()
    blank = _BLANK_LINES.match(text, span.end)
    if not previous and _CLOSING.match(text, span.end):
        return Edit(above, span.end)
    return Edit(span.start, blank.end()) if blank and (not previous or previous.endswith("{")) else span
