"""WHERE, and the clauses that follow it."""

from sqlglot import exp

from usage_advisor.sql.binding.expressions import read
from usage_advisor.sql.binding.grain import Selection, selecting
from usage_advisor.sql.binding.relations import Field, Relation, sources_of
from usage_advisor.sql.binding.scope import Aliases, Scope
from usage_advisor.sql.reads import ANY, Column, Use

_USES: dict[str, Use] = {
    "where": "filter",
    "having": "filter",
    "qualify": "filter",
    "group": "group",
    "order": "sort",
}
_NOT_CLAUSES = {
    "with_",
    "from_",
    "joins",
    "expressions",
    "this",
    "expression",
    "alias",
    "pivots",
    "into",
    "match",
    "locks",
}
_LISTS = ("group", "order", "distinct")


def read_clauses(node: exp.Expr, selection: Selection, scope: Scope) -> set[Column]:
    """Those that we have never heard of included. Returns what shapes the rows."""
    row_determining: set[Column] = set()
    for child in node.iter_expressions():
        clause = child.arg_key or ""
        if clause in _NOT_CLAUSES:
            continue
        sources: set[Column] = set()
        for part in _entries(child) if clause in _LISTS else [child]:
            sources |= _read_part(clause, part, selection, scope)
        row_determining |= sources
        if clause in _USES:
            scope.trace.uses[_USES[clause]] |= sources
    return row_determining


def _read_part(clause: str, part: exp.Expr, selection: Selection, scope: Scope) -> set[Column]:
    aliases = _precedence(clause, part, scope)
    by_position = _by_position(part, selection.result, scope) if clause in _LISTS else []
    if by_position:
        sources = set(sources_of(by_position))
    else:
        sources = read(part, scope, aliases, is_predicate=clause == "where").sources
    if clause == "group":
        selection.groups.append(by_position or selecting(part, selection, scope, aliases))
    return sources


def _entries(clause: exp.Expr) -> list[exp.Expr]:
    """What GROUP BY, ORDER BY or DISTINCT ON lists, out of ROLLUP, CUBE and brackets."""
    wrappers = (exp.Ordered, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren)
    return [e for c in clause.iter_expressions() for e in (_entries(c) if isinstance(c, wrappers) else [c])]


def _precedence(clause: str, node: exp.Expr, scope: Scope) -> Aliases:
    if clause in ("order", "distinct") and isinstance(node, exp.Column):
        return Aliases.WIN
    if clause not in _USES or clause == "where":
        return Aliases.LOSE
    if scope.trace.syntax.aliases_hide_columns and clause != "qualify":
        return Aliases.WIN
    return Aliases.TIE


def _by_position(node: exp.Expr, result: Relation, scope: Scope) -> list[Field]:
    """The fields that an ordinal, or ORDER BY ALL, stands for."""
    if isinstance(node, exp.Literal) and node.is_int:
        fields = result.fields[: int(node.name)]
        if result.from_stars and not set(result.from_stars).isdisjoint(fields):
            scope.trace.pin(result.from_stars)
        meant = result.fields if result.named(ANY) and any(f.name == ANY for f in fields) else fields[-1:]
    elif isinstance(node, exp.Var | exp.Column) and node.name.upper() == "ALL" and not result.named("all"):
        meant = result.fields
    else:
        return []
    scope.trace.pin(meant)
    return meant
