"""Set operations: one read of a union mart, in place of a UNION ALL of its slices."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from usage_advisor.marts.values import Slice
from usage_advisor.patches.errors import Declined
from usage_advisor.sql.binding.conditions import conjuncts
from usage_advisor.sql.binding.set_operations import branches_of

_PLAIN = {"expressions", "from_", "where"}
_NOT_ROW_BY_ROW = (exp.AggFunc, exp.Window, exp.Query, exp.Anonymous)


def require_plain_orders(tree: exp.Expr) -> None:
    """A union may be sorted by what any branch selects, which would not follow that branch to a mart."""
    for union in tree.find_all(exp.SetOperation):
        order, outputs = union.args.get("order"), {name.lower() for name in union.named_selects}
        for column in order.find_all(exp.Column) if order else ():
            if column.table or not (union.is_star or column.name.lower() in outputs):
                raise Declined(f"it sorts a union by `{column.name}`, which is not one of its outputs")


def merge_slices(union: exp.Union, slices: Mapping[int, Slice]) -> exp.Select | None:
    """If the branches differ only in their slice, and in strings. `slices` is by the id of each select."""
    if not (selects := _plain_branches(union, slices)):
        return None
    labels = [slices[id(select)].label for select in selects]
    tests = [_slice_test(select, slices[id(select)]) for select in selects]
    rests = [
        [t for t in conjuncts(select) if t is not test] for select, test in zip(selects, tests, strict=True)
    ]
    if (
        len(set(labels)) < len(labels)
        or not _are_same(rests)
        or not _are_same([s.args["from_"] for s in selects])
    ):
        return None
    column = tests[0].this
    items = [_merged(same, column, labels) for same in zip(*(s.expressions for s in selects), strict=False)]
    if not all(items):
        return None
    merged = exp.Select(expressions=items, from_=selects[0].args["from_"])
    merged.where(*rests[0], column.isin(*map(exp.Literal.string, labels)), copy=False)
    for clause in ("with_", "order", "limit", "offset"):
        merged.set(clause, union.args.get(clause))
    return merged


def _plain_branches(union: exp.Union, slices: Mapping[int, Slice]) -> list[exp.Select]:
    """All of them, if each reads a slice row by row; else none."""
    branches = [branch.unnest() for branch in branches_of(union)]
    selects = [branch for branch in branches if isinstance(branch, exp.Select) and id(branch) in slices]
    is_stack = not union.args.get("distinct") and len(selects) == len(branches)
    return selects if is_stack and all(map(_is_plain, selects)) else []


def _is_plain(select: exp.Select) -> bool:
    clauses = {key for key, value in select.args.items() if value}
    parts = (node for node in select.walk() if node is not select)
    if clauses - _PLAIN or any(isinstance(part, _NOT_ROW_BY_ROW) for part in parts):
        return False
    aliases = {item.alias.lower() for item in select.expressions}  # which only the first branch keeps
    bare = (column for column in select.find_all(exp.Column) if not column.table)
    return not any(c.name.lower() in aliases and not isinstance(c.parent, exp.Alias) for c in bare)


def _slice_test(select: exp.Select, part: Slice) -> exp.Expr:
    label = exp.Literal.string(part.label)
    return next(
        test
        for test in conjuncts(select)
        if isinstance(test, exp.EQ) and test.left.name.lower() == part.column and test.right == label
    )


def _are_same(things: Sequence[object]) -> bool:
    return all(thing == things[0] for thing in things)


def _merged(items: Sequence[exp.Expr], column: exp.Column, labels: list[str]) -> exp.Expr | None:
    values = [item.unalias() for item in items]
    if _are_same(values):
        return items[0]
    if not all(value.is_string for value in values) or not items[0].alias:
        return None
    whens = [
        exp.If(this=exp.Literal.string(label), true=v.copy()) for label, v in zip(labels, values, strict=True)
    ]
    is_label = [value.name for value in values] == labels
    value = column.copy() if is_label else exp.Case(this=column.copy(), ifs=whens)
    return exp.Alias(this=value, alias=items[0].args["alias"].copy())
