"""Where each model's entry is in a YAML file, so that one can be edited without loading the others."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from usage_advisor.patches.workspace import Span

HEAD = "models:\n"

_MODELS = re.compile(r"^models:[ \t]*(?:#.*)?\n((?:(?:[ \t#-].*)?\n)*)", re.MULTILINE)
_FIRST_ITEM = re.compile(r"^( *)- +(?=\w)", re.MULTILINE)
_ANCHOR = re.compile(r"(?:[:,\[-]|^)[ \t]*&\S", re.MULTILINE)


class Section(NamedTuple):
    entry: Span  # its lines, with the comments just above them
    gap: Span  # the blank lines after it


@lru_cache(maxsize=4096)
def sections(text: str) -> dict[str, Section] | None:
    """By name. None if the file must be loaded whole, as one with anchors must."""
    if "models" not in text:
        return {}
    found = _MODELS.search(text if text.endswith("\n") else text + "\n")
    first = found and _FIRST_ITEM.search(text, found.start(1), found.end(1))
    if not (found and first) or _ANCHOR.search(text):
        return None
    item = re.compile(rf"^(?:{first[1]}#.*\n)*{first[1]}-\s", re.MULTILINE)
    name = re.compile(
        rf"""^(?:{first[1]}- +| {{{len(first[0])}}})name: *["']?([\w.-]+)["']?[ \t]*(?:#.*)?$""", re.MULTILINE
    )
    starts = [each.start() for each in item.finditer(text, *found.span(1))]
    listed = {}
    for start, end in pairwise([*starts, min(found.end(1), len(text))]):
        if not (named := name.search(text, start, end)) or named[1] in listed:
            return None
        last = text.find("\n", start + len(text[start:end].rstrip()), end) + 1 or end
        listed[named[1]] = Section(Span(start, last), Span(last, end))
    return listed
