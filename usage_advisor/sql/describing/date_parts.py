"""How coarse a time could be made without changing the expression around it."""

import re

from sqlglot import exp

_PARTS = ("day", "week", "month", "quarter", "year")
TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_OF_A_DAY = (exp.Date, exp.TsOrDsToDate, exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Day, exp.DayOfWeek)
_SHIFTS = (exp.DateAdd, exp.DateSub, exp.TimestampAdd, exp.TimestampSub, exp.Add, exp.Sub)
_MIDNIGHT = re.compile(r"\d{4}-\d\d?-\d\d?([ T]00:00(:00(\.0+)?)?)?")


def date_part_of(column: exp.Expr) -> str:
    """The part to which the column could be cut, or "" if all of it matters."""
    around = column.parent
    if around is None or around.args.get("zone"):
        return ""
    if isinstance(around, exp.Extract):
        return "day" if around.name.lower() in _PARTS else ""
    if column.arg_key != "this":
        return ""
    if isinstance(around, TRUNCATIONS):
        return _unit(around)
    if isinstance(around, exp.GTE | exp.LT):  # which a whole day passes or fails, as it does not `<=`
        return "day" if _is_midnight(around.right) else ""
    return "day" if isinstance(around, _OF_A_DAY) or _is_cast_to_date(around) else ""


def _unit(node: exp.Expr) -> str:
    unit = node.text("unit").lower().removesuffix("s")
    return unit if unit in _PARTS else ""


def _is_cast_to_date(node: exp.Expr) -> bool:
    return isinstance(node, exp.Cast) and node.is_type("date")


def _is_midnight(bound: exp.Expr) -> bool:
    bound = bound.unnest()
    if bound.find(exp.Column) or bound.args.get("zone"):
        return False
    if isinstance(bound, exp.CurrentDate | exp.Date | exp.TsOrDsToDate) or _is_cast_to_date(bound):
        return True
    if isinstance(bound, exp.Cast | exp.Timestamp):
        return _is_midnight(bound.this)
    if isinstance(bound, _SHIFTS):
        step = bound.expression
        return _is_midnight(bound.this) and bool(_unit(bound) or _unit(step) or _is_days(bound))
    if isinstance(bound, TRUNCATIONS):
        return bool(_unit(bound))
    return bound.is_string and _MIDNIGHT.fullmatch(bound.name) is not None


def _is_days(shift: exp.Expr) -> bool:
    """`current_date - 7`"""
    return isinstance(shift, exp.Add | exp.Sub) and shift.expression.is_int
