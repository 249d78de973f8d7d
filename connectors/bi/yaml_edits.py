"""Edits of a tool's YAML that leave its comments and layout. Each is checked by loading the result."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import yaml

from connectors.bi.entries import Document, Entry, Keys, UnreadableError, parse
from connectors.errors import InputError

_GONE = "\0"


class _Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


class _Member(NamedTuple):
    head: yaml.Node  # its key, or the item itself
    value: yaml.Node


def without(entries: Iterable[Entry], optional: Collection[str]) -> dict[str, str]:
    """The new text of each file. What is left empty stays as `[]` or `{}`, unless its key is `optional`."""
    return _by_file(entries, lambda file, doomed: file.without(doomed, optional))


def switched_on(entries: Iterable[Entry]) -> dict[str, str]:
    """The new text of each file, in which each entry is there and is `true`."""
    return _by_file((entry for entry in entries if entry.value is not True), _File.switched_on)


def _by_file(entries: Iterable[Entry], edit: Callable[["_File", set[Keys]], str]) -> dict[str, str]:
    grouped: dict[Document, set[Keys]] = defaultdict(set)
    for entry in entries:
        grouped[entry.document].add(entry.keys)
    return {document.path: edit(_File(document), keys) for document, keys in grouped.items()}


class _File:
    def __init__(self, document: Document) -> None:
        self._path, self._text = document.path, document.text
        self._data = parse(self._text, self._path).value
        self._root: Any = yaml.compose(self._text, yaml.SafeLoader)  # the C loader's offsets may be in bytes
        self._known: dict[Keys, dict[str | int, _Member]] = {}

    def without(self, doomed: set[Keys], optional: Collection[str]) -> str:
        doomed = set(doomed)
        for holder in sorted({keys[:n] for keys in doomed for n in range(1, len(keys))}, key=len)[::-1]:
            if holder[-1] in optional and all((*holder, key) in doomed for key in self._members(holder)):
                doomed.add(holder)
        doomed = {keys for keys in doomed if not any(keys[:n] in doomed for n in range(len(keys)))}
        edits = [edit for holder in {keys[:-1] for keys in doomed} for edit in self._cuts(holder, doomed)]
        return self._checked(edits, _pruned(self._data, (), doomed))

    def switched_on(self, wanted: set[Keys]) -> str:
        deepest_first = sorted(wanted, key=self._depth, reverse=True)  # several may end on one line
        return self._checked(list(map(self._setting, deepest_first)), reduce(_set, wanted, self._data))

    def _members(self, keys: Keys) -> dict[str | int, _Member]:
        if keys not in self._known:
            node = self._member(keys).value
            if isinstance(node, yaml.MappingNode):
                self._known[keys] = {key.value: _Member(key, value) for key, value in node.value}
            else:
                items = node.value if isinstance(node, yaml.SequenceNode) else []
                self._known[keys] = {index: _Member(item, item) for index, item in enumerate(items)}
        return self._known[keys]

    def _member(self, keys: Keys) -> _Member:
        if not keys:
            return _Member(self._root, self._root)
        if keys[-1] not in self._members(keys[:-1]):
            raise self._declined()
        return self._members(keys[:-1])[keys[-1]]

    def _cuts(self, holder: Keys, doomed: set[Keys]) -> Iterator[_Edit]:
        head, node = self._member(holder)
        members = self._members(holder)
        kept = [member for key, member in members.items() if (*holder, key) not in doomed]
        gone = [member for key, member in members.items() if (*holder, key) in doomed]
        if getattr(node, "flow_style", False):
            yield from self._inline_cuts(gone, kept)
            return
        if not kept and holder:
            colon = self._text.index(":", head.end_mark.index) + 1
            yield _Edit(colon, colon, " []" if isinstance(node, yaml.SequenceNode) else " {}")
        for member in gone:
            start = member.head.start_mark.index
            if isinstance(node, yaml.SequenceNode):
                start = self._text.rfind("-", 0, start)
            yield _Edit(self._text.rfind("\n", 0, start) + 1, self._line_end(member.value), _GONE)

    def _inline_cuts(self, gone: list[_Member], kept: list[_Member]) -> Iterator[_Edit]:
        """Each goes with the comma after it. The last has none, and takes that of the last to stay."""
        for member in gone:
            end = member.value.end_mark.index
            comma = self._comma_after(member)
            yield _Edit(member.head.start_mark.index, end + len(comma), _GONE)
        if kept and gone and not self._comma_after(gone[-1]):
            end = kept[-1].value.end_mark.index
            yield _Edit(end, end + len(self._comma_after(kept[-1])))

    def _comma_after(self, member: _Member) -> str:
        found = re.compile(r"\s*,").match(self._text, member.value.end_mark.index)
        return found[0] if found else ""

    def _depth(self, keys: Keys) -> int:
        """How many of the keys are there."""
        return next((n for n, key in enumerate(keys) if key not in self._members(keys[:n])), len(keys))

    def _setting(self, keys: Keys) -> _Edit:
        depth = self._depth(keys)
        head, node = self._member(keys[:depth])
        start, end, missing = node.start_mark.index, node.end_mark.index, keys[depth:]
        if isinstance(node, yaml.MappingNode) and not node.flow_style:
            end = self._line_end(node)
            return _Edit(end, end, _block(missing, node.value[0][0].start_mark.column))
        if missing and start == end:  # a key with no value
            end = self._line_end(node)
            return _Edit(end, end, _block(missing, head.start_mark.column + 2))
        inline = reduce(lambda inner, key: f"{{ {key}: {inner} }}", missing[::-1], "true")
        if isinstance(node, yaml.MappingNode) and node.value:
            end = node.value[-1][1].end_mark.index
            return _Edit(end, end, f", {inline[2:-2]}")
        return _Edit(start, end, inline if start < end else f" {inline}")

    def _line_end(self, node: yaml.Node) -> int:
        """Of a node's last line. A block's own mark lies beyond the comments that follow it."""
        while isinstance(node, yaml.CollectionNode) and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        end = node.end_mark.index
        while self._text[end - 1].isspace():
            end -= 1
        found = self._text.find("\n", end)
        return len(self._text) if found < 0 else found

    def _checked(self, edits: list[_Edit], meant: Any) -> str:
        parts, position = [], 0
        for edit in sorted(edits, key=lambda edit: edit.start):
            parts += [self._text[position : edit.start], edit.text]
            position = edit.end
        text = _closed_up("".join(parts) + self._text[position:])
        try:
            if (parse(text, self._path).value or None) == (meant or None):
                return text
        except UnreadableError:
            pass
        raise self._declined()

    def _declined(self) -> InputError:
        return InputError(f"{self._path} cannot be edited cleanly, as with YAML anchors. Edit it by hand.")


def _closed_up(text: str) -> str:
    """An emptied line goes, and with it a blank line that would be one too many."""
    emptied = rf"[ \t]*{_GONE}[ \t{_GONE}]*(?:\n|\Z)"

    def gap(found: re.Match[str]) -> str:
        opens_block = text.endswith(":\n", 0, found.start())
        is_last = found.end() == len(text)
        return "\n" if re.search(r"^\n", found[0], re.M) and not (opens_block or is_last) else ""

    text = re.sub(rf"^\n?(?:{emptied}\n?)+", gap, text, flags=re.M)
    text = re.sub(rf"(?<![ \t])[ \t]*{_GONE}[ \t{_GONE}]*(?=\n|(?<![ \t])[\]}}])", "", text)
    return re.sub(rf"{_GONE}[ \t{_GONE}]*", "", text)


def _block(keys: Keys, indent: int) -> str:
    return "".join(f"\n{' ' * (indent + 2 * n)}{key}:" for n, key in enumerate(keys)) + " true"


def _pruned(data: Any, keys: Keys, doomed: set[Keys]) -> Any:
    if not isinstance(data, dict | list):
        return data
    pairs = data.items() if isinstance(data, dict) else enumerate(data)
    kept = {key: _pruned(value, (*keys, key), doomed) for key, value in pairs if (*keys, key) not in doomed}
    return kept if isinstance(data, dict) else list(kept.values())


def _set(data: Any, keys: Keys) -> Any:
    """A copy, so that what an anchor shares is not changed along with it."""
    if not keys:
        return True
    copy = (data or {}).copy()
    copy[keys[0]] = _set(copy.get(keys[0]) if isinstance(copy, dict) else copy[keys[0]], keys[1:])
    return copy
