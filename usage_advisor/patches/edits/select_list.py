"""Edits of a select's items, in the layout that the file already has."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sqlglot import TokenType, exp

from connectors.text_edits import Edit, line_end, line_start
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import comments, star_macro, template
from usage_advisor.patches.source.rendering import UNKNOWN, Rendering, Tokens

INDENT = "    "


def remove(rendering: Rendering, select: exp.Select, doomed: set[int]) -> Iterator[Edit]:
    """Each item goes with one comma: from its own branch of Jinja and its own line, if there is one."""
    items = rendering.items(select)
    if len(doomed) == len(items):
        raise Declined("a select would be left with no column")
    for piece, indexes in _macros(rendering, select, doomed).items():
        if star_macro.parse(piece.text):
            columns = (select.expressions[index].name for index in indexes)
            yield Edit(piece.start, piece.end, star_macro.excepting(piece.text, columns))
            doomed = doomed.difference(indexes)
    left = None  # the comma that is still there between the last item to stay and this one
    for index, (first, last) in enumerate(items):
        right = last + 1 if rendering.kind(last + 1) is TokenType.COMMA else None
        if index not in doomed:
            left = right
            continue
        name = select.expressions[index].alias_or_name
        if not rendering.is_literal(last):
            raise Declined(f"`{name}` comes from a macro or a loop")
        start, end = rendering.span(first, last)
        _check_removable(select.expressions[index], rendering.text[start:end])
        nearest = _nearest_comma(rendering, (right, left), start, end)
        left = right if nearest == left else left
        stays = _is_followed(rendering, items, index, doomed)
        yield from comments.above(rendering.text, start, name, has_followers=stays)
        comma = rendering.span(nearest)
        if comma[1] <= start and not rendering.text[comma[1] : start].strip(" "):
            start = comma[1]
        yield from (Edit(start, end), Edit(*comma))


def _nearest_comma(rendering: Rendering, commas: Iterable[int | None], start: int, end: int) -> int:
    if not (literal := [at for at in commas if at and rendering.is_literal(at)]):
        raise Declined("the comma beside it comes from a macro or a loop")
    return min(literal, key=lambda at: _distance(rendering, at, start, end))


def _is_followed(rendering: Rendering, items: list[Tokens], index: int, doomed: set[int]) -> bool:
    """By an item that stays, with no blank line or comment on the way."""
    for place in range(index + 1, len(items)):
        before, after = rendering.tokens[items[place - 1].last], rendering.tokens[items[place].first]
        if rendering.sql.count("\n", before.end, after.start) > 1:
            return False
        if place not in doomed:
            return True
    return False


def _macros(rendering: Rendering, select: exp.Select, doomed: set[int]) -> dict[template.Piece, list[int]]:
    """The doomed items that are bare columns, by the piece of the file that puts them out."""
    found = defaultdict(list)
    for index, (first, last) in enumerate(rendering.items(select)):
        piece = rendering.origin(last).piece
        is_bare = isinstance(select.expressions[index], exp.Column) and rendering.origin(first).piece is piece
        if index in doomed and is_bare and piece.kind is template.Kind.OPAQUE:
            found[piece].append(index)
    return found


def _check_removable(item: exp.Expr, text: str) -> None:
    if any(
        column.name == UNKNOWN and not column.find_ancestor(exp.Func) for column in item.find_all(exp.Column)
    ):
        raise Declined("it comes from a macro whose output is unknown")
    if any(piece.kind is template.Kind.SILENT for piece in template.every_piece(template.parse(text))):
        raise Declined("its item holds Jinja that the rest of the model may need")


def _distance(rendering: Rendering, comma: int, start: int, end: int) -> tuple[bool, bool]:
    at, _ = rendering.span(comma)
    between = rendering.text[end:at] if at >= end else rendering.text[at:start]
    return "{%" in between or "{{" in between, "\n" in between


def spell_out(rendering: Rendering, select: exp.Select, index: int, columns: Sequence[str]) -> Iterator[Edit]:
    """Puts columns, one a line, in place of a star."""
    first, last = rendering.items(select)[index]
    if not all(map(rendering.is_literal, range(first, last + 1))):
        raise Declined("it passes through a star that a macro writes")
    text, (start, end) = rendering.text, rendering.span(first, last)
    margin, before = _margin(text, start), text[line_start(text, start) : start]
    if before.strip() in ("", ","):
        yield Edit(start, end, _separator(rendering, select, margin).join(map(template.escaped, columns)))
        return
    listed = "".join(f"\n{margin}{INDENT}{template.escaped(column)}," for column in columns)[:-1]
    start -= len(before) - len(before.rstrip())
    rest = text[end : line_end(text, end)]
    if rest.lower().split()[:1] == ["from"]:
        yield Edit(start, end + len(rest) - len(rest.lstrip()), f"{listed}\n{margin}")
    else:
        yield Edit(start, end, listed)


def append(rendering: Rendering, select: exp.Select, additions: Sequence[str]) -> Iterator[Edit]:
    """Adds items at the end, where they shift no ordinal."""
    first, last = rendering.items(select)[-1]
    text, additions = rendering.text, [template.escaped(addition) for addition in additions]
    has_comma = rendering.kind(last + 1) is TokenType.COMMA
    while not rendering.is_literal(first) and rendering.origin(first - 1) is rendering.origin(first):
        first -= 1  # a macro that writes several items counts as one
    _, end = rendering.span(first, last + has_comma)
    start, _ = rendering.span(first, last)
    following = last + has_comma + 1
    if rendering.kind(following) and rendering.span(following)[0] < line_end(text, end):
        yield Edit(end, end, (" " if has_comma else ", ") + ", ".join(additions))
        return
    margin = _margin(text, start)
    if text[line_start(text, start) : start].strip().lower().startswith("select"):
        margin += INDENT
    separator = _separator(rendering, select, margin)
    lines = "".join(separator + _indented(addition, margin) for addition in additions)
    if separator.startswith(","):
        lines = lines[1:] + "," * has_comma
        if not has_comma and end == line_end(text, end):
            lines = "," + lines
        elif not has_comma:
            yield Edit(end, end, ",")
    yield Edit(line_end(text, end), line_end(text, end), lines)


def _indented(item: str, margin: str) -> str:
    """All but its first line, and not inside a string."""
    return re.sub(r"('(?:[^'\\]|\\.)*')|\n", lambda found: found[1] or f"\n{margin}", item, flags=re.DOTALL)


def _separator(rendering: Rendering, select: exp.Select, margin: str) -> str:
    commas = [item.last + 1 for item in rendering.items(select)[:-1]]
    places = [rendering.span(comma)[0] for comma in commas if rendering.is_literal(comma)]
    is_leading = places and not rendering.text[line_start(rendering.text, places[0]) : places[0]].strip()
    return f"\n{_margin(rendering.text, places[0])}, " if is_leading else f",\n{margin}"


def _margin(text: str, position: int) -> str:
    line = text[line_start(text, position) : position]
    return line[: len(line) - len(line.lstrip())]
