"""SELECTs, set operations and CTEs, each resolved to a relation."""

from collections import ChainMap
from dataclasses import replace

from sqlglot import exp

from usage_advisor.sql.expressions import Value, expand_star, is_star, narrows, read, row_of, uncast
from usage_advisor.sql.grain import Selection, describe_rows, selecting
from usage_advisor.sql.pipes import STEP
from usage_advisor.sql.reads import ANY, NO_COLUMNS, Column, Use
from usage_advisor.sql.relations import Field, Item, Relation, sources_of
from usage_advisor.sql.scope import Aliases, Scope, Source
from usage_advisor.sql.sources import add_join, add_source, match_rows, with_column_names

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
}
_LISTS = ("group", "order", "distinct")
_EPHEMERAL_MODEL = "__dbt__cte__"


def resolve_query(node: exp.Expr, outer: Scope) -> Relation:
    scope = outer.inner()
    define_ctes(node, scope)
    if isinstance(node, exp.Select):
        return _select(node, scope)
    if isinstance(node, exp.SetOperation):
        return _ordered(node, _set_operation(node, scope), scope)
    if isinstance(node, exp.Subquery) and not node.args.get("joins") and not node.args.get("pivots"):
        return _ordered(node, resolve_query(node.this, scope), scope)
    row_determining = add_source(
        node, scope
    )  # a bare table, VALUES or a bracketed join, as if under `select *`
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
            anchor = resolve_query(_branches(cte.this.unnest())[0], scope)
            scope.ctes[spelling] = with_column_names(anchor, columns, trace)
            trace.pin(anchor.fields)
        relation = with_column_names(resolve_query(cte.this, scope), columns, trace)
        if name.name.lower().startswith(_EPHEMERAL_MODEL):
            # Its select items stand in another model's file, so no cut of this one removes them.
            relation = replace(relation, fields=[replace(f, items=()) for f in relation.fields], key=())
        scope.ctes[spelling] = relation


def _is_recursive(cte: exp.Expr, clause: exp.Expr, scope: Scope) -> bool:
    if not isinstance(cte.this.unnest(), exp.SetOperation):
        return False
    name = cte.alias.lower()
    first, *others = (
        any(t.name.lower() == name and not t.db for t in branch.find_all(exp.Table))
        for branch in _branches(cte.this.unnest())
    )
    # Snowflake needs no RECURSIVE. Without it the name may also be a table's, and a known table wins.
    scope.trace.lookups.add(name)
    return any(others) and not first and bool(clause.args.get("recursive") or not _is_table(name, scope))


def _is_table(name: str, scope: Scope) -> bool:
    trace = scope.trace
    return trace.catalog.find([name], trace.database, trace.schema)[0] in trace.catalog.tables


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
    selection = _select_list(node, scope)
    for name in missed & scope.aliases.keys():  # Snowflake lets ON use the select list's aliases
        trace.name([aliased := scope.aliases[name][1]])
        row_determining |= aliased.sources
    result = selection.result
    result.row_determining = frozenset(row_determining | _read_clauses(node, selection, scope))
    describe_rows(node, selection, scope)
    if node.args.get("kind") == "VALUE":  # its columns are the fields of a struct
        trace.pin(result.fields)
        return replace(result, fields=[Field(ANY, sources_of(result.fields))], key=())
    return result


def _select_list(node: exp.Select, scope: Scope) -> Selection:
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
    passed = value.fields_of(node)
    origins = NO_COLUMNS.union(*(f.origins for f in passed))
    name = node.output_name.lower()
    if isinstance(node, exp.Dot) and node.is_star:
        name = ANY
    elif not isinstance(node, exp.Alias | exp.Column | exp.Dot) and not isinstance(uncast(node), exp.Column):
        name = ""
    field = Field(
        name, frozenset(value.sources), origins, items=(item,), is_grain=any(f.is_grain for f in passed)
    )
    if trace.is_model and passed:
        field.is_narrowed = any(f.is_narrowed for f in passed) or narrows(node, origins, trace.catalog)
    # A column that its bare name would find anyway is no alias, so that cutting it rebinds nothing.
    is_plain = isinstance(node, exp.Column) and passed and (len(scope.sources) == 1 or not node.table)
    if not is_plain and isinstance(identifier := node.args.get("alias") or node.this, exp.Identifier):
        scope.aliases[name] = trace.spelling(identifier), field
    return field, value


def _read_clauses(node: exp.Expr, selection: Selection, scope: Scope) -> set[Column]:
    """Read WHERE and whatever follows, clauses that we have never heard of included."""
    row_determining: set[Column] = set()
    for clause, content in node.args.items():
        if not content or clause in _NOT_CLAUSES:
            continue
        for child in content if isinstance(content, list) else [content]:
            if not isinstance(child, exp.Expr):
                continue
            sources: set[Column] = set()
            for part in _entries(child) if clause in _LISTS else [child]:
                aliases = _precedence(clause, part, scope)
                if clause in _LISTS and (fields := _by_position(part, selection.result, scope)):
                    sources |= sources_of(fields)
                else:
                    sources |= read(part, scope, aliases, is_predicate=clause == "where").sources
                    fields = selecting(part, selection, scope, aliases) if clause == "group" else []
                if clause == "group":
                    selection.groups.append(fields)
            row_determining |= sources
            if clause in _USES:
                scope.trace.uses[_USES[clause]] |= sources
    return row_determining


def _entries(clause: exp.Expr) -> list[exp.Expr]:
    """What GROUP BY, ORDER BY or DISTINCT ON lists, out of ROLLUP, CUBE and brackets."""
    wrappers = (exp.Ordered, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren)
    return [e for c in clause.iter_expressions() for e in (_entries(c) if isinstance(c, wrappers) else [c])]


def _precedence(clause: str, node: exp.Expr, scope: Scope) -> Aliases:
    if clause not in _USES or clause == "where":
        return Aliases.LOSE
    if (clause == "order" and isinstance(node, exp.Column)) or (
        scope.trace.is_bigquery and clause != "qualify"
    ):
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


def _branches(node: exp.Expr) -> list[exp.Expr]:
    """The operands of a run of like set operations, which nest too deeply to recurse into."""

    def kind(n: exp.Expr) -> tuple[object, ...]:
        return type(n), *(n.args.get(arg) for arg in ("distinct", "by_name", "kind", "side"))

    branches, left = [node.expression], node.this
    while kind(left) == kind(node) and not left.args.get("with_") and not left.args.get("on"):
        branches.append(left.expression)
        left = left.this
    return [left, *reversed(branches)]


def _set_operation(node: exp.SetOperation, scope: Scope) -> Relation:
    trace = scope.trace
    branches = [resolve_query(branch, scope) for branch in _branches(node)]
    everything = [f for branch in branches for f in branch.fields]
    row_determining = NO_COLUMNS.union(*(branch.row_determining for branch in branches))
    is_aligned = len({len(b.fields) for b in branches}) == 1 and not any(b.named(ANY) for b in branches)
    if node.args.get("by_name"):
        names = _names_in_common(node, branches, scope)
        fields = [Field.merged(name, [f for b in branches for f in b.maybe_named(name)]) for name in names]
        if node.side == "LEFT" and ANY in names:  # unknown columns may match any of a later branch's
            fields = [replace(f, sources=sources_of(everything)) if f.name == ANY else f for f in fields]
    elif is_aligned:
        fields = [
            Field.merged(same[0].name, same) for same in zip(*(b.fields for b in branches), strict=True)
        ]
    else:  # any column of a later branch may stand under any of the first
        later = sources_of(everything[len(branches[0].fields) :])
        fields = [replace(f, sources=f.sources | later, is_grain=True) for f in branches[0].fields]
        trace.pin(everything)
    trace.pin(f for branch in branches for f in branch.from_stars)
    compares_rows = not isinstance(node, exp.Union) or node.args.get("distinct")
    if compares_rows:
        trace.pin(everything)
        row_determining |= sources_of(fields)
    return Relation(
        fields,
        row_determining,
        from_stars=fields if any(b.from_stars for b in branches) else (),
        is_regrained=True,
    )


def _names_in_common(node: exp.SetOperation, branches: list[Relation], scope: Scope) -> list[str]:
    """The columns of a set operation BY NAME."""
    if listed := [name.name.lower() for name in node.args.get("on") or ()]:
        scope.trace.name(f for name in listed for branch in branches for f in branch.maybe_named(name))
        return listed
    names = dict.fromkeys(
        f.name for b in (branches[:1] if node.side == "LEFT" else branches) for f in b.fields
    )
    if node.kind == "INNER" and ANY not in names:
        return [name for name in names if all(branch.named(name) for branch in branches)]
    return list(names)


def _ordered(node: exp.Expr, relation: Relation, scope: Scope) -> Relation:
    """Apply the ORDER BY and LIMIT that follow a set operation or a bracketed query."""
    scope.sources.append(Source(relation))
    row_determining = _read_clauses(node, Selection(relation), scope)
    is_filtered = relation.is_filtered or bool(node.args.get("limit"))
    return replace(
        relation, row_determining=relation.row_determining | row_determining, is_filtered=is_filtered
    )
