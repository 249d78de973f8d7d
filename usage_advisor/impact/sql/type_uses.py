"""Uses that a value's type cannot take. Where a type is unknown, there is no fault."""

import re
from collections.abc import Iterator

from sqlglot import exp

from connectors.platforms.syntax import Coercion
from usage_advisor.impact.sql.data_types import NESTED, TEMPORAL, DataType, Family, type_from
from usage_advisor.impact.sql.faults import Fault, FaultKind
from usage_advisor.impact.sql.names import shared_names
from usage_advisor.impact.sql.reading import Reading
from usage_advisor.impact.sql.rows import sources_in
from usage_advisor.sql.binding.expressions import is_star

_NUMBER, _TEXT, _BOOLEAN = (frozenset({family}) for family in (Family.NUMBER, Family.TEXT, Family.BOOLEAN))
_TAKE_NUMBERS = (
    *(exp.Sum, exp.Avg, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop, exp.Corr),
    *(exp.Mul, exp.Div, exp.IntDiv, exp.SafeDivide, exp.Mod, exp.Neg, exp.Pow),
    *(exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Sqrt, exp.Ln, exp.Log, exp.Exp, exp.Sign),
    *(exp.CovarPop, exp.CovarSamp, exp.PercentileCont, exp.BitwiseAnd, exp.BitwiseOr),
)
_TAKE_TEXT = (
    *(exp.Lower, exp.Upper, exp.Initcap, exp.Length, exp.Trim, exp.Substring, exp.Left, exp.Right, exp.Pad),
    *(exp.Like, exp.ILike, exp.StartsWith, exp.EndsWith, exp.Contains, exp.StrPosition),
    *(exp.Replace, exp.Reverse, exp.Split, exp.SplitPart, exp.MD5, exp.MD5Digest, exp.SHA, exp.SHA2),
    *(exp.RegexpLike, exp.RegexpILike, exp.RegexpReplace, exp.RegexpExtract, exp.StrToDate, exp.StrToTime),
)
_TAKE_TIMES = (
    *(exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc, exp.LastDay, exp.AtTimeZone, exp.TimeToUnix),
    *(exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Day, exp.Hour, exp.Minute, exp.Second),
    *(exp.DayOfWeek, exp.DayOfMonth, exp.DayOfYear, exp.WeekOfYear, exp.Dayname, exp.Monthname),
    *(exp.DateAdd, exp.DateSub, exp.TimestampAdd, exp.TimestampSub),
)
_TAKE_ARRAYS = (exp.ArrayContains, exp.ArrayToString, exp.ArraySize, exp.ArraySort, exp.ArrayFilter)
_TAKE_TWO_TIMES = (exp.DateDiff, exp.TimestampDiff, exp.DatetimeDiff)
_TAKE_TRUTHS = (
    exp.Where,
    exp.Having,
    exp.Qualify,
    exp.Connector,
    exp.Not,
    exp.CountIf,
    exp.LogicalOr,
    exp.LogicalAnd,
)
_COMPARISONS = (
    exp.EQ,
    exp.NEQ,
    exp.GT,
    exp.GTE,
    exp.LT,
    exp.LTE,
    exp.NullSafeEQ,
    exp.NullSafeNEQ,
    exp.Nullif,
)
_CHOICES = (exp.Coalesce, exp.Greatest, exp.Least)
_PASS_ON = (
    *(exp.Paren, exp.Distinct, exp.IgnoreNulls, exp.Filter, exp.Window, exp.Min, exp.Max, exp.AnyValue),
    *(exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.Nullif, exp.TsOrDsToDate),
)
LITERAL_FORMS = {
    Family.DATE: re.compile(r"\d{1,4}[-/]\w{1,3}[-/]\d{1,4}.*|now|today|yesterday|-?infinity", re.IGNORECASE),
    Family.BOOLEAN: re.compile(r"true|false|t|f|yes|no|y|n|on|off", re.IGNORECASE),
    Family.NUMBER: re.compile(r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*", re.IGNORECASE),
}


def type_faults(node: exp.Expr, reading: Reading) -> Iterator[Fault]:
    if isinstance(node, exp.Join) and node.parent:
        yield from _of_using(node, sources_in(node.parent), reading)
    elif isinstance(node, exp.Column | exp.Dot) and not is_star(node) and (found := reading.type(node)):
        for value in _with_those_that_pass_it_on(node):
            if not _is_taken(value, found, reading):
                inputs = reading.term(value.parent or value).inputs
                yield Fault(FaultKind.TYPE, node.name.lower(), inputs)


def can_be_matched(one: DataType | None, other: DataType | None, coercion: Coercion) -> bool:
    """Compared, or put in one column."""
    if not (one and other):
        return True
    families = {one.family, other.family}
    if families <= TEMPORAL:
        return coercion >= Coercion.LITERALS or one.has_zone == other.has_zone
    if len(families) == 1:
        return True
    if coercion < Coercion.COMPARISONS or families & NESTED:
        return False
    if families == _NUMBER | _BOOLEAN:
        return True
    return one.is_recast or other.is_recast  # other text would be cast too, and fail on its values


def _of_using(join: exp.Join, sources: list[exp.Expr], reading: Reading) -> Iterator[Fault]:
    listed = {identifier.name.lower() for identifier in join.args.get("using") or ()}
    for name in sorted(shared_names(join, sources, reading) if join.method == "NATURAL" else listed):
        right = reading.source(join.this).maybe_named(name)
        left = next(filter(None, (reading.source(source).named(name) for source in sources)), right)
        if not can_be_matched(left.type, right.type, reading.trace.syntax.coercion):
            yield Fault(FaultKind.TYPE, name, left.term.inputs | right.term.inputs)


def _with_those_that_pass_it_on(value: exp.Expr) -> Iterator[exp.Expr]:
    """The value, and the expressions around it that have its type."""
    yield value
    while around := value.parent:
        is_result = isinstance(around, exp.If) and value.arg_key != "this"
        is_passed = isinstance(around, _PASS_ON) and value.arg_key in ("this", "expressions")
        if not (
            is_result or is_passed or isinstance(around, _CHOICES) or value.arg_key in ("ifs", "default")
        ):
            return
        yield (value := around)


def _is_taken(value: exp.Expr, found: DataType, reading: Reading) -> bool:
    coercion, use = reading.trace.syntax.coercion, value.parent
    if use is None:
        return True
    if type(use) is exp.Cast:
        return _can_be_cast(found, type_from(use.args["to"]), coercion)
    if wanted := _wanted(value, use, found, reading):
        return found.family in wanted or _is_coerced(found, wanted, use, coercion)
    return all(_meets(found, other, use, reading) for other in _others(value, use) if other is not value)


def _wanted(value: exp.Expr, use: exp.Expr, found: DataType, reading: Reading) -> frozenset[Family] | None:
    """The families that a function or an operator takes there."""
    is_first = value.arg_key == "this"
    if isinstance(use, _TAKE_NUMBERS) and (is_first or isinstance(use, exp.Binary | exp.SafeDivide)):
        return _NUMBER
    if isinstance(use, exp.Add | exp.Sub):
        return _wanted_in_sum(use.expression if is_first else use.this, use, found, reading)
    if isinstance(use, _TAKE_TRUTHS) or (is_first and _is_condition(use)):
        return _BOOLEAN
    return _wanted_by_function(value, use, found)


def _wanted_by_function(value: exp.Expr, use: exp.Expr, found: DataType) -> frozenset[Family] | None:
    is_first = value.arg_key == "this"
    if _is_later_time(value, use):
        return TEMPORAL
    if found.family not in NESTED and (
        isinstance(use, exp.Unnest | exp.Explode) or (is_first and isinstance(use, _TAKE_ARRAYS))
    ):
        return frozenset({Family.ARRAY})
    firsts: dict[tuple[type, ...], frozenset[Family]] = {
        _TAKE_TEXT: _TEXT,
        _TAKE_TIMES: TEMPORAL,
        (exp.TimeToStr,): TEMPORAL | _NUMBER,
        (exp.Bracket,): NESTED | _TEXT,
    }
    return next((wanted for kinds, wanted in firsts.items() if is_first and isinstance(use, kinds)), None)


def _is_later_time(value: exp.Expr, use: exp.Expr) -> bool:
    """Of the functions that take a time other than as their first argument."""
    if isinstance(use, exp.Anonymous):
        return use.name.lower() == "date_part" and value.index == 1
    if isinstance(use, exp.DateBin):
        return value.arg_key == "expression"
    return isinstance(use, (*_TAKE_TWO_TIMES, exp.Extract)) and value.arg_key in ("this", "expression")


def _wanted_in_sum(other: exp.Expr, use: exp.Expr, found: DataType, reading: Reading) -> frozenset[Family]:
    if isinstance(other, exp.Interval):
        return TEMPORAL
    family = beside.family if (beside := reading.type(other)) else None
    if family is Family.NUMBER:
        return frozenset({Family.NUMBER, Family.DATE})
    if family in TEMPORAL and isinstance(use, exp.Add):
        return _NUMBER
    return _NUMBER | TEMPORAL


def _is_condition(use: exp.Expr) -> bool:
    """Rather than the `WHEN` of a `CASE x`."""
    return isinstance(use, exp.If) and not (use.arg_key == "ifs" and use.parent and use.parent.this)


def _is_coerced(found: DataType, wanted: frozenset[Family], use: exp.Expr, coercion: Coercion) -> bool:
    if found.family in NESTED:
        return isinstance(use, exp.Length)
    if coercion is Coercion.ARGUMENTS:
        is_truncated = isinstance(use, exp.DateTrunc | exp.TimestampTrunc | exp.Extract)
        return wanted == _TEXT or (found.is_recast and not is_truncated)
    if coercion is not Coercion.COMPARISONS:
        return False
    if wanted == _BOOLEAN:
        return not isinstance(use, exp.AggFunc) and (found.family is Family.NUMBER or found.is_recast)
    return (
        isinstance(use, exp.Sum if found.family is Family.BOOLEAN else exp.Avg)
        and found.family is not Family.TEXT
    )


def _can_be_cast(found: DataType, to: DataType | None, coercion: Coercion) -> bool:
    """Whether text can be depends on its values, which a cast shows to have been looked at."""
    if not to or Family.TEXT in (found.family, to.family):
        return True
    is_epoch = coercion is Coercion.ARGUMENTS and (found.family, to.family) == (
        Family.NUMBER,
        Family.TIMESTAMP,
    )
    return is_epoch or (found.family in TEMPORAL) == (to.family in TEMPORAL)


def _others(value: exp.Expr, use: exp.Expr) -> list[exp.Expr]:
    """What the value is compared with, or shares a result with."""
    if isinstance(use, (*_COMPARISONS, *_CHOICES, exp.Between, exp.Is)):
        return list(use.iter_expressions())
    if isinstance(use, exp.In):
        return [use.this, *use.expressions]
    if isinstance(use, exp.Case) and value.arg_key == "this":
        return [branch.this for branch in use.args["ifs"]]
    if isinstance(use, exp.Case):
        results = [branch.args["true"] for branch in use.args["ifs"] if branch is not value]
        return [*results, *filter(None, [use.args.get("default")])]
    if isinstance(use, exp.If) and use.arg_key != "ifs":
        return list(filter(None, (use.args.get("true"), use.args.get("false"))))
    return []


def _meets(found: DataType, other: exp.Expr, use: exp.Expr, reading: Reading) -> bool:
    coercion = reading.trace.syntax.coercion
    if other.is_string:
        return _takes_literal(found.family, other.name, coercion)
    beside = reading.type(other)
    is_mixed = beside is not None and (found.family is Family.TEXT) != (beside.family is Family.TEXT)
    if (
        is_mixed
        and coercion is Coercion.COMPARISONS
        and not isinstance(use, exp.EQ | exp.NEQ | exp.In | exp.Is)
    ):
        return False  # only for an equality is the text cast
    return can_be_matched(found, beside, coercion)


def _takes_literal(family: Family, text: str, coercion: Coercion) -> bool:
    if family in TEMPORAL:
        return literal_family(text) is Family.DATE
    if family not in (Family.NUMBER, Family.BOOLEAN):
        return True
    return coercion >= Coercion.LITERALS and literal_family(text) in (family, Family.NUMBER)


def literal_family(text: str) -> Family:
    """What a string could be cast to. It is all that a verdict takes from a query's values."""
    return next((family for family, form in LITERAL_FORMS.items() if form.fullmatch(text)), Family.TEXT)
