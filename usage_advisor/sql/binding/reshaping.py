"""Operators in FROM that give a table other rows and columns: PIVOT, UNPIVOT and MATCH_RECOGNIZE."""

from dataclasses import replace

from sqlglot import exp

from usage_advisor.sql.binding.expressions import read
from usage_advisor.sql.binding.relations import Field, Relation, sources_of
from usage_advisor.sql.binding.scope import Scope, Source
from usage_advisor.sql.reads import ANY


def pivoted(source: Source, pivot: exp.Expr, scope: Scope) -> Source:
    inside = scope.inner()
    inside.sources.append(source)
    values = [read(node, inside) for node in _folded(pivot)]
    consumed = {f for value in values for binding in value.bindings.values() for _, f in binding}
    sources = frozenset(column for value in values for column in value.sources)
    kept = [f for f in source.relation.fields if f not in consumed]
    row_determining = source.relation.row_determining | sources
    if pivot.args.get("unpivot"):
        made = [Field(name, sources, is_grain=True) for name in _unpivoted_names(pivot)]
    else:  # PIVOT groups by every column that it does not mention
        scope.trace.pin(kept)
        row_determining |= sources_of(kept)
        made = [Field(ANY, sources)]
    return replace(source, relation=Relation(kept + made, row_determining, is_regrained=True))


def _folded(pivot: exp.Expr) -> list[exp.Expr]:
    """Its parts that name the source's columns."""
    clauses = pivot.args.get("fields") or []
    if pivot.args.get("unpivot"):
        return [column for clause in clauses for column in clause.expressions]
    return [*pivot.expressions, *clauses, *filter(None, [pivot.args.get("group")])]


def _unpivoted_names(pivot: exp.Expr) -> list[str]:
    """The `v` and `k` of `UNPIVOT (v FOR k IN (...))`."""
    parts = [*pivot.expressions, *(clause.this for clause in pivot.args.get("fields") or ())]
    return [name.name.lower() for part in parts for name in part.find_all(exp.Identifier)]


def matched(source: Source, pattern: exp.Expr, scope: Scope) -> Source:
    variables = {column.table.lower() for column in pattern.find_all(exp.Column)}  # names for the source
    value = read(pattern, replace(scope, ranges=[Source(source.relation, name) for name in variables]))
    kept = source.relation.fields
    if "ALL ROWS" not in pattern.text("rows"):
        kept = [f for part in pattern.args.get("partition_by") or () for f in value.fields_of(part)]
    sources = frozenset(value.sources)
    return replace(source, relation=Relation([*kept, Field(ANY, sources)], sources, is_regrained=True))
