"""New YAML, spaced and quoted like the file that it goes into."""

import re
from functools import lru_cache
from typing import Any

import yaml

_ITEM = r"\n +- name:"
_SAMPLE = 5000  # characters: enough to tell
_TESTS = ("tests", "data_tests")


def dump(data: Any, like: str = "") -> str:
    habits = _Habits(like[:_SAMPLE])

    class Dumper(yaml.SafeDumper):
        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, indentless and habits.flush_lists)

        def ignore_aliases(self, data: Any) -> bool:
            return True

        def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> Any:
            node = super().represent_mapping(tag, mapping, flow_style)
            for key, value in node.value:
                habits.shape(key.value, value)
            return node

    return habits.spaced(yaml.dump(data, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=1000))


def inline(value: Any) -> str:
    listed = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=1000)
    return listed.strip()[1:-1]


class _Habits:
    def __init__(self, text: str) -> None:
        self._text = text
        self.flush_lists = self._prevails(r"^( *)\w+:\n+\1- ", r"^( *)\w+:\n+\1 +- ")

    def shape(self, key: str, value: yaml.Node) -> None:
        if key == "description" and isinstance(value, yaml.ScalarNode) and "\n" not in value.value:
            value.style = '"' if self._prevails(r'description: "', r"description: [^\"]") else None
        if key in _TESTS and isinstance(value, yaml.SequenceNode):
            are_words = all(isinstance(test, yaml.ScalarNode) for test in value.value)
            value.flow_style = are_words and self._prevails(r"tests: *\[", r"tests: *$")

    def spaced(self, text: str) -> str:
        if self._prevails(r"\n\n +columns:", r"\S\n +columns:"):
            text = re.sub(r"\n(?= +columns:$)", "\n\n", text, flags=re.M)
        if self._prevails(r"[^:\s]\n\n {3,}- name:", r"[^:\s]\n {3,}- name:"):
            text = re.sub(rf"(?<!:)(?={_ITEM})", "\n", text)
        return text

    def _prevails(self, pattern: str, over: str) -> bool:
        return _count(pattern, self._text) > _count(over, self._text)


@lru_cache(maxsize=256)
def _count(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text, re.M))
