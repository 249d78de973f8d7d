"""A model's Jinja, cut into the pieces that an edit must respect. Nothing in it is ever run."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache

from connectors.dbt.jinja import syntax
from usage_advisor.patches.errors import Declined

BRACE = "{{ '{' }}"
_BLOCKS = {"for", "macro", "call", "filter", "set", "with", "raw"}
_SILENT = {"macro", "set", "do", "import", "from"}


class Kind(Enum):
    TEXT = auto()
    OPAQUE = auto()  # a macro or a loop, whose output only the compiled SQL shows
    SILENT = auto()  # it puts out nothing


@dataclass(frozen=True)
class Piece:
    kind: Kind
    start: int
    end: int
    text: str

    @property
    def literal(self) -> str:
        return self.text if self.kind is Kind.TEXT else ""

    @property
    def is_config(self) -> bool:
        return self.kind is Kind.SILENT and self.text.startswith("{{")


@dataclass(eq=False)
class Branch:
    condition: str | None  # None for `else`, which every `If` has
    body: list["Piece | If"] = field(default_factory=list)


@dataclass(eq=False)
class If:
    start: int
    end: int
    branches: list[Branch]


Body = list[Piece | If]
Nesting = tuple[tuple[If, Branch], ...]
Choices = Mapping[str, bool]  # whether each condition holds


def escaped(text: str) -> str:
    """Text that Jinja renders as itself."""
    return re.sub(r"\{(?=[{%#])", BRACE, text)


@lru_cache(maxsize=64)
def parse(source: str) -> Body:
    """Shared, and so never changed."""
    try:
        syntax.parse(source)
        return _nest(source)
    except (syntax.Unreadable, ValueError) as error:
        raise Declined(f"its Jinja cannot be read ({error})") from error


def walk(body: Body, choices: Choices, nesting: Nesting = ()) -> Iterator[tuple[Piece, Nesting]]:
    """The pieces that are rendered under these choices."""
    for part in body:
        if isinstance(part, Piece):
            yield part, nesting
        else:
            taken = next(b for b in part.branches if b.condition is None or choices.get(b.condition))
            yield from walk(taken.body, choices, (*nesting, (part, taken)))


def alternatives(body: Body, choices: Choices) -> Iterator[Choices]:
    """For each branch, the choices nearest to the given ones under which it is taken."""
    for part in body:
        if isinstance(part, If):
            reaching = dict(choices)
            for branch in part.branches:
                taken = reaching | ({branch.condition: True} if branch.condition else {})
                yield taken
                yield from alternatives(branch.body, taken)
                reaching[branch.condition or ""] = False


def every_piece(body: Body) -> dict[Piece, Nesting]:
    """Of all branches."""
    return dict(pair for choices in ({}, *alternatives(body, {})) for pair in walk(body, choices))


def _nest(source: str) -> Body:
    top: Body = []
    open_ifs: list[If] = []
    tags = (tag for tag in syntax.tags(source) if tag.kind != "comment")
    for tag in tags:
        body = open_ifs[-1].branches[-1].body if open_ifs else top
        keyword, *rest = tag.words if tag.kind == "block" else [""]
        if keyword == "if":
            open_ifs.append(If(tag.start, tag.end, [Branch(" ".join(rest))]))
            body.append(open_ifs[-1])
        elif keyword in ("elif", "else"):
            open_ifs[-1].branches.append(Branch(" ".join(rest) or None))
        elif keyword == "endif":
            closed = open_ifs.pop()
            closed.end = tag.end
            if closed.branches[-1].condition:
                closed.branches.append(Branch(None))
        else:
            end = _last_of_block(tag, tags).end
            body.append(Piece(_kind_of(tag), tag.start, end, source[tag.start : end]))
    return top


def _kind_of(tag: syntax.Tag) -> Kind:
    if tag.kind == "data":
        return Kind.TEXT
    is_silent = tag.words[0] == "config" if tag.kind == "variable" else tag.words[0] in _SILENT
    return Kind.SILENT if is_silent else Kind.OPAQUE


def _last_of_block(tag: syntax.Tag, following: Iterator[syntax.Tag]) -> syntax.Tag:
    depth = _depth_change(tag)
    while depth:
        tag = next(following)
        depth += _depth_change(tag)
    return tag


def _depth_change(tag: syntax.Tag) -> int:
    keyword = tag.words[0] if tag.kind == "block" else ""
    if keyword in _BLOCKS:
        return 0 if keyword == "set" and "=" in tag.words else 1
    return -1 if keyword.removeprefix("end") in _BLOCKS else 0


@dataclass(frozen=True)
class Placed:
    piece: Piece
    nesting: Nesting
    at: int  # where its output starts in the SQL


def render(body: Body, choices: Choices, expand: Callable[[str], str]) -> tuple[str, list[Placed]]:
    """The SQL under these choices, and where each part of it came from."""
    parts, placed, length = [], [], 0
    for piece, nesting in walk(body, choices):
        output = expand(piece.text) if piece.kind is Kind.OPAQUE else piece.literal
        parts.append(output)
        placed.append(Placed(piece, nesting, length))
        length += len(output)
    return "".join(parts), placed
