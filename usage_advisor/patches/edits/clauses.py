"""Takes whole CTEs and joins out of a model's file."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import TokenType, exp

from connectors.text_edits import Edit, line_start
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import comments, template
from usage_advisor.patches.source.rendering import Rendering

_SIDES = {TokenType.LEFT, TokenType.RIGHT}
_AFTER_A_JOIN = {
    *(TokenType.JOIN, TokenType.INNER, TokenType.FULL, TokenType.CROSS, TokenType.ASOF, TokenType.COMMA),
    *(TokenType.WHERE, TokenType.GROUP_BY, TokenType.HAVING, TokenType.QUALIFY, TokenType.WINDOW),
    *(TokenType.ORDER_BY, TokenType.LIMIT, TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT),
    *(TokenType.SEMICOLON, TokenType.R_PAREN, None),
}


class _Cte(NamedTuple):
    """Its first and last token."""

    name: int
    end: int


def remove_join(rendering: Rendering, join: exp.Join) -> Iterator[Edit]:
    first = min(
        rendering.token_of(name) for name in join.this.find_all(exp.Identifier) if name.meta_get("start")
    )
    while first and (rendering.kind(first) is not TokenType.LEFT or _is_call(rendering, first)):
        first -= 1
    last = first + (2 if rendering.kind(first + 1) is TokenType.OUTER else 1)
    while not _ends_join(rendering, last + 1):
        last = rendering.closing(last + 1)
    start, end = rendering.span(first, last)
    yield _deletion(rendering, start, end)
    yield from comments.above(rendering.text, start)


def remove_ctes(rendering: Rendering, clause: exp.With, doomed: set[int]) -> Iterator[Edit]:
    """Each goes with the comma and the comments before it. `doomed` has their places in the list."""
    ctes = [_tokens_of(rendering, cte) for cte in clause.expressions]
    kept = next((place for place in range(len(ctes)) if place not in doomed), None)
    if kept is None:
        start, end = rendering.span(ctes[0].name - 1, ctes[-1].end)
        yield _deletion(rendering, start, len(rendering.text) - len(rendering.text[end:].lstrip()))
        return
    if kept:
        yield from _remove_first(rendering, ctes[0].name, ctes[kept - 1].end)
    for place in sorted(doomed.difference(range(kept))):
        before, (name, last) = ctes[place - 1].end, ctes[place]
        start, end = rendering.span(before)[1], rendering.span(last)[1]
        if "{%" in rendering.text[start : rendering.span(name)[0]]:  # it opens or follows a branch of Jinja
            is_led = "{%" not in rendering.text[rendering.span(name - 1)[0] : rendering.span(name)[0]]
            start, end = rendering.span(name - 1, last) if is_led else rendering.span(name, last + 1)
        yield _deletion(rendering, start, end)


def _remove_first(rendering: Rendering, first: int, last: int) -> Iterator[Edit]:
    """The next CTE takes their place, with its comments."""
    text, (start, end) = rendering.text, rendering.span(first, last)
    comma, following = rendering.span(last + 1), rendering.span(last + 2)[0]
    between = (text[end : comma[0]] + text[comma[1] : following]).lstrip()
    if between and text[line_start(text, start) : start].strip():
        between = "\n\n" + between
    yield _deletion(rendering, start, end)
    yield Edit(end, following, between)
    yield from comments.above(text, start, has_followers=True)


def _tokens_of(rendering: Rendering, cte: exp.CTE) -> _Cte:
    name = opening = rendering.token_of(cte.args["alias"].this)
    while rendering.kind(opening) not in (TokenType.L_PAREN, None):
        opening += 1
    return _Cte(name, rendering.closing(opening))


def _ends_join(rendering: Rendering, index: int) -> bool:
    kind = rendering.kind(index)
    if rendering.kind(index - 1) in (TokenType.DOT, TokenType.COLON):
        return kind is None
    return kind in _AFTER_A_JOIN or (kind in _SIDES and not _is_call(rendering, index))


def _is_call(rendering: Rendering, index: int) -> bool:
    return rendering.kind(index + 1) is TokenType.L_PAREN


def _deletion(rendering: Rendering, start: int, end: int) -> Edit:
    pieces = template.every_piece(template.parse(rendering.text[start:end]))
    if any(piece.kind is template.Kind.SILENT for piece in pieces):
        raise Declined("it holds Jinja that the rest of the model may need")
    return Edit(start, end)
