"""Filters on a column's state, such as `not is_test` or `deleted_at is null`."""

from sqlglot import exp

from usage_advisor.sql.binding.conditions import conjuncts
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.reads import ONE_VALUE, Flag


def flag_filters(trace: Trace) -> frozenset[Flag]:
    flags = set()
    for select in trace.selects:
        for test in conjuncts(select):
            is_slice = trace.is_model and isinstance(test, exp.EQ) and test.right.is_string
            node, state = (test.this, ONE_VALUE) if is_slice else _flag(test)
            if column := trace.origins.get(id(node)):
                flags.add(Flag(column, state))
    return frozenset(flags)


def _flag(test: exp.Expr) -> tuple[exp.Expr, str]:
    """The column that a test is about, and the state that it asks for."""
    opposite = {"true": "false", "false": "true", "null": "not null", "not null": "null"}
    test = test.unnest()
    if isinstance(test, exp.Not):
        node, state = _flag(test.this)
        return node, opposite[state]
    if isinstance(test, exp.Coalesce):
        return _flag(test.this)
    if isinstance(test, exp.Is) and isinstance(test.right, exp.Null):
        return test.left.unnest(), "not null" if test.args.get("negate") else "null"
    if isinstance(test, exp.Is | exp.EQ | exp.NEQ) and isinstance(test.right, exp.Boolean):
        node, state = _flag(test.left)
        return node, state if test.right.this != isinstance(test, exp.NEQ) else opposite[state]
    return test, "true"
