"""Taking a condition apart."""

from collections.abc import Iterator

from sqlglot import exp


def conjuncts(select: exp.Expr) -> Iterator[exp.Expr]:
    """The tests of its WHERE that each row must pass."""
    where = select.args.get("where")
    return operands(where.this, exp.And) if where else iter(())


def operands(root: exp.Expr, connector: type[exp.Connector]) -> Iterator[exp.Expr]:
    """Of a run of ANDs or ORs, in order, whatever its brackets. Such runs are too long to recurse into."""
    stack = [root]
    while stack:
        node = stack.pop().unnest()
        if isinstance(node, connector):
            stack += [node.right, node.left]
        else:
            yield node
