"""A designed mart as the tree of its joins, in plain text."""

from collections.abc import Iterator

from reports import formatting
from reports.document.advice import MartDesign


def tree(mart: MartDesign) -> str:
    base = f"{' + '.join(mart.bases)}{_giving(mart.columns)}"
    return "\n".join(map(formatting.one_line, [base, *_branches(mart, None, "  ")]))


def _branches(mart: MartDesign, parent: str | None, indent: str) -> Iterator[str]:
    for join in (join for join in mart.joins if join.parent == parent):
        yield f"{indent}+- {join.model}, on {formatting.join_keys(join.on)}{_giving(join.columns)}"
        yield from _branches(mart, join.role, indent + "   ")


def _giving(columns: list[str]) -> str:
    return f": {', '.join(columns)}" if columns else ""
