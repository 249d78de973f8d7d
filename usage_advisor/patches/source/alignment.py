"""Learns what each macro put out, and which branches were taken, by laying a model over its compiled SQL."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from usage_advisor.patches.source.template import Body, Branch, If, Piece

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
    return _fit(body, sql, known, _fit(body, sql, known, {}).choices)


def _fit(body: Body, sql: str, known: Callable[[str], str | None], proved: dict[str, bool]) -> Compilation:
    places = [match.start() for match in re.finditer(r"\S", sql)]
    squeezed = _squeeze(sql)
    bounds = [-1, *places, len(sql)]
    texts: dict[int, str] = {}
    after: dict[int, _Rest] = {}

    def splits_word(at: int) -> bool:
        return at > 0 and _WORD.match(sql, bounds[at]) is not None

    def steps(rest: _Rest, at: int, trail: _Trail) -> Iterator[tuple[_Rest, int, _Trail]]:
        if rest is None:
            return
        part, rest = rest
        if isinstance(part, If):
            for branch in sorted(part.branches, key=lambda branch: _vagueness(branch, proved)):
                taken = trail
                for other in part.branches[: part.branches.index(branch) + 1]:
                    taken = (other.condition, other is branch, taken) if other.condition else taken
                yield after.setdefault(id(branch), _chain(branch.body, rest)), at, taken
        elif part.kind == "opaque" and (table := known(part.text)) and squeezed.startswith(table, at):
            yield rest, at + len(table), trail
        elif part.kind == "opaque":
            for end in _balanced_ends(sql, bounds[at + 1]):
                to = bisect_left(places, end)
                yield rest, to, (part.text, (bounds[at] + 1, bounds[to + 1]), trail)
        else:
            if part.start not in texts:
                texts[part.start] = _squeeze(part.text) if part.kind == "text" else ""
            to = at + len(texts[part.start])
            spaces = [at] * part.text[:1].isspace() + [to] * part.text[-1:].isspace()
            if squeezed.startswith(texts[part.start], at) and not any(map(splits_word, spaces)):
                yield rest, to, trail

    whole = _chain(body, None)
    stack = [steps(whole, 0, None)]
    seen: set[tuple[int, int]] = set()
    while stack and len(seen) < MAX_STEPS:
        if (state := next(stack[-1], None)) is None:
            stack.pop()
        elif state[:2] == (None, len(squeezed)):
            return _learned(state[2], sql)
        elif (id(state[0]), state[1]) not in seen:
            seen.add((id(state[0]), state[1]))
            stack.append(steps(*state))
    return Compilation()


def _vagueness(branch: Branch, proved: dict[str, bool]) -> int:
    """A branch of macros alone fits anything, so it is believed last. One with text proves itself."""
    pieces = [piece for piece in branch.body if isinstance(piece, Piece)]
    if proved.get(branch.condition or "") or any(
        piece.kind == "text" and piece.text.strip() for piece in pieces
    ):
        return 0
    return 2 if any(piece.kind == "opaque" for piece in pieces) else 1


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
