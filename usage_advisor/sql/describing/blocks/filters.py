"""What a condition says about one column."""

from typing import NamedTuple

from sqlglot import exp

from usage_advisor.sql.blocks import NOT_NULL

_SIGNS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_STRICT = {*_SIGNS, exp.In, exp.Between, exp.Like, exp.ILike}
_OPPOSITE = {"is null": NOT_NULL, NOT_NULL: "is null", "is true": "is false", "is false": "is true"}


class Said(NamedTuple):
    column: exp.Column
    tests: tuple[str, ...]  # all that follow
    is_whole: bool  # they say all that the condition does


def said(condition: exp.Expr, with_values: bool) -> Said | None:
    """Values differ between the runs of one shape, so a shape's filters leave them out."""
    if state := _state(condition):
        column, test = state
        return Said(column, (test, NOT_NULL) if test in ("is true", "is false") else (test,), True)
    if type(condition) not in _STRICT or not isinstance(condition.this, exp.Column):
        return None
    if isinstance(condition, exp.In) and not condition.expressions:
        return None
    if condition.args.get("symmetric") or isinstance(condition.args.get("expression"), exp.All):
        return None
    exact = _comparison(condition) if with_values else None
    return Said(condition.this, (exact, NOT_NULL) if exact else (NOT_NULL,), bool(exact))


def _state(condition: exp.Expr) -> tuple[exp.Column, str] | None:
    condition = condition.unnest()
    if isinstance(condition, exp.Column):
        return condition, "is true"
    if isinstance(condition, exp.Not):
        inner = condition.this.unnest()
        is_of_truth = isinstance(inner, exp.Is) and not isinstance(inner.right, exp.Null)  # true for a null
        state = None if is_of_truth or isinstance(inner, exp.Not) else _state(inner)
        return (state[0], _OPPOSITE[state[1]]) if state else None
    if not (isinstance(condition, exp.Is | exp.EQ) and isinstance(condition.this, exp.Column)):
        return None
    is_negated = condition.args.get("negate")
    if isinstance(condition, exp.Is) and isinstance(condition.right, exp.Null):
        return condition.this, NOT_NULL if is_negated else "is null"
    if isinstance(condition.right, exp.Boolean) and not is_negated:
        return condition.this, "is true" if condition.right.this else "is false"
    return None


def _comparison(condition: exp.Expr) -> str | None:
    is_list = isinstance(condition, exp.In)
    values = condition.expressions if is_list else [condition.args.get("expression")]
    if not (is_list or type(condition) in _SIGNS) or not all(isinstance(v, exp.Literal) for v in values):
        return None
    texts = sorted(value.sql() for value in values)
    return f"in ({', '.join(texts)})" if is_list else f"{_SIGNS[type(condition)]} {texts[0]}"
