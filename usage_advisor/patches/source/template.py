"""A model's Jinja, cut into pieces by Jinja's own lexer. Nothing in it is ever run."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from jinja2 import Environment, TemplateSyntaxError, nodes

from usage_advisor.patches.errors import Declined

JINJA = Environment(keep_trailing_newline=True, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
BRACE = "{{ '{' }}"
_BLOCKS = {"for", "macro", "call", "filter", "set", "with", "raw"}
_SILENT = {"macro", "set", "do", "import", "from"}


@dataclass(frozen=True)
class Piece:
    """Literal text; a macro or loop, whose output is opaque; or Jinja that puts out nothing."""

    kind: Literal["text", "opaque", "silent"]
    start: int
    end: int
    text: str

    @property
    def is_config(self) -> bool:
        return self.kind == "silent" and self.text.startswith("{{")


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


def parse(source: str) -> Body:
    try:
        JINJA.parse(source)
        return _nest(source, _tags(source))
    except (TemplateSyntaxError, ValueError) as error:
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


def call(tag: str) -> tuple[str, list[object]] | None:
    """The function and arguments of a tag like `{{ ref('orders', v=2) }}`, if all are constants."""
    match JINJA.parse(tag).body:
        case [nodes.Output(nodes=[nodes.Call(node=nodes.Name(name=name), args=args, kwargs=kwargs)])]:
            values = [*args, *(keyword.value for keyword in kwargs)]
            if all(isinstance(value, nodes.Const) for value in values):
                return name, [value.as_const() for value in values]
    return None


def _tags(source: str) -> Iterator[tuple[str, int, int, list[str]]]:
    """Each text or tag: its kind, its place, and its tokens."""
    start = position = 0
    words: list[str] = []
    for _, kind, value in JINJA.lex(source):
        if kind.endswith("_end") or kind == "raw_begin":
            value = value.rstrip()  # with `-%}` it has swallowed the whitespace that follows
        found = source.index(value, position)
        position = found + len(value)
        if kind in ("data", "raw_begin", "raw_end"):
            yield kind, found, position, [{"raw_begin": "raw", "raw_end": "endraw"}.get(kind, "")]
        elif kind.endswith("_begin"):
            start, words = found, []
        elif kind.endswith("_end"):
            yield kind.removesuffix("_end"), start, position, words
        elif kind != "whitespace":
            words.append(value)


def _nest(source: str, tags: Iterator[tuple[str, int, int, list[str]]]) -> Body:
    top: Body = []
    open_ifs: list[If] = []
    for kind, start, end, words in tags:
        body = open_ifs[-1].branches[-1].body if open_ifs else top
        condition = " ".join(words[1:])
        if kind == "data":
            body.append(Piece("text", start, end, source[start:end]))
        elif kind == "variable":
            body.append(Piece("silent" if words[0] == "config" else "opaque", start, end, source[start:end]))
        elif kind == "comment":
            continue
        elif words[0] == "if":
            open_ifs.append(If(start, end, [Branch(condition)]))
            body.append(open_ifs[-1])
        elif words[0] in ("elif", "else"):
            open_ifs[-1].branches.append(Branch(condition or None))
        elif words[0] == "endif":
            closed = open_ifs.pop()
            closed.end = end
            if closed.branches[-1].condition:
                closed.branches.append(Branch(None))
        else:
            depth = _depth_change(words)
            while depth:
                inner_kind, _, end, inner = next(tags)
                depth += _depth_change(inner) if inner_kind not in ("variable", "comment") else 0
            body.append(Piece("silent" if words[0] in _SILENT else "opaque", start, end, source[start:end]))
    return top


def _depth_change(words: list[str]) -> int:
    is_assignment = words[0] == "set" and "=" in words
    return (words[0] in _BLOCKS and not is_assignment) - (words[0] in {f"end{name}" for name in _BLOCKS})


@dataclass(frozen=True)
class Placed:
    piece: Piece
    nesting: Nesting
    at: int  # where its output starts in the SQL


def render(body: Body, choices: Choices, expand: Callable[[str], str]) -> tuple[str, list[Placed]]:
    """The SQL under these choices, and where each part of it came from."""
    parts, placed, length = [], [], 0
    for piece, nesting in walk(body, choices):
        output = piece.text if piece.kind == "text" else expand(piece.text) if piece.kind == "opaque" else ""
        parts.append(output)
        placed.append(Placed(piece, nesting, length))
        length += len(output)
    return "".join(parts), placed
