"""SELECTs, set operations and CTEs, each resolved to a relation."""

from collections import ChainMap
from dataclasses import replace

from sqlglot import exp

from usage_advisor.sql.expressions import Value, expand_star, read, uncast
from usage_advisor.sql.reads import ANY, NO_COLUMNS, Column, Use
from usage_advisor.sql.relations import Field, Item, Relation, opaque, sources_of
from usage_advisor.sql.scope import Aliases, Scope, Source
from usage_advisor.sql.sources import add_join, add_source, with_column_names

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
_FILTERS = ("where", "having", "qualify", "limit", "sample")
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
    shaping = add_source(node, scope)  # a bare table, VALUES or a bracketed join, as if under `select *`
    return Relation(scope.star(), frozenset(shaping), from_stars=scope.star())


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
    shaping: set[Column] = set()
    if clause := node.args.get("from_"):
        shaping |= add_source(clause.this, scope)
    for join in node.args.get("joins") or ():
        shaping |= add_join(join, scope)
    if pattern := node.args.get("match"):
        shaping |= read(pattern, scope).sources
        scope.sources.append(Source(opaque(shaping), pattern.alias.lower()))

    result = Relation([])
    from_stars: list[Field] = []
    values: dict[Field, tuple[exp.Expr, Value]] = {}
    for selected in node.expressions:
        if isinstance(selected, exp.Star | exp.Column) and selected.is_star:
            fields = expand_star(selected, scope)
            from_stars += fields
            result.fields += fields
        else:
            field, value = _select_item(selected, scope)
            values[field] = selected, value
            result.fields.append(field)
    result.from_stars = from_stars
    shaping |= _read_clauses(node, result, scope)

    row_makers = [f for f, (_, value) in values.items() if value.makes_rows]
    grain = _grain(node, result, values)
    trace.pin([*row_makers, *(grain or ())])
    trace.aggregates |= bool(node.args.get("group")) or any(v.is_aggregate for _, v in values.values())
    if node.args.get("group"):
        trace.uses["group"] |= sources_of(grain or ())
    for f in values.keys() & (grain or ()):
        f.is_grain = True
    result.shaping = sources_of([*row_makers, *(grain or ())]) | shaping

    inputs = [source.relation for source in scope.sources]
    keeps_rows = grain is None and not row_makers and not pattern
    result.is_regrained = (
        not keeps_rows or bool(node.args.get("qualify")) or any(r.is_regrained for r in inputs)
    )
    result.is_filtered = any(node.args.get(clause) for clause in _FILTERS) or any(
        not join.side for join in node.args.get("joins") or ()
    )
    if keeps_rows and inputs:
        result.is_filtered |= inputs[0].is_filtered
        result.base = inputs[0].base if all(r.tables or not r.named(ANY) for r in inputs[1:]) else None
        result.key = _carried(inputs[0].key, result, values) if len(inputs) == 1 else ()
        result.key = result.key or _deduplication_key(node, result, values)
    elif grain and not row_makers and _selects_all_groups(node, grain, values):
        result.key = tuple(f for f in grain if f.sources)
    return result


def _select_item(node: exp.Expr, scope: Scope) -> tuple[Field, Value]:
    trace, item = scope.trace, Item()
    trace.items.append(item)
    enclosing = trace.current_item
    trace.current_item = enclosing or item  # a scalar subquery goes with the item that holds it
    value = read(node, scope)
    trace.current_item = enclosing
    passed = value.fields_of(node)
    origins = NO_COLUMNS.union(*(f.origins for f in passed))
    name = ANY if node.is_star and not isinstance(node, exp.Subquery) else node.output_name.lower()
    if not isinstance(node, exp.Alias | exp.Column | exp.Dot) and not isinstance(uncast(node), exp.Column):
        name = ""
    field = Field(
        name, frozenset(value.sources), origins, items=(item,), is_grain=any(f.is_grain for f in passed)
    )
    if isinstance(identifier := node.args.get("alias") or node.this, exp.Identifier):
        scope.aliases[name] = trace.spelling(identifier), field
    return field, value


def _read_clauses(node: exp.Expr, result: Relation, scope: Scope) -> set[Column]:
    """Read WHERE and whatever follows, clauses that we have never heard of included."""
    shaping: set[Column] = set()
    for clause, content in node.args.items():
        if not content or clause in _NOT_CLAUSES:
            continue
        for child in content if isinstance(content, list) else [content]:
            if not isinstance(child, exp.Expr):
                continue
            sources: set[Column] = set()
            for part in _entries(child) if clause in ("group", "order", "distinct") else [child]:
                if part.is_int:
                    sources |= _read_ordinal(int(part.name or 0), result, scope)
                else:
                    sources |= read(
                        part, scope, _precedence(clause, part, scope), is_predicate=clause == "where"
                    ).sources
            shaping |= sources
            if clause in _USES:
                scope.trace.uses[_USES[clause]] |= sources
    return shaping


def _entries(clause: exp.Expr) -> list[exp.Expr]:
    """What GROUP BY, ORDER BY or DISTINCT ON lists, out of ROLLUP, CUBE and brackets."""
    wrappers = (exp.Ordered, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren)
    return [e for c in clause.iter_expressions() for e in (_entries(c) if isinstance(c, wrappers) else [c])]


def _precedence(clause: str, node: exp.Expr, scope: Scope) -> Aliases:
    if clause not in _USES or clause == "where":
        return Aliases.LOSE
    is_bigquery = scope.trace.dialect.FORCE_EARLY_ALIAS_REF_EXPANSION
    if (clause == "order" and isinstance(node, exp.Column)) or (is_bigquery and clause != "qualify"):
        return Aliases.WIN
    return Aliases.TIE


def _read_ordinal(position: int, result: Relation, scope: Scope) -> frozenset[Column]:
    fields = result.fields[:position]
    from_stars = set(result.from_stars)
    if from_stars.intersection(fields):
        scope.trace.pin(from_stars)
    meant = result.fields if any(f.name == ANY for f in fields) else fields[-1:]
    scope.trace.pin(meant)
    return sources_of(meant)


def _grain(
    node: exp.Select, result: Relation, values: dict[Field, tuple[exp.Expr, Value]]
) -> list[Field] | None:
    """The fields that tell rows apart, if the select groups or deduplicates."""
    aggregates = [f for f, (_, value) in values.items() if value.is_aggregate]
    if node.args.get("group"):
        derived = sources_of(aggregates)
        # A window, or sum on top of an alias, varies with the aggregates and is no part of the grain.
        return [
            f
            for f in result.fields
            if f not in aggregates
            and not (f in values and f.sources <= derived and values[f][0].find(exp.Window))
        ]
    if node.args.get("distinct"):
        return result.fields
    if aggregates:  # without its last aggregate, the one row would become many
        return aggregates if len(aggregates) < len(result.fields) else []
    return None


def _selects_all_groups(
    node: exp.Select, grain: list[Field], values: dict[Field, tuple[exp.Expr, Value]]
) -> bool:
    if not (group := node.args.get("group")):
        return bool(node.args.get("distinct"))
    selected = {values[f][0].unalias() for f in grain if f in values}
    names = {f.name for f in grain}
    return not group.find(exp.Rollup, exp.Cube, exp.GroupingSets) and all(
        e.is_int or e in selected or (isinstance(e, exp.Column) and e.name.lower() in names)
        for e in group.expressions
    )


def _carried(
    key: tuple[Field, ...], result: Relation, values: dict[Field, tuple[exp.Expr, Value]]
) -> tuple[Field, ...]:
    """The fields of the result that pass on an input's key, if all of it is passed on."""
    if not key:
        return ()
    passed = {f: f for f in result.from_stars}
    passed |= {inner: f for f, (node, value) in values.items() for inner in value.fields_of(node)}
    return tuple(passed[f] for f in key) if passed.keys() >= set(key) else ()


def _deduplication_key(
    node: exp.Select, result: Relation, values: dict[Field, tuple[exp.Expr, Value]]
) -> tuple[Field, ...]:
    """The key that `qualify row_number() over (partition by key) = 1` makes."""
    test = node.args["qualify"].this if node.args.get("qualify") else None
    if not (
        isinstance(test, exp.EQ) and isinstance(test.this.this, exp.RowNumber) and test.expression.name == "1"
    ):
        return ()
    selected = {uncast(item): f for f, (item, _) in values.items()}
    parts = test.this.args.get("partition_by") or []
    key = [selected.get(part) or next(iter(result.named(part.name.lower())), None) for part in parts]
    return tuple(f for f in key if f) if all(key) else ()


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
    shaping = NO_COLUMNS.union(*(branch.shaping for branch in branches))
    is_aligned = len({len(b.fields) for b in branches}) == 1 and not any(b.named(ANY) for b in branches)
    if node.args.get("by_name"):
        names = [n.name.lower() for n in node.args.get("on") or ()] or dict.fromkeys(
            f.name for f in everything
        )
        fields = [Field.merged(name, [f for b in branches for f in b.maybe_named(name)]) for name in names]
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
        shaping |= sources_of(fields)
    return Relation(
        fields, shaping, from_stars=fields if any(b.from_stars for b in branches) else (), is_regrained=True
    )


def _ordered(node: exp.Expr, relation: Relation, scope: Scope) -> Relation:
    """Apply the ORDER BY and LIMIT that follow a set operation or a bracketed query."""
    scope.sources.append(Source(relation))
    shaping = _read_clauses(node, relation, scope)
    is_filtered = relation.is_filtered or bool(node.args.get("limit"))
    return replace(relation, shaping=relation.shaping | shaping, is_filtered=is_filtered)
