"""Finding nodes in a tree, at half the cost of sqlglot's `find_all`."""

from collections.abc import Container, Iterator

from sqlglot import exp

_LEAVES = frozenset({exp.Identifier, exp.Literal, exp.DataType, exp.Var})


def nodes_of(root: exp.Expr, kinds: Container[type]) -> Iterator[exp.Expr]:
    """Of exactly these classes, in no particular order. It does not look into plain columns or types."""
    stack = [root]
    for node in stack:
        kind = type(node)
        if kind in kinds:
            yield node
        if kind not in _LEAVES and not (kind is exp.Column and type(node.this) is exp.Identifier):
            stack += node.iter_expressions()
