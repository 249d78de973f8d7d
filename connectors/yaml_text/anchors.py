"""An anchor whose definition is removed moves to its next use."""

import re
import textwrap
from collections.abc import Iterator

import yaml

from connectors.yaml_text.loading import compose, end_of

_ANCHOR = re.compile(r"&([\w-]+)")
_DASHES = re.compile(r" *(- +)*")


def with_anchors_moved(text: str, before: str) -> str:
    """Each alias that has lost its anchor gives way to the definition that the text had before."""
    definitions = {
        anchor[1]: before[node.start_mark.index : end_of(node, before)]
        for node in _nodes(compose(before))
        if (anchor := _ANCHOR.match(before, node.start_mark.index))
    }
    return _filled(text, definitions, set())


def _nodes(node: yaml.Node) -> Iterator[yaml.Node]:
    yield node
    for member in node.value if isinstance(node, yaml.CollectionNode) else ():
        for part in member if isinstance(node, yaml.MappingNode) else [member]:
            yield from _nodes(part)


def _filled(text: str, definitions: dict[str, str], defined: set[str]) -> str:
    parts, position = [], 0
    for token in yaml.scan(text):
        start, end = token.start_mark.index, token.end_mark.index  # type: ignore[union-attr]
        if isinstance(token, yaml.AliasToken) and token.value not in defined:
            definition = _filled(definitions[token.value], definitions, defined)
            parts += [text[position:start], _placed(definition, text[:start].rpartition("\n")[2])]
            position = end
        elif isinstance(token, yaml.AnchorToken):
            if token.value in defined:  # it was inside another, and has moved by itself to an earlier use
                parts.append(text[position:start].removesuffix(" "))
                position = end
            defined.add(token.value)
    return "".join(parts) + text[position:]


def _placed(definition: str, lead: str) -> str:
    """Indented to stand after this start of a line."""
    first, newline, rest = definition.partition("\n")
    key = _DASHES.sub("", lead, count=1)
    margin = len(lead) - len(key) + (2 if key else 0)
    return first + newline + textwrap.indent(textwrap.dedent(rest), " " * margin)
