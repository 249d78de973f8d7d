"""From LookML's templated SQL to plain SQL: one text for each branch of its Liquid."""

import re
from collections.abc import Callable, Iterator

from connectors.bi.record import OWN_TABLE, FieldId, field_mark, view_mark

UNKNOWN = "liquid_value"  # stands for what only a running query knows, such as a user attribute

Choices = Callable[[str], list[str]]  # the texts that a parameter may stand for

_TAG = re.compile(r"\{%-?\s*(\w+)([^%]*(?:%(?!\})[^%]*){0,20}?)-?%\}|\{\{-?([^{}]*?)-?\}\}")
_COMMENT = re.compile(r"\{%-?\s*comment\s*-?%\}.*?(\{%-?\s*endcomment\s*-?%\}|\Z)", re.DOTALL)
_REFERENCE = re.compile(r"\$\{\s*([\w.]+)\s*(?:::\s*\w+\s*)?\}")
_IF_PROD = re.compile(r"--\s*if prod\s*--", re.IGNORECASE)
_UNKNOWN_CONTAINER = re.compile(rf'(?<![\w-])(?:[\w-]+\.)?("?)[\w-]*{UNKNOWN}[\w-]*\1\.')
_NAMED_FIELD = re.compile(
    r"(?<![\w.])([a-zA-Z]\w*(?:\.[a-zA-Z]\w*)?)\._(?!name|view|model|explore)[a-z_]+"
    r"""|\b(?:_filters|row)\[\s*['"]([\w.]+)"""
    r"|^\s*(?:parameter|condition|date_start|date_end)\s+([\w.]+)"
)
_PARAMETER_VALUE = re.compile(r"\s*([\w.]+)\._parameter_value\s*")
_WORD = re.compile(r"(?<![\w.])[a-zA-Z]\w*(?:\.[a-zA-Z]\w*)?")

_OPENS, _TURNS, _ENDS = ("if", "unless", "case"), ("elsif", "else", "when"), ("endif", "endunless", "endcase")
_AS_SQL = {
    **dict.fromkeys(("condition", "incrementcondition"), "(("),
    **dict.fromkeys(("endcondition", "endincrementcondition"), "\n) IS NOT NULL)"),
    **dict.fromkeys(("date_start", "date_end"), "NULL"),
}


def field_id(name: str, view: str) -> FieldId:
    """Of `field` or `view.field`, as it is written inside this view."""
    *qualifiers, last = name.lower().split(".")
    return FieldId(qualifiers[-1] if qualifiers else view, last)


def plain_sql(template: str, view: str, choices: Choices) -> list[str]:
    """Between them the texts take every branch, though not every combination of branches."""
    text = _IF_PROD.sub("", _COMMENT.sub("", template))
    variants = _variants(text, choices) if "{%" in text or "{{" in text else [text]
    marked = (_REFERENCE.sub(lambda found: _mark(found[1], view), sql) for sql in variants)
    known = (_UNKNOWN_CONTAINER.sub("", sql) if UNKNOWN in sql else sql for sql in marked)
    return list(dict.fromkeys(filter(None, map(str.strip, known))))


def named_fields(template: str, view: str) -> Iterator[FieldId]:
    """Those that `${}` or Liquid names for certain."""
    for name in _REFERENCE.findall(template):
        if name.upper() not in ("TABLE", "EXTENDED") and not name.upper().endswith("SQL_TABLE_NAME"):
            yield field_id(name, view)
    for tag in _TAG.finditer(template):
        for found in _NAMED_FIELD.finditer(tag[0].strip("{%-}")):
            yield field_id(found[found.lastindex or 0], view)


def possible_fields(template: str, view: str) -> Iterator[FieldId]:
    """Any word of its Liquid, and any `view.field` of a link, may name one."""
    for tag in _TAG.finditer(template):
        words = _WORD.findall(re.sub(r"""'[^']*'|"[^"]*\"""", "", tag[2] or tag[3] or ""))
        yield from (field_id(word, view) for word in words if word not in ("value", "link"))
    if "/explore/" in template:
        yield from (field_id(word, view) for word in _WORD.findall(template) if "." in word)


def _mark(name: str, view: str) -> str:
    if name.upper() == "TABLE":
        return OWN_TABLE
    id = field_id(name, view)
    return view_mark(id.view) if id.name == "sql_table_name" else field_mark(id)


class _Branching:
    """An `if` whose end has yet to come."""

    def __init__(self) -> None:
        self.finished: list[str] = []
        self.parts: list[list[str]] = []  # of the current branch, each with its alternatives

    def close_branch(self) -> list[str]:
        count = max(map(len, self.parts), default=0)
        texts = ("".join(part[min(index, len(part) - 1)] for part in self.parts) for index in range(count))
        self.finished += filter(str.strip, texts)
        self.parts = []
        return self.finished or [""]


def _variants(text: str, choices: Choices) -> list[str]:
    stack, position = [_Branching()], 0
    for tag in _TAG.finditer(text):
        stack[-1].parts.append([text[position : tag.start()]])
        position = tag.end()
        if tag[1] in _OPENS:
            stack.append(_Branching())
        elif tag[1] in _TURNS:
            stack[-1].close_branch()
        elif tag[1] in _ENDS and len(stack) > 1:
            branches = stack.pop().close_branch()
            stack[-1].parts.append(branches)
        else:
            stack[-1].parts.append(_output(tag, choices))
    stack[-1].parts.append([text[position:]])
    while len(stack) > 1:
        branches = stack.pop().close_branch()
        stack[-1].parts.append(branches)
    return stack[0].close_branch()


def _output(tag: re.Match[str], choices: Choices) -> list[str]:
    if tag[1] == "parameter":
        return choices(tag[2].strip()) or [UNKNOWN]
    if tag[1]:
        return [_AS_SQL.get(tag[1], "")]
    parameter = _PARAMETER_VALUE.fullmatch(tag[3])
    return (choices(parameter[1]) if parameter else []) or [UNKNOWN]
