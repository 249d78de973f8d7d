"""Looking through the casts and brackets around a value."""

import re

from sqlglot import exp

from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.reads import Columns

_WRAPPERS = (exp.Cast, exp.Paren, exp.Alias)
_FRACTIONAL = re.compile(r"float|double|real|(decimal|numeric|number)\(\d+, ?[1-9]")


def uncast(node: exp.Expr) -> exp.Expr:
    while isinstance(node, _WRAPPERS):
        node = node.this
    return node


def narrows(node: exp.Expr, origins: Columns, catalog: Catalog) -> bool:
    """Whether the casts around a column may give two of its values the same one."""
    while isinstance(node, _WRAPPERS):
        if isinstance(node, exp.Cast):
            types = {catalog.data_type(*origin) for origin in origins}
            if node.is_type("date", "time", "boolean") and types - {node.to.this.name.lower(), "bool"}:
                return True
            if node.is_type(*exp.DataType.INTEGER_TYPES) and any(map(_FRACTIONAL.match, types)):
                return True
        node = node.this
    return False


def row_of(node: exp.Expr) -> list[exp.Expr]:
    """The values of `(a, b)`, or else the one value."""
    row = uncast(node)
    return row.expressions if isinstance(row, exp.Tuple | exp.Struct) else [node]
