"""SQL with `{{ values }}` and `{% if %}` in it, as the plain texts that it may become. Nothing is run."""

import re
from dataclasses import dataclass, field

from connectors.bi.entries import Faults
from connectors.bi.record import OWN_TABLE, Place

MAX_CHOICES = 50

_TAG = re.compile(r"\{%[-+]?\s*(\w+)(?:(?!\{%).)*?%\}|\{#(?:(?!\{#).)*?#\}", re.DOTALL)
_HOLE = r"\{\{(?:(?!\{\{).)*?\}\}"
_QUALIFIER = re.compile(rf"(?<!\w)[\"`]?\w*{_HOLE}\w*(?:[\"`](?=\.))?\.(?=[\w\"`])")
_STRING_OR_HOLE = re.compile(rf"(?s)--[^\n]*|'(?:{_HOLE}|[^'])*+'|(?P<hole>{_HOLE})")
_BEFORE_A_VALUE = re.compile(
    r"(?i)(?:[=<>+*/|-]|\b(?:in|like|between|and|or|when|then|else|case|limit|interval|where|cast))[\s(]*\Z"
)
_LIST_OF_VALUES = re.compile(r"\{\{[-\s]*filter_values\([^()]*\)[-\s]*\}\}")  # Superset writes it quoted
_BEFORE_A_TABLE = re.compile(r"(?i)\b(?:from|join)[\s(]+[\w.\"`]*\Z")
_OTHER_TEXT = re.compile(r"\{%[-+]?\s*(?:include|import|from)\b|\{\{[-\s]*(?:dataset|metric)\s*\(")
_HARMLESS_TAGS = {"if", "elif", "elsif", "else", "endif", "raw", "endraw", None}


@dataclass
class _Choice:
    """An `if`. Each branch is a row of parts, and each part the texts that it may be."""

    branches: list[list[list[str]]] = field(default_factory=lambda: [[]])

    def texts(self) -> list[str]:
        return [
            "".join(part[number % len(part)] for part in parts)
            for parts in self.branches
            for number in range(max(map(len, parts), default=1))
        ]


def column(name: str) -> str:
    """The SQL of a plain column."""
    escaped = name.replace('"', '""')
    return f'{OWN_TABLE}."{escaped}"'


def plain_texts(sql: str, place: Place, faults: Faults, view: str | None = None) -> tuple[str, ...]:
    """Every branch is in one of them. A template that may write a name is also a fault."""
    if not re.search(r"\{[{%#]", sql):
        return (sql,) if sql.strip() else ()
    tags = [tag[1] for tag in _TAG.finditer(sql)]
    if _OTHER_TEXT.search(sql):
        faults.add(place, "its template brings in SQL from elsewhere")
        return ()
    if sum(tag in ("if", "elif", "elsif") for tag in tags) > MAX_CHOICES:
        faults.add_template(place, f"its template has over {MAX_CHOICES} branches", sql, view)
        return ()
    if not _HARMLESS_TAGS.issuperset(tags):
        faults.add_template(place, "its template computes part of its SQL", sql, view)

    def value(found: re.Match[str]) -> str:
        if not found["hole"]:
            return re.sub(_HOLE, "", found[0])
        before = found.string[max(0, found.start() - 200) : found.start()]
        if _BEFORE_A_TABLE.search(before):
            faults.add(place, "its template writes a table's name")
        elif not (_BEFORE_A_VALUE.search(before) or _LIST_OF_VALUES.fullmatch(found[0])):
            faults.add_template(place, "its template may write a column's name", sql, view)
        return "(NULL)" if re.search(r"(?i)\bin\s*\Z", before) else "NULL"

    # Without its templated schema, a table is still known by its own name.
    texts = (_STRING_OR_HOLE.sub(value, _QUALIFIER.sub("", text)) for text in _branches(sql))
    return tuple(dict.fromkeys(text for text in texts if text.strip()))


def _branches(sql: str) -> list[str]:
    opened, position = [_Choice()], 0

    def close() -> None:
        texts = opened.pop().texts()
        opened[-1].branches[-1].append(texts)

    for tag in _TAG.finditer(sql):
        opened[-1].branches[-1].append([sql[position : tag.start()]])
        position = tag.end()
        if tag[1] == "if":
            opened.append(_Choice())
        elif tag[1] in ("elif", "elsif", "else") and len(opened) > 1:
            opened[-1].branches.append([])
        elif tag[1] == "endif" and len(opened) > 1:
            close()
    while len(opened) > 1:
        close()
    opened[0].branches[-1].append([sql[position:]])
    return opened[0].texts()
