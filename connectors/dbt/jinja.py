"""What a model's Jinja may do that its compiled SQL does not show. No Jinja is run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

_TAG = re.compile(r"(\{%.*?%\}|\{\{.*?\}\}|\{#.*?#\})", re.DOTALL)
_BOUNDARY = "\f"  # between branches
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_BLOCK = re.compile(r"\{%[-+]?\s*(\w+)")
_INTROSPECTS = re.compile(r"\b(run_query|load_result|get_(column_values|single_value|query_results\w*))\s*\(")
# Tags, and the blocks whose text is captured rather than compiled.
_ALL_JINJA = re.compile(r"\{%[-+]?\s*(?:set\s+\w+\s*-?%|call\b).*?end(?:set|call)|\{[%{].*?[%}]\}", re.DOTALL)
_SET_BLOCK = re.compile(r"\{%[-+]?\s*set\s+(\w+)[^=%]*%\}(.*?)endset", re.DOTALL)
_ASSIGNED = re.compile(
    r"\b(?:set|for)\s([\w\s,]+?)(?:[=.]|\sin\s)|\b(\w+)\.(?:append|extend|insert|update)\("
)
_ADAPTER = re.compile(
    r"^(default|snowflake|bigquery|postgres|redshift|duckdb|spark|databricks|trino|athena)__"
)
_VARIES_BY_RUN = re.compile(r"is_incremental|should_full_refresh|target\.(?!type)|flags\.|run_started_at")


class Macros:
    def __init__(self, macros: dict[str, dict[str, Any]], project_name: str):
        self._bodies: dict[str, str] = defaultdict(str)
        for macro in macros.values():
            package = str(macro.get("package_name"))
            if package == project_name or not package.startswith("dbt"):  # dbt's own name no column of ours
                self._bodies[_ADAPTER.sub("", str(macro.get("name")))] += without_comments(
                    macro.get("macro_sql") or ""
                )

    def called_by(self, text: str) -> list[str]:
        """The bodies of the macros that the text calls, however indirectly."""
        found: dict[str, str] = {}
        pending = [text] if self._bodies else []
        while pending:
            for name in re.findall(r"\b(\w+)\s*\(", pending.pop()):
                if name in self._bodies and name not in found:
                    found[name] = self._bodies[name]
                    pending.append(found[name])
        return list(found.values())

    def expanded(self, text: str) -> str:
        return " ".join([text, *self.called_by(text)]).strip()

    def introspection(self, raw: str) -> str:
        """The Jinja of a model that runs queries as it compiles."""
        if not _INTROSPECTS.search(self.expanded(raw)):
            return ""
        return self.expanded(" ".join(_ALL_JINJA.findall(raw)))

    def skipped(self, raw: str, compiled: str) -> str:
        """The text that another compilation of a model may add."""
        hidden = {body: _skipped_in_macro(body, compiled) for body in self.called_by(raw)}
        # A column may be one of a call's arguments.
        calls = [tag for tag in _TAG.findall(raw) if any(map(hidden.get, self.called_by(tag)))]
        text = " ".join([*_skipped_branches(raw, compiled), *calls])
        return self.expanded(" ".join([text, *_assignments(raw, text), *chain(*hidden.values())]))


def without_comments(jinja: str) -> str:
    return _COMMENT.sub("", jinja)


def picks_table(skipped: str, name: str) -> bool:
    """A branch names the table and selects nothing, so the SQL around it says which columns are read."""
    return any(name in branch and "select" not in branch.lower() for branch in skipped.split(_BOUNDARY))


def _skipped_in_macro(body: str, compiled: str) -> list[str]:
    if _VARIES_BY_RUN.search(body) and re.search(r"\bif\b", body):
        return [body]
    return list(filter(str.strip, _skipped_branches(body, compiled))) if "var(" in body else []


def _assignments(raw: str, text: str) -> list[str]:
    """The `{% set %}`s that the text uses, however indirectly."""
    if not text.strip():
        return []
    values = defaultdict(list)
    for name, value in _SET_BLOCK.findall(raw):
        values[name].append(value)
    for tag in _TAG.findall(raw):
        for name in re.findall(r"\w+", " ".join(chain(*_ASSIGNED.findall(tag)))):
            values[name].append(tag)
    texts = [text]
    for found in texts:
        texts += [value for word in re.findall(r"\w+", found) for value in values.pop(word, ())]
    return texts[1:]


def _skipped_branches(raw: str, compiled: str) -> Iterator[str]:
    """The inside of each `if`, and of a loop over a variable, less the SQL that is there anyway."""
    if "if" not in raw and "var(" not in raw:
        return
    compiled = " ".join(compiled.split())
    conditions: list[str] = []  # empty for a loop that always runs alike
    for index, piece in enumerate(_TAG.split(raw)):
        block = match[1] if index % 2 and (match := _BLOCK.match(piece)) else None
        if block in ("if", "elif", "else", "endif"):
            yield _BOUNDARY
        if block == "if":
            conditions.append(piece)
        elif block == "for":
            conditions.append(piece if "var(" in " ".join([piece, *_assignments(raw, piece)]) else "")
        elif block in ("endif", "endfor"):
            conditions = conditions[:-1]
        elif any(conditions) and not piece.startswith("{#"):
            # A short piece may stand in the compiled SQL by chance.
            is_compiled = len(piece.split()) > 8 and " ".join(piece.split()) in compiled
            if not is_compiled or "is_incremental" in "".join(conditions):
                yield piece
        elif index % 2 and not piece.startswith("{#") and re.search(r"\sif\s", piece):
            yield piece  # `{{ 'a' if is_incremental() else 'b' }}`
