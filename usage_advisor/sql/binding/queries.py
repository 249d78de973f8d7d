"""SELECTs, set operations and CTEs, each resolved to a relation."""

from collections import ChainMap
from dataclasses import replace

from sqlglot import exp

from usage_advisor.sql.binding.casts import narrows, row_of, uncast
from usage_advisor.sql.binding.clauses import read_clauses
from usage_advisor.sql.binding.expressions import Value, expand_star, is_star, read
from usage_advisor.sql.binding.grain import Selection, describe_rows
from usage_advisor.sql.binding.relations import Field, Item, Relation, sources_of
from usage_advisor.sql.binding.scope import Scope, Source
from usage_advisor.sql.binding.search import nodes_of
from usage_advisor.sql.binding.set_operations import branches_of, combined
from usage_advisor.sql.binding.sources import add_join, add_source, match_rows, with_column_names
from usage_advisor.sql.binding.trace import Resolved
from usage_advisor.sql.parsing.pipes import STEP
from usage_advisor.sql.reads import ANY, Column

_EPHEMERAL_MODEL = "__dbt__cte__"


def resolve_query(node: exp.Expr, outer: Scope) -> Relation:
    scope = outer.inner()
    define_ctes(node, scope)
    if isinstance(node, exp.Select):
        return _select(node, scope)
    if isinstance(node, exp.SetOperation):
        return _ordered(node, combined(node, scope), scope)
    if isinstance(node, exp.Subquery) and not node.args.get("joins") and not node.args.get("pivots"):
        return _ordered(node, resolve_query(node.this, scope), scope)
    # A bare table, VALUES or a bracketed join, as if under `select *`.
    row_determining = add_source(node, scope)
    return Relation(scope.star(), frozenset(row_determining), from_stars=scope.star())


def define_ctes(node: exp.Expr, scope: Scope) -> None:
    if not (clause := node.args.get("with_")):
        return
    trace = scope.trace
    scope.ctes = ChainMap({}, *scope.ctes.maps)
    for cte in clause.expressions:
        name, columns = cte.args["alias"].this, cte.args["alias"].columns
        spelling = trace.spelling(name)
        if _is_recursive(cte, clause, scope):
            anchor = resolve_query(branches_of(cte.this.unnest())[0], scope)
            scope.ctes[spelling] = with_column_names(anchor, columns, trace)
            trace.pin(anchor.fields)
        relation = with_column_names(trace.query(cte.this, scope), columns, trace)
        if name.name.lower().startswith(_EPHEMERAL_MODEL):
            # Its select items stand in another model's file, so no cut of this one removes them.
            query = relation
            relation = replace(query, fields=[replace(f, items=()) for f in query.fields], key=())
            trace.inlined[relation] = query
        scope.ctes[spelling] = relation
        if trace.nodes:
            trace.nodes.ctes[relation] = cte


def _is_recursive(cte: exp.Expr, clause: exp.Expr, scope: Scope) -> bool:
    if not isinstance(cte.this.unnest(), exp.SetOperation):
        return False
    name = cte.alias.lower()
    first, *others = (_names_itself(branch, name) for branch in branches_of(cte.this.unnest()))
    # RECURSIVE may be optional. Without it the name may also be a table's, and a known table wins.
    scope.trace.lookups.add(name)
    return any(others) and not first and bool(clause.args.get("recursive") or not _is_table(name, scope))


def _names_itself(branch: exp.Expr, name: str) -> bool:
    return any(table.name.lower() == name and not table.text("db") for table in nodes_of(branch, {exp.Table}))


def _is_table(name: str, scope: Scope) -> bool:
    trace = scope.trace
    return bool(trace.session.on_path([name], trace.catalog))


def _select(node: exp.Select, scope: Scope) -> Relation:
    trace = scope.trace
    trace.selects.append(node)
    row_determining: set[Column] = set()
    if clause := node.args.get("from_"):
        row_determining |= add_source(clause.this, scope)
    for join in node.args.get("joins") or ():
        row_determining |= add_join(join, scope)
    if pattern := node.args.get("match"):
        row_determining |= match_rows(pattern, scope)
    missed = set(scope.missed)
    selection = select_list(node, scope)
    for name in missed & scope.aliases.keys():  # ON may use the select list's aliases
        trace.name([aliased := scope.aliases[name][1]])
        row_determining |= aliased.sources
    result = selection.result
    result.row_determining = frozenset(row_determining | read_clauses(node, selection, scope))
    result.joined = scope.sources[0].relation.joined if len(scope.sources) == 1 else scope.sources
    describe_rows(node, selection, scope)
    trace.resolved.append(Resolved(node, scope.sources, selection.items, result))
    if node.args.get("kind") == "VALUE":  # its columns are the fields of a struct
        trace.pin(result.fields)
        return replace(result, fields=[Field(ANY, sources_of(result.fields))], key=())
    return result


def select_list(node: exp.Expr, scope: Scope) -> Selection:
    selection = Selection(result := Relation([]))
    from_stars: list[Field] = []
    is_compared = len(node.expressions) == 1 and node.parent and isinstance(node.parent.parent, exp.In)
    for selected in row_of(node.expressions[0]) if is_compared else node.expressions:
        if is_star(selected):
            fields = expand_star(selected, scope)
            from_stars += fields
            result.fields += fields
            result.ranges = [*(s for s in scope.sources if not s.name.startswith(STEP)), *scope.ranges]
        else:
            field, value = _select_item(selected, scope)
            selection.items[field] = selected, value
            result.fields.append(field)
    result.from_stars = from_stars
    return selection


def _select_item(node: exp.Expr, scope: Scope) -> tuple[Field, Value]:
    trace, item = scope.trace, Item()
    trace.items.append(item)
    enclosing = trace.current_item
    trace.current_item = enclosing or item  # a scalar subquery goes with the item that holds it
    value = read(node, scope)
    trace.current_item = enclosing
    field = Field(_output_name(node), frozenset(value.sources), items=(item,))
    passed = value.fields_of(node)
    for f in passed:
        field.origins |= f.origins
        field.is_grain |= f.is_grain
        field.is_narrowed |= f.is_narrowed
    if trace.is_model and passed:
        field.is_narrowed |= narrows(node, field.origins, trace.catalog)
    # A column that its bare name would find anyway is no alias, so that cutting it rebinds nothing.
    is_plain = isinstance(node, exp.Column) and passed and (len(scope.sources) == 1 or not node.table)
    if not is_plain and isinstance(identifier := node.args.get("alias") or node.this, exp.Identifier):
        scope.aliases[field.name] = trace.spelling(identifier), field
    return field, value


def _output_name(node: exp.Expr) -> str:
    if isinstance(node, exp.Dot) and node.is_star:
        return ANY
    has_name = isinstance(node, (exp.Alias, exp.Column, exp.Dot)) or isinstance(uncast(node), exp.Column)
    return node.output_name.lower() if has_name else ""


def _ordered(node: exp.Expr, relation: Relation, scope: Scope) -> Relation:
    """Apply the ORDER BY and LIMIT that follow a set operation or a bracketed query."""
    scope.sources.append(Source(relation))
    row_determining = read_clauses(node, Selection(relation), scope)
    if not row_determining and not any(map(node.args.get, ("limit", "offset", "sample", "where"))):
        return relation
    is_filtered = relation.is_filtered or bool(node.args.get("limit"))
    return replace(
        relation, row_determining=relation.row_determining | row_determining, is_filtered=is_filtered
    )
