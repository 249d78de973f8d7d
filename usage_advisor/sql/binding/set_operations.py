"""UNION, INTERSECT and EXCEPT."""

from dataclasses import replace

from sqlglot import exp

from usage_advisor.sql.binding.relations import Field, Relation, sources_of
from usage_advisor.sql.binding.scope import Scope
from usage_advisor.sql.reads import ANY, NO_COLUMNS


def branches_of(node: exp.Expr) -> list[exp.Expr]:
    """The operands of a run of like set operations, which nest too deeply to recurse into."""

    def kind(n: exp.Expr) -> tuple[object, ...]:
        return type(n), *(n.args.get(arg) for arg in ("distinct", "by_name", "kind", "side"))

    branches, left = [node.expression], node.this
    while kind(left) == kind(node) and not left.args.get("with_") and not left.args.get("on"):
        branches.append(left.expression)
        left = left.this
    return [left, *reversed(branches)]


def combined(node: exp.SetOperation, scope: Scope) -> Relation:
    trace = scope.trace
    branches = [trace.query(branch, scope) for branch in branches_of(node)]
    row_determining = NO_COLUMNS.union(*(branch.row_determining for branch in branches))
    fields = _by_name(node, branches, scope) if node.args.get("by_name") else _by_position(branches, scope)
    trace.pin(f for branch in branches for f in branch.from_stars)
    compares_rows = not isinstance(node, exp.Union) or node.args.get("distinct")
    if compares_rows:
        trace.pin(_fields(branches))
        row_determining |= sources_of(fields)
    result = Relation(
        fields,
        row_determining,
        from_stars=fields if any(b.from_stars for b in branches) else (),
        is_regrained=True,
    )
    if not compares_rows and not node.args.get("by_name"):
        trace.stacks[result] = branches
    return result


def _fields(branches: list[Relation]) -> list[Field]:
    return [f for branch in branches for f in branch.fields]


def _by_position(branches: list[Relation], scope: Scope) -> list[Field]:
    if len({len(b.fields) for b in branches}) == 1 and not any(b.named(ANY) for b in branches):
        return [Field.merged(same[0].name, same) for same in zip(*(b.fields for b in branches), strict=True)]
    # Any column of a later branch may stand under any of the first.
    scope.trace.pin(_fields(branches))
    later = sources_of(_fields(branches[1:]))
    return [replace(f, sources=f.sources | later, is_grain=True) for f in branches[0].fields]


def _by_name(node: exp.SetOperation, branches: list[Relation], scope: Scope) -> list[Field]:
    listed = [name.name.lower() for name in node.args.get("on") or ()]
    names = listed or _names_in_common(node, branches)
    fields = [Field.merged(name, [f for b in branches for f in b.maybe_named(name)]) for name in names]
    if listed:
        scope.trace.name(fields)
    if node.side == "LEFT":  # unknown columns may match any of a later branch's
        return [replace(f, sources=sources_of(_fields(branches))) if f.name == ANY else f for f in fields]
    return fields


def _names_in_common(node: exp.SetOperation, branches: list[Relation]) -> list[str]:
    """The columns of a set operation BY NAME."""
    names = dict.fromkeys(f.name for f in _fields(branches[:1] if node.side == "LEFT" else branches))
    if node.kind == "INNER" and ANY not in names:
        return [name for name in names if all(branch.named(name) for branch in branches)]
    return list(names)
