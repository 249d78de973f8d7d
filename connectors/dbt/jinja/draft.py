"""Every path of a template, laid end to end as the tokens of one SQL text. It need not be valid SQL."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from connectors.dbt.jinja.macros import words_in
from connectors.dbt.jinja.syntax import Unreadable
from connectors.dbt.jinja.values import (
    THIS,
    Budget,
    Either,
    Joined,
    Relation,
    Value,
    is_scalar,
    parts_of,
)

# These stand in the text for what is not known, for a relation, and for the edge of a branch.
_GAP, _RELATION, _EDGE = "\0", "\1", "\2"
_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*[^*]*(?:\*(?!/)[^*]*){0,999}\*/)
    |(?P<string>'(?:[^'\\\n]|\\.)*')
    |(?P<relation>\x01\d+\x01)
    |(?P<word>[\w$\0\x02]+|"[^"\n\x01]+"|`[^`\n\x01]+`)
    |(?P<mark>\S)""",
    re.VERBOSE,
)
_RELATIONS = re.compile(r"\x01(\d+)\x01")
_UNKNOWN = re.compile(r"[\0\x02]+ *[\0\x02]*")
_NOT_NAMES = re.compile(r"[^\w.* $]")


class Kind(Enum):
    WORD = auto()
    STRING = auto()
    RELATION = auto()
    MARK = auto()
    GAP = auto()


_KINDS = {kind.name.lower(): kind for kind in Kind}


@dataclass(slots=True)
class Token:
    kind: Kind
    text: str  # lower-cased; a word has lost its quotes
    is_unseen: bool  # the compiled SQL may lack it
    ids: tuple[str, ...] = ()  # of a relation, or of those inside a string
    pattern: str = ""  # `amount_*`, if Jinja may add to the word
    has_name: bool = False  # of a relation, even if only as a label
    follows_edge: bool = False  # so another token may come before it

    @property
    def words(self) -> set[str]:
        if self.kind is Kind.WORD and self.text.isidentifier():
            return {self.text}
        return words_in(self.text) if self.kind in (Kind.WORD, Kind.STRING) else set()


@dataclass(eq=False)
class _Branch:
    texts: list[str] = field(default_factory=list)  # its own literal ones
    is_exact: bool = True  # else it is within an unknown value
    reads_itself: bool = False
    depth: int = 0  # the brackets that it leaves open
    is_unseen: bool = False


class Draft:
    """`compiled` shows which branches were taken. With None, nothing counts as seen."""

    def __init__(self, value: Value, compiled: str | None = None) -> None:
        self._budget = Budget()
        self._pieces: list[tuple[str, _Branch]] = []
        self._relations: list[Relation] = []
        self._branches = [_Branch(is_unseen=compiled is None)]
        self._laid: set[tuple[int, bool]] = set()  # of the unknown value that is being laid
        try:
            self._lay(value, self._branches[0], is_exact=True)
        except RecursionError:
            raise Unreadable("it is nested too deeply") from None
        self._text = "".join(text for text, _ in self._pieces)
        for branch in self._branches[1:]:
            branch.is_unseen = self._branches[0].is_unseen or not self._is_in(branch, compiled or "")

    @property
    def words(self) -> set[str]:
        return words_in(self._text)

    @property
    def has_unseen(self) -> bool:
        return any(branch.is_unseen and text.strip(f"{_GAP}{_EDGE} \n\t,") for text, branch in self._pieces)

    @property
    def has_branches(self) -> bool:
        return len(self._branches) > 1

    @property
    def is_balanced(self) -> bool:
        """Whether brackets nest alike whichever branches are taken."""
        return not any(branch.depth for branch in self._branches)

    def tokens(self) -> list[Token]:
        unseen = b"".join((b"\1" if b.is_unseen else b"\0") * len(text) for text, b in self._pieces)
        tokens, is_at_edge = [], False
        for found in _TOKEN.finditer(self._text):
            kind, text = _KINDS.get(found.lastgroup or ""), found[0].lower()
            if kind and text.strip(_EDGE):
                token = self._token(kind, text, unseen.find(1, *found.span()) >= 0)
                token.follows_edge = is_at_edge or text.startswith(_EDGE)
                tokens.append(token)
            is_at_edge = text.endswith(_EDGE) or (is_at_edge and not kind)
        return tokens

    def _token(self, kind: Kind, text: str, is_unseen: bool) -> Token:
        if _RELATION in text:
            ids = tuple(self._ids_in(text, kind))
            return Token(kind, _RELATIONS.sub(" ", text), is_unseen, ids, has_name=True)
        if kind is not Kind.WORD:
            return Token(kind, text, is_unseen)
        text = text.strip('"`')
        if _GAP not in text and _EDGE not in text:
            return Token(kind, text, is_unseen)
        pattern = _UNKNOWN.sub("*", text)
        known = pattern.replace("*", " ").strip()
        return Token(kind, known, is_unseen, pattern=pattern) if known else Token(Kind.GAP, "", is_unseen)

    def _ids_in(self, text: str, kind: Kind) -> Iterator[str]:
        """In a string, a name without its schema is only a label."""
        for found in _RELATIONS.finditer(text):
            relation = self._relations[int(found[1])]
            if kind is Kind.RELATION or not relation.is_bare or text[found.start() - 1] == ".":
                yield from relation.ids

    def _lay(self, value: Value, branch: _Branch, is_exact: bool) -> None:
        """Of what an unknown value is made of, only the names are laid."""
        self._budget.spend()
        if is_exact:
            self._laid.clear()
        if is_scalar(value):
            self._lay_text(str(value).replace(_RELATION, " "), branch, is_exact)
        elif isinstance(value, Relation):
            branch.reads_itself |= THIS in value.ids
            self._pieces.append((f"{_RELATION}{len(self._relations)}{_RELATION}", branch))
            self._relations.append(value)
        elif not is_exact and self._is_repeated(value, branch):
            self._pieces.append((_GAP, branch))
        elif isinstance(value, Either):
            self._lay_options(value, is_exact)
        elif isinstance(value, Joined):
            for part in value.parts:
                self._lay(part, branch, is_exact)
        else:
            self._pieces.append((f"{_GAP} " if is_exact else " ", branch))
            for part in parts_of(value):
                self._lay(part, branch, is_exact=False)
                self._pieces.append((" ", branch))
            self._pieces.append((_GAP if is_exact else "", branch))

    def _is_repeated(self, value: Value, branch: _Branch) -> bool:
        """Loops build values that share their parts, whose names would be laid a million times."""
        part = id(value), branch.is_exact
        is_repeated = part in self._laid
        self._laid.add(part)
        return is_repeated

    def _lay_text(self, text: str, branch: _Branch, is_exact: bool) -> None:
        self._budget.spend(len(text) // 100)
        if is_exact:
            branch.texts.append(text)
            branch.depth += text.count("(") - text.count(")")
        self._pieces.append((text if is_exact else _NOT_NAMES.sub(" ", text), branch))

    def _lay_options(self, value: Either, is_exact: bool) -> None:
        """A word may go on across a branch's edge, and a comment may not."""
        for option in value.options:
            self._branches.append(branch := _Branch(is_exact=is_exact))
            self._pieces.append((f"{_EDGE} ", branch))
            start = len(self._pieces)
            self._lay(option, branch, is_exact)
            last = self._pieces[max(start, len(self._pieces) - 5) :]
            is_commented = any("--" in text.rpartition("\n")[2] for text, _ in last)
            self._pieces.append((f"\n{_EDGE}" if is_commented else f" {_EDGE}", branch))

    def _is_in(self, branch: _Branch, compiled: str) -> bool:
        """Jinja keeps literal text to the letter. A few words could be there by chance."""
        self._budget.spend(len(branch.texts) * len(compiled) // 10_000)
        telling = [
            text for text in branch.texts if len(text.split()) > 2 or ("\n" in text and words_in(text))
        ]
        return (
            bool(telling)
            and not branch.reads_itself
            and all(compiled.count(text) >= self._text.count(text) for text in telling)
        )
