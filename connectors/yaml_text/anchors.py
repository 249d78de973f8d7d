"""An anchor whose definition is removed moves to its next use."""

import re
import textwrap
from collections.abc import Iterator

import yaml

from connectors.text_edits import Edit, line_start, with_edits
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
    edits = []
    for token in yaml.scan(text):
        start, end = token.start_mark.index, token.end_mark.index  # type: ignore[union-attr]
        if isinstance(token, yaml.AliasToken) and token.value not in defined:
            definition = _filled(definitions[token.value], definitions, defined)
            edits.append(Edit(start, end, _placed(definition, text[line_start(text, start) : start])))
        elif isinstance(token, yaml.AnchorToken):
            if token.value in defined:  # it was inside another, and has moved by itself to an earlier use
                edits.append(Edit(len(text[:start].removesuffix(" ")), end))
            defined.add(token.value)
    return with_edits(text, edits)


def _placed(definition: str, lead: str) -> str:
    """Indented to stand after this start of a line."""
    first, newline, rest = definition.partition("\n")
    key = _DASHES.sub("", lead, count=1)
    margin = len(lead) - len(key) + (2 if key else 0)
    return first + newline + textwrap.indent(textwrap.dedent(rest), " " * margin)
