"""A YAML text's data, and where each part of it is written."""

import re
from functools import lru_cache
from typing import Any

import yaml

Keys = tuple[str | int, ...]  # the way from the top of a text to one entry

_TAB_AFTER_TEXT = re.compile(r"(?<=\S)[ \t]*\t")


class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        """Keys stay as they are written: a field may be called `on` or `2024`."""
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep) for key, value in node.value}


class _Places(yaml.SafeLoader):
    """Not the C loader, whose offsets may be in bytes."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        """An alias stays where it is written."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        is_alias = isinstance(event, yaml.AliasEvent)
        return yaml.ScalarNode("", "", event.start_mark, event.end_mark) if is_alias else node


@lru_cache(maxsize=256)
def load(text: str) -> Any:
    """Shared, and so never changed in place."""
    return yaml.load(text, Loader)


@lru_cache(maxsize=1)
def compose(text: str) -> Any:
    """The C loader, and so dbt, takes a tab between words, and this one does not. The places stay."""
    return yaml.compose(_TAB_AFTER_TEXT.sub(lambda found: found[0].replace("\t", " "), text), _Places)


def end_of(node: yaml.Node, text: str) -> int:
    """Of its last value. A block's own mark lies beyond the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    end: int = node.end_mark.index
    while text[end - 1].isspace():
        end -= 1
    return end
