"""Edits of YAML that touch only their own lines. Each is checked by loading the result."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from connectors.errors import InputError
from connectors.text_edits import Edit, line_end, line_start, with_edits
from connectors.yaml_text.anchors import with_anchors_moved
from connectors.yaml_text.loading import Keys, compose, end_of, load
from connectors.yaml_text.style import dump, inline

_GONE = "\0"
_LONG_LISTS = ("columns", "versions")  # of a dbt model: a new setting goes before them


class _Member(NamedTuple):
    head: yaml.Node  # its key, or the item itself
    value: yaml.Node


class YamlEditor:
    """New lines take after `like`, or else after the text itself."""

    def __init__(self, text: str, path: str, like: str = "") -> None:
        self.text, self.path, self.data = text, path, load(text)
        self._like = like or text
        self._known: dict[Keys, dict[str | int, _Member]] = {}

    def get(self, *keys: str | int) -> Any:
        value = self.data
        for key in keys:
            is_there = isinstance(value, list) if isinstance(key, int) else key in _mapping(value)
            value = value[key] if is_there else None
        return value

    def remove(self, entries: Iterable[Keys], is_optional: Callable[[Keys], bool]) -> None:
        """What is left empty stays as `[]` or `{}`, unless it is optional."""
        doomed = set(entries)
        for holder in sorted({keys[:n] for keys in doomed for n in range(1, len(keys))}, key=len)[::-1]:
            if is_optional(holder) and all((*holder, key) in doomed for key in self._members(holder)):
                doomed.add(holder)
        doomed = {keys for keys in doomed if not any(keys[:n] in doomed for n in range(len(keys)))}
        edits = [edit for holder in {keys[:-1] for keys in doomed} for edit in self._cuts(holder, doomed)]
        self._apply(edits, _pruned(self.data, (), doomed))

    def put(self, values: Mapping[Keys, Any]) -> None:
        """Starts the mappings above them that are missing."""
        edits, meant = [], self.data
        for keys in sorted(values, key=self._depth, reverse=True):  # several may end on one line
            if self.get(*keys) != values[keys]:
                edits.append(self._setting(keys, values[keys]))
                meant = _with(meant, keys, values[keys])
        self._apply(edits, meant)

    def append(self, keys: Keys, item: Any) -> None:
        """To a list, which is started if there is none."""
        if not (items := self.get(*keys)):
            self.remove([keys] if self._depth(keys) == len(keys) else [], lambda holder: False)
            self.put({keys: [item]})
            return
        node = self._member(keys).value
        if not isinstance(node, yaml.SequenceNode):
            raise self._declined()
        if node.flow_style:
            end, lines = node.value[-1].end_mark.index, f", {inline(item)}"
        else:
            dash = self.text.rfind("-", 0, node.value[-1].start_mark.index)
            start = line_start(self.text, dash)
            gap = "\n" if self.text.endswith("\n\n", 0, start) else ""
            end, lines = self._line_end(node), gap + self._block([item], dash - start)
        self._apply([Edit(end, end, lines)], _with(self.data, keys, [*items, item]))

    def begin_with(self, keys: Keys, words: str, instead_of: str = "") -> None:
        """Puts plain words before a text, in whatever style that is written."""
        node = self._member(keys).value
        style, start = getattr(node, "style", None), node.start_mark.index
        meant = words + self.get(*keys).removeprefix(instead_of)
        if self.text.startswith("*", start):  # an alias, which others share
            self.put({keys: meant})
            return
        if style in ("|", ">"):
            start = len(self.text) - len(self.text[self.text.index("\n", start) :].lstrip())
        elif style:
            start += 1
        self._apply([Edit(start, start + len(instead_of), words)], _with(self.data, keys, meant))

    # Finding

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
            try:
                return _Member(compose(self.text), compose(self.text))
            except yaml.YAMLError:
                raise self._declined() from None
        if keys[-1] not in self._members(keys[:-1]):
            raise self._declined()
        return self._members(keys[:-1])[keys[-1]]

    def _depth(self, keys: Keys) -> int:
        """How many of the keys are there."""
        return next((n for n, key in enumerate(keys) if key not in self._members(keys[:n])), len(keys))

    def _line_end(self, node: yaml.Node) -> int:
        """Of a node's last line."""
        return line_end(self.text, end_of(node, self.text))

    # Planning

    def _cuts(self, holder: Keys, doomed: set[Keys]) -> Iterator[Edit]:
        head, node = self._member(holder)
        members = self._members(holder)
        kept = [member for key, member in members.items() if (*holder, key) not in doomed]
        gone = {key: member for key, member in members.items() if (*holder, key) in doomed}
        if getattr(node, "flow_style", False):
            yield from self._inline_cuts(list(gone.values()), kept)
            return
        is_list = isinstance(node, yaml.SequenceNode)
        if holder and gone and not kept:
            colon = self.text.index(":", head.end_mark.index) + 1
            yield Edit(colon, colon, " []" if is_list else " {}")
        for key, member in gone.items():
            start = member.head.start_mark.index
            start = line_start(self.text, self.text.rfind("-", 0, start) if is_list else start)
            yield Edit(self._with_comment(start, (*holder, key)), self._line_end(member.value), _GONE)

    def _with_comment(self, start: int, keys: Keys) -> int:
        """Where an entry starts, counting any comment above it that goes with it."""
        return start

    def _inline_cuts(self, gone: list[_Member], kept: list[_Member]) -> Iterator[Edit]:
        """Each goes with the comma after it. The last has none, and takes that of the last to stay."""
        for member in gone:
            end = member.value.end_mark.index
            yield Edit(member.head.start_mark.index, end + len(self._comma_after(member)), _GONE)
        if kept and gone and not self._comma_after(gone[-1]):
            end = kept[-1].value.end_mark.index
            yield Edit(end, end + len(self._comma_after(kept[-1])))

    def _comma_after(self, member: _Member) -> str:
        found = re.compile(r"\s*,").match(self.text, member.value.end_mark.index)
        return found[0] if found else ""

    def _setting(self, keys: Keys, value: Any) -> Edit:
        depth = self._depth(keys)
        head, node = self._member(keys[:depth])
        start, end, new = node.start_mark.index, node.end_mark.index, _with(None, keys[depth:], value)
        if depth == len(keys) or (isinstance(node, yaml.ScalarNode) and start < end):
            return Edit(start, end, f" {inline(new)}" if start == end else inline(new))
        if start == end:  # a key with no value
            end = self._line_end(node)
            return Edit(end, end, self._block(new, head.start_mark.column + 2))
        if not node.value:
            return Edit(start, end, f"{{ {inline(new)[1:-1]} }}")
        if not isinstance(node, yaml.MappingNode):
            raise self._declined()
        if node.flow_style:
            end = node.value[-1][1].end_mark.index
            return Edit(end, end, f", {inline(new)[1:-1]}")
        short = [each for key, each in node.value if key.value not in _LONG_LISTS]
        end = self._line_end(short[-1] if short else node)
        return Edit(end, end, self._block(new, node.value[0][0].start_mark.column))

    def _block(self, data: Any, margin: int) -> str:
        return "\n" + textwrap.indent(dump(data, self._like), " " * margin).rstrip("\n")

    # Writing

    def _apply(self, edits: list[Edit], meant: Any) -> None:
        text = _closed_up(with_edits(self.text, edits))
        with suppress(yaml.YAMLError, ValueError):
            if any("&" in self.text[edit.start : edit.end] for edit in edits):
                text = with_anchors_moved(text, self.text)
            if _trimmed(load(text) or None) == _trimmed(meant or None):
                self.text, self.data, self._known = text, meant, {}
                self._changed()
                return
        raise self._declined()

    def _changed(self) -> None:
        """For an editor that keeps its text somewhere."""

    def _declined(self) -> InputError:
        return InputError(f"{self.path} cannot be edited cleanly, as with YAML anchors. Edit it by hand.")


def _closed_up(text: str) -> str:
    """An emptied line goes, and with it a blank line that would be one too many."""
    if _GONE not in text:
        return text
    emptied = rf"[ \t]*{_GONE}[ \t{_GONE}]*(?:\n|\Z)"

    def gap(found: re.Match[str]) -> str:
        opens_block = text.endswith(":\n", 0, found.start()) and not found[0].startswith("\n")
        is_last = found.end() == len(text)
        return "\n" if re.search(r"^\n", found[0], re.M) and not (opens_block or is_last) else ""

    text = re.sub(rf"^\n?(?:{emptied}\n?)+", gap, text, flags=re.M)
    text = re.sub(rf"(?<![ \t])[ \t]*{_GONE}[ \t{_GONE}]*(?=\n|(?<![ \t])[\]}}])", "", text)
    return re.sub(rf"{_GONE}[ \t{_GONE}]*", "", text)


def _mapping(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _pruned(data: Any, keys: Keys, doomed: set[Keys]) -> Any:
    if not isinstance(data, dict | list):
        return data
    pairs = data.items() if isinstance(data, dict) else enumerate(data)
    kept = {key: _pruned(value, (*keys, key), doomed) for key, value in pairs if (*keys, key) not in doomed}
    return kept if isinstance(data, dict) else list(kept.values())


def _with(data: Any, keys: Keys, value: Any) -> Any:
    """A copy, so that what an anchor shares is not changed along with it."""
    if not keys:
        return value
    key, rest = keys[0], keys[1:]
    if isinstance(key, int):
        return [*data[:key], _with(data[key], rest, value), *data[key + 1 :]]
    return _mapping(data) | {key: _with(_mapping(data).get(key), rest, value)}


def _trimmed(data: Any) -> Any:
    """A block of text at the very end of a file gains a line break when something is put after it."""
    if isinstance(data, dict):
        return {key: _trimmed(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_trimmed(value) for value in data]
    return data.rstrip("\n") if isinstance(data, str) else data
