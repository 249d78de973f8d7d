"""Edits of a YAML file that touch only their own lines. Each is checked by loading the result."""

import re
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import yaml

from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import comments
from usage_advisor.patches.source.text import Edit, edited, line_end, line_start
from usage_advisor.patches.source.yaml_sections import HEAD, Section, sections
from usage_advisor.patches.source.yaml_style import dump
from usage_advisor.patches.workspace import Workspace

Keys = tuple[str | int, ...]


class _Places(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        """An alias stays where it is written."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        is_alias = isinstance(event, yaml.AliasEvent)
        return yaml.ScalarNode("", "", event.start_mark, event.end_mark) if is_alias else node


@lru_cache(maxsize=256)
def _load(text: str) -> Any:
    """Shared, and so never changed in place."""
    return yaml.safe_load(text)


@lru_cache(maxsize=1)
def _compose(text: str) -> Any:
    return yaml.compose(text, _Places)


def _inline(value: Any) -> str:
    listed = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=1000)
    return listed.strip()[1:-1]


class YamlFile:
    def __init__(self, workspace: Workspace, path: str) -> None:
        self._workspace, self.path = workspace, path
        self.text = self._read()
        try:
            loaded = _load(self.text)
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise Declined(f"{path} is not valid YAML") from error
        self.data: dict[str, Any] = loaded if isinstance(loaded, dict) else {}

    def get(self, *keys: str | int) -> Any:
        value: Any = self.data
        for key in keys:
            value = (
                value[key] if isinstance(key, int) else value.get(key) if isinstance(value, dict) else None
            )
        return value

    def entries(self, *keys: str | int) -> list[tuple[Keys, dict[str, Any]]]:
        """The mappings in a list, each with its keys."""
        items = self.get(*keys)
        listed = enumerate(items if isinstance(items, list) else [])
        return [((*keys, index), item) for index, item in listed if isinstance(item, dict)]

    def remove(self, entries: Sequence[Keys]) -> None:
        """Of one list or mapping, in order. A list that would be left empty goes too, and so does a file."""
        if not entries:
            return
        above, doomed = entries[0][:-1], {keys[-1] for keys in entries}
        if isinstance(holder := self.get(*above), dict):
            rest = {key: value for key, value in holder.items() if key not in doomed}
            self._apply(self._deletions(entries), above, rest)
        elif items := [item for index, item in enumerate(holder) if index not in doomed]:
            self._apply(self._deletions(entries), above, items)
        else:
            self.remove([above])
        if self.data.keys() <= {"version"} and "#" not in self.text:
            self._write(None)

    def append(self, keys: Keys, item: Any) -> None:
        """To a list, which is started if there is none."""
        if items := self.get(*keys):
            _, node = self._find(keys)
            last = line_start(self.text, node.value[-1].start_mark.index) if node.value else 0
            lines = "\n" * self.text[:last].endswith("\n\n") + dump([item], self._style)
        else:
            if keys[-1] in self.get(*keys[:-1]):  # an empty one
                self.remove([keys])
            _, node = self._find(keys[:-1])
            lines = dump({keys[-1]: [item]}, self._style)
        margin = re.match(r"[ -]*", self.text[line_start(self.text, node.start_mark.index) :])
        width = len(margin[0]) if margin else 0
        if items:
            width = self.text.rfind("-", 0, node.value[0].start_mark.index) if node.value else 0
            width -= line_start(self.text, width)
        end = self._end(node)
        lines = textwrap.indent(lines, " " * width).rstrip("\n")
        self._apply([Edit(end, end, "\n" + lines)], keys, [*(items or []), item])

    def replace(self, keys: Keys, word: str) -> None:
        _, node = self._find(keys)
        self._apply([Edit(node.start_mark.index, node.end_mark.index, word)], keys, word)

    def put(self, keys: Keys, value: Any) -> None:
        """Sets a key, and starts the mappings above it that are missing."""
        above, key = keys[:-1], keys[-1]
        holder = self.get(*above)
        if not isinstance(holder, dict):
            self.put(above, {key: value})
        elif key not in holder:
            self._apply([self._insertion(above, {key: value})], keys, value)
        elif holder[key] != value:
            _, node = self._find(keys)
            start, end = node.start_mark.index, node.end_mark.index
            self._apply([Edit(start, end, " " * (start == end) + _inline(value))], keys, value)

    def begin_with(self, keys: Keys, words: str, instead_of: str = "") -> None:
        """Puts plain words before a text, in whatever style that is written."""
        _, node = self._find(keys)
        style, start = getattr(node, "style", None), node.start_mark.index
        meant = words + self.get(*keys).removeprefix(instead_of)
        if style in ("|", ">"):
            start = len(self.text) - len(self.text[line_end(self.text, start) :].lstrip())
        elif style:
            start += 1
        if self.text.startswith("*", node.start_mark.index):  # an alias, which others share
            self.put(keys, meant)
        else:
            self._apply([Edit(start, start + len(instead_of), words)], keys, meant)

    def _insertion(self, keys: Keys, pairs: dict[str | int, Any]) -> Edit:
        """At the end of a mapping, but before a model's long lists."""
        _, node = self._find(keys)
        if not isinstance(node, yaml.MappingNode):
            raise self._declined()
        if node.flow_style:
            end = node.value[-1][1].end_mark.index if node.value else node.start_mark.index + 1
            return Edit(end, end, ", " * bool(node.value) + _inline(pairs)[1:-1])
        plain = [value for key, value in node.value if key.value not in ("columns", "versions")]
        end = self._end(plain[-1] if plain else node)
        lines = textwrap.indent(dump(pairs), " " * node.value[0][0].start_mark.column)
        return Edit(end, end, "\n" + lines.rstrip("\n"))

    def _deletions(self, entries: Sequence[Keys]) -> list[Edit]:
        """Of whole lines. Neighbours go as one, with a blank line if two would be left."""
        text = self.text
        runs: list[Edit] = []
        for keys in entries:
            head, node = self._find(keys)
            start = head.start_mark.index
            start = line_start(text, text.rfind("-", 0, start) if isinstance(keys[-1], int) else start)
            start = self._with_comment(start, keys)
            if runs and not text[runs[-1].end : start].strip():
                start = runs.pop().start
            runs.append(Edit(start, self._end(node) + 1))
        last = len(text.rstrip())
        for number, (start, end, _) in enumerate(runs):
            opens_list = number == 0 and entries[0][-1] == 0
            if end >= last:
                before = text[:start].rstrip()
                runs[number] = Edit(line_end(text, len(before)) + 1 if before else 0, len(text))
            elif (opens_list or text.endswith("\n\n", 0, start)) and text.startswith("\n", end):
                runs[number] = Edit(start, end + 1)
        return runs

    def _with_comment(self, start: int, keys: Keys) -> int:
        """Where an item of a list starts, if the comment above it is its own."""
        item = self.get(*keys)
        if not (isinstance(keys[-1], int) and isinstance(item, dict)):
            return start
        is_followed = keys[-1] + 1 < len(self.get(*keys[:-1]))
        name = str(item.get("name")).lower()
        above = comments.above(self.text, start, name, has_followers=is_followed, line=comments.YAML)
        return next((edit.start for edit in above), start)

    def _find(self, keys: Keys) -> tuple[yaml.Node, yaml.Node]:
        """Where an entry starts, and its value."""
        head = node = _compose(self.text)
        for key in keys:
            if isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                head = node = node.value[key]
            else:
                pairs = node.value if isinstance(node, yaml.MappingNode) else []
                if (pair := next((pair for pair in pairs if pair[0].value == key), None)) is None:
                    raise self._declined()
                head, node = pair
        return head, node

    def _end(self, node: yaml.Node) -> int:
        """Of a node's last line. A block's own mark lies beyond the comments that follow it."""
        while isinstance(node, yaml.CollectionNode) and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        return line_end(self.text, len(self.text[: node.end_mark.index].rstrip()))

    def _apply(self, edits: list[Edit], keys: Keys, value: Any) -> None:
        text, meant = edited(self.text, edits), _with(self.data, keys, value)
        try:
            is_right = _trimmed(_load(text) or {}) == _trimmed(meant)
        except yaml.YAMLError:
            is_right = False
        if not is_right:
            raise self._declined()
        self.text, self.data = text, meant
        self._write(text)

    def _read(self) -> str:
        return self._workspace.read(self.path) or ""

    def _write(self, text: str | None) -> None:
        self._workspace.write(self.path, text)

    @property
    def _style(self) -> str:
        return self._workspace.base(self.path) or ""

    def _declined(self) -> Declined:
        return Declined(f"its entry in {self.path} uses YAML anchors or the inline style")


class YamlSection(YamlFile):
    """One model's entry in a file with others, as if it were alone there."""

    def __init__(self, workspace: Workspace, path: str, section: Section) -> None:
        self._section = section
        super().__init__(workspace, path)

    def remove(self, entries: Sequence[Keys]) -> None:
        if list(entries) != [("models", 0)]:
            super().remove(entries)
            return
        workspace, path = self._workspace, self.path
        listed = list((sections(workspace.base(path) or "") or {}).values())
        if self._section != listed[-1]:
            for span in self._section:
                workspace.write_part(path, span, "")
        else:  # the gap before it goes instead, and with the only one the list
            file = YamlFile(workspace, path)
            file.remove([file.entries("models")[-1][0]])

    def _read(self) -> str:
        return HEAD + self._workspace.read_part(self.path, self._section.entry)

    def _write(self, text: str | None) -> None:
        self._workspace.write_part(self.path, self._section.entry, (text or "").removeprefix(HEAD))


def _with(data: Any, keys: Keys, value: Any) -> Any:
    """A copy, so that what an anchor shares is not changed along with it."""
    if not keys:
        return value
    copy = data.copy()
    copy[keys[0]] = _with(data[keys[0]], keys[1:], value) if keys[1:] else value
    return copy


def _trimmed(data: Any) -> Any:
    """A block of text at the very end of a file gains a line break when something is put after it."""
    if isinstance(data, dict):
        return {key: _trimmed(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_trimmed(value) for value in data]
    return data.rstrip("\n") if isinstance(data, str) else data
