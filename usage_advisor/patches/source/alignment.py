"""Learns what each macro put out, and which branches were taken, by laying a model over its compiled SQL."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from usage_advisor.patches.source.template import Body, Branch, If, Kind, Piece

EPHEMERAL = "__dbt__cte__"
MAX_STEPS = 300_000
_WORD = re.compile(r"\w\w")
_ATOM = re.compile(r"--.*|/\*[\s\S]*?\*/|'(?:[^'\\]|\\.)*'|\"[^\"\n]*\"|\S")

_Rest = tuple[Piece | If, "_Rest"] | None  # linked lists, which branches share
_Trail = tuple[str, bool | tuple[int, int], "_Trail"] | None


@dataclass
class Compilation:
    choices: dict[str, bool] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)  # by the tag's text


def align(body: Body, compiled: str, known: Callable[[str], str | None]) -> Compilation:
    """Whitespace aside, literal text must match, and a macro takes the least text with balanced brackets.

    `known` gives the output of a `ref()`. Nothing is learned if the two do not fit, nor about a tag
    that put out different things.
    """
    sql = _without_ephemerals(compiled)
    # A condition that one `if` proves to hold also holds where its branch has nothing but macros.
    proved = _Fitting(sql, known, {}).fit(body).choices
    return _Fitting(sql, known, proved).fit(body)


class _State(NamedTuple):
    rest: _Rest  # of the template
    at: int  # in the SQL without its whitespace
    trail: _Trail  # what was assumed on the way


class _Fitting:
    """A search, depth first, for a way through the template that puts out the SQL."""

    def __init__(self, sql: str, known: Callable[[str], str | None], proved: dict[str, bool]) -> None:
        self._sql, self._known, self._proved = sql, known, proved
        self._squeezed = _squeeze(sql)
        self._places = [match.start() for match in re.finditer(r"\S", sql)]
        self._bounds = [-1, *self._places, len(sql)]
        self._texts: dict[int, str] = {}  # squeezed, by the piece's start
        self._after: dict[int, _Rest] = {}  # by the branch's id

    def fit(self, body: Body) -> Compilation:
        whole = _chain(body, None)
        stack = [self._steps(_State(whole, 0, None))]
        seen: set[tuple[int, int]] = set()
        while stack and len(seen) < MAX_STEPS:
            if (state := next(stack[-1], None)) is None:
                stack.pop()
            elif state.rest is None and state.at == len(self._squeezed):
                return _learned(state.trail, self._sql)
            elif (id(state.rest), state.at) not in seen:
                seen.add((id(state.rest), state.at))
                stack.append(self._steps(state))
        return Compilation()

    def _steps(self, state: _State) -> Iterator[_State]:
        if state.rest is None:
            return iter(())
        part, rest = state.rest
        state = _State(rest, state.at, state.trail)
        if isinstance(part, If):
            return self._into_branches(part, state)
        return self._past_macro(part, state) if part.kind is Kind.OPAQUE else self._past_text(part, state)

    def _into_branches(self, block: If, state: _State) -> Iterator[_State]:
        for branch in sorted(block.branches, key=lambda branch: _vagueness(branch, self._proved)):
            trail = state.trail
            for tried in block.branches[: block.branches.index(branch) + 1]:
                trail = (tried.condition, tried is branch, trail) if tried.condition else trail
            yield _State(self._after.setdefault(id(branch), _chain(branch.body, state.rest)), state.at, trail)

    def _past_macro(self, piece: Piece, state: _State) -> Iterator[_State]:
        rest, at, trail = state
        if (table := self._known(piece.text)) and self._squeezed.startswith(table, at):
            yield _State(rest, at + len(table), trail)
            return
        for end in _balanced_ends(self._sql, self._bounds[at + 1]):
            to = bisect_left(self._places, end)
            yield _State(rest, to, (piece.text, (self._bounds[at] + 1, self._bounds[to + 1]), trail))

    def _past_text(self, piece: Piece, state: _State) -> Iterator[_State]:
        if piece.start not in self._texts:
            self._texts[piece.start] = _squeeze(piece.literal)
        text = self._texts[piece.start]
        to = state.at + len(text)
        edges = [(piece.text[:1], state.at), (piece.text[-1:], to)]
        spaces = [at for character, at in edges if character.isspace()]
        if self._squeezed.startswith(text, state.at) and not any(map(self._splits_word, spaces)):
            yield _State(state.rest, to, state.trail)

    def _splits_word(self, at: int) -> bool:
        return at > 0 and _WORD.match(self._sql, self._bounds[at]) is not None


def _vagueness(branch: Branch, proved: dict[str, bool]) -> int:
    """A branch of macros alone fits anything, so it is believed last. One with text proves itself."""
    pieces = [piece for piece in branch.body if isinstance(piece, Piece)]
    if proved.get(branch.condition or "") or any(
        piece.kind is Kind.TEXT and piece.text.strip() for piece in pieces
    ):
        return 0
    return 2 if any(piece.kind is Kind.OPAQUE for piece in pieces) else 1


def _learned(trail: _Trail, sql: str) -> Compilation:
    choices: dict[str, bool] = {}
    outputs = defaultdict(list)
    while trail:
        key, value, trail = trail
        if isinstance(value, bool):
            choices[key] = value or choices.get(key, False)
        else:
            outputs[key].append(sql[slice(*value)])
    steady = {tag: min(found, key=len) for tag, found in outputs.items() if len({*map(_squeeze, found)}) == 1}
    return Compilation(choices, steady)


def _chain(body: Body, rest: _Rest) -> _Rest:
    for part in reversed(body):
        rest = (part, rest)
    return rest


def _balanced_ends(sql: str, start: int) -> Iterator[int]:
    yield start
    depth = 0
    for atom in _ATOM.finditer(sql, start):
        depth += (atom[0] == "(") - (atom[0] == ")")
        if depth < 0:
            return
        if depth == 0:
            yield atom.end()


def _without_ephemerals(sql: str) -> str:
    """Takes out the CTEs that dbt put in for ephemeral models, and the `with` if that was dbt's too."""
    while found := re.search(rf"(\bwith\s*(?:recursive\s*)?){EPHEMERAL}\w+ as (?=\()", sql, re.I):
        end = next((end for end in _balanced_ends(sql, found.end()) if end > found.end()), len(sql))
        rest = sql[end:].lstrip()
        sql = sql[: found.start()] + (f"{found[1]} {rest[1:]}" if rest.startswith(",") else rest)
    return sql


def _squeeze(text: str) -> str:
    return "".join(text.split())
