"""What a query is for, going by its form alone. In doubt, it is for the rows."""

from collections.abc import Iterable, Iterator

from sqlglot import exp

from usage_advisor.sql.binding.conditions import conjuncts
from usage_advisor.sql.binding.set_operations import branches_of
from usage_advisor.sql.reads import Purpose

PEEK_ROWS = 1000

_BY_WEIGHT = (
    Purpose.SESSION,
    Purpose.PROBE,
    Purpose.STATISTICS,
    Purpose.FILTER_VALUES,
    Purpose.PEEK,
    Purpose.ROWS,
    Purpose.EXPORT,
)
_COUNTS = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.Hll)
_EXTREMES = (exp.Min, exp.Max)
_TIME_BUCKETS = (
    exp.DateTrunc,
    exp.TimestampTrunc,
    exp.DatetimeTrunc,
    exp.Date,
    exp.TsOrDsToDate,
    exp.TimeSlice,
)
_TIME_WINDOWS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_CLOCKS = (exp.CurrentTimestamp, exp.CurrentDate, exp.CurrentDatetime, exp.Localtimestamp)

Ctes = dict[str, exp.Expr]


def weightiest(purposes: Iterable[Purpose]) -> Purpose:
    return max(purposes, key=_BY_WEIGHT.index, default=Purpose.SESSION)


def purpose_of(query: exp.Expr, ctes: Ctes | None = None) -> Purpose:
    ctes = _with_own(query, ctes or {})
    if isinstance(query, exp.Subquery):
        return Purpose.PROBE if _limit(query) == 0 else purpose_of(query.this, ctes)
    if _is_empty(query):
        return Purpose.PROBE
    if isinstance(query, exp.Union):
        heaviest = weightiest(purpose_of(branch, ctes) for branch in branches_of(query))
        return heaviest if heaviest in (Purpose.PROBE, Purpose.STATISTICS, Purpose.SESSION) else Purpose.ROWS
    return _of_select(query, ctes) if isinstance(query, exp.Select) else Purpose.ROWS


def _of_select(select: exp.Select, ctes: Ctes) -> Purpose:
    if select.args.get("joins") or not select.args.get("from_"):
        return Purpose.ROWS
    inner, inner_ctes = _wrapped(select, ctes)
    if inner:
        purpose = purpose_of(inner, inner_ctes)
        if purpose in (Purpose.PROBE, Purpose.STATISTICS):
            return Purpose.ROWS if _has_subquery(select) else purpose
    elif _is_peek(select):
        return Purpose.PEEK
    if _lists_values(select):
        purpose = Purpose.FILTER_VALUES
    elif _is_statistics(select):
        purpose = Purpose.STATISTICS
    else:
        return Purpose.ROWS
    return purpose if _is_of_one_table(select, ctes) else Purpose.ROWS


def _with_own(query: exp.Expr, ctes: Ctes) -> Ctes:
    clause = query.args.get("with_")
    return ctes | {cte.alias.lower(): cte.this for cte in clause.expressions} if clause else ctes


def _wrapped(select: exp.Expr, ctes: Ctes) -> tuple[exp.Expr | None, Ctes]:
    """The subquery or CTE in its FROM, and the CTEs that it can see."""
    source = select.args["from_"].this
    if isinstance(source, exp.Subquery):
        return source.unnest(), ctes
    name = source.name.lower()
    if name not in ctes or source.args.get("db"):
        return None, ctes
    return ctes[name], {other: cte for other, cte in ctes.items() if other != name}


def _has_subquery(select: exp.Expr) -> bool:
    clauses = (clause for clause in select.iter_expressions() if clause.arg_key not in ("from_", "with_"))
    return any(clause.find(exp.Select) for clause in clauses)


def _is_of_one_table(select: exp.Expr, ctes: Ctes) -> bool:
    """Of all its rows, a sample of them, or those of a span of time."""
    if select.args.get("joins") or not select.args.get("from_") or _has_subquery(select):
        return False
    inner, inner_ctes = _wrapped(select, _with_own(select, ctes))
    if not inner:
        return isinstance(select.args["from_"].this, exp.Table)
    is_plain = isinstance(inner, exp.Select) and not any(map(inner.args.get, ("group", "having", "qualify")))
    return is_plain and all(map(_is_neutral, conjuncts(inner))) and _is_of_one_table(inner, inner_ctes)


def _is_empty(query: exp.Expr) -> bool:
    """`limit 0` or `where 1 = 0`: how tools ask for a result's columns."""
    return _limit(query) == 0 or any(map(_is_false, conjuncts(query)))


def _is_false(test: exp.Expr) -> bool:
    if isinstance(test, exp.EQ | exp.NEQ):
        left, right = _integer(test.left), _integer(test.right)
        return None not in (left, right) and (left == right) == isinstance(test, exp.NEQ)
    return isinstance(test, exp.Boolean) and not test.this


def _is_peek(select: exp.Select) -> bool:
    """`select * from t limit 100`"""
    rows, table = _limit(select), select.args["from_"].this
    if rows is None or rows > PEEK_ROWS or not isinstance(table, exp.Table) or table.args.get("pivots"):
        return False
    clauses = {name for name, content in select.args.items() if content}
    return clauses == {"expressions", "from_", "limit"} and all(item.is_star for item in select.expressions)


def _lists_values(select: exp.Select) -> bool:
    """`select distinct a from t`, or `select a from t group by a`."""
    if len(select.expressions) != 1 or select.args.get("having"):
        return False
    column, group = select.expressions[0].unalias(), select.args.get("group")
    if not isinstance(column, exp.Column) or column.is_star:
        return False
    is_distinct = len(group.expressions) <= 1 if group else select.args.get("distinct")
    sorts_by_measure = (order := select.args.get("order")) and order.find(exp.AggFunc)
    return bool(is_distinct) and not sorts_by_measure and all(map(_is_neutral, conjuncts(select)))


def _is_statistics(select: exp.Select) -> bool:
    items = select.expressions
    if select.args.get("having") or any(isinstance(item.unalias(), exp.Column) for item in items):
        return False
    if not all(map(_is_time_bucket, _groups(select))) or any(item.find(exp.Window) for item in items):
        return False
    measures = [node for item in items for node in item.find_all(exp.AggFunc)]
    return _are_profile(measures) and (_is_freshness(select, measures) or _takes_all_rows(select))


def _are_profile(measures: list[exp.AggFunc]) -> bool:
    """A profiler takes a column's mean or sum only along with its extremes."""
    profiled = [measure for measure in measures if _is_profile(measure)]
    bounded = {name for measure in profiled if isinstance(measure, _EXTREMES) for name in _columns(measure)}
    others = (measure for measure in measures if not _is_profile(measure))
    return bool(profiled) and all({*_columns(measure)} <= bounded for measure in others)


def _is_freshness(select: exp.Select, measures: list[exp.AggFunc]) -> bool:
    """The latest time beside the clock's, under whatever filter."""
    has_clock = any(item.find(*_CLOCKS) for item in select.expressions)
    return has_clock and all(isinstance(measure, exp.Max) for measure in measures)


def _takes_all_rows(select: exp.Select) -> bool:
    """Or all those of the hours or days that it groups by."""
    windows = _TIME_WINDOWS if select.args.get("group") else ()
    return all(_is_neutral(test) or isinstance(test, windows) for test in conjuncts(select))


def _groups(select: exp.Select) -> Iterator[exp.Expr]:
    """What it groups by, with ordinals and aliases spelled out."""
    if not (group := select.args.get("group")):
        return
    items = {item.alias.lower(): item for item in select.expressions if item.alias}
    items |= {str(place): item for place, item in enumerate(select.expressions, 1)}
    entries = list(group.iter_expressions()) or [i for i in select.expressions if not i.find(exp.AggFunc)]
    for entry in entries:
        is_reference = isinstance(entry, exp.Literal | exp.Column)
        yield (items.get(entry.name.lower(), entry) if is_reference else entry).unalias()


def _is_time_bucket(node: exp.Expr) -> bool:
    """An hour or a day: nobody monitors by the month."""
    if isinstance(node, exp.Cast):
        return node.is_type("date") or _is_time_bucket(node.this)
    return isinstance(node, _TIME_BUCKETS) and node.text("unit").lower() in ("", "minute", "hour", "day")


def _is_profile(measure: exp.Expr) -> bool:
    """A count, an extreme, a share of nulls or a mean length, under no condition that is the business's."""
    whole = measure.parent if isinstance(measure.parent, exp.Filter) else measure
    tests = list(whole.find_all(exp.Predicate))
    if not all(map(_is_neutral, tests)):
        return False
    if isinstance(measure, _COUNTS + _EXTREMES):
        return bool(tests) or not whole.find(exp.If, exp.CountIf, exp.Where)
    return all(column.find_ancestor(exp.Predicate, exp.Length) for column in measure.find_all(exp.Column))


def _is_neutral(test: exp.Expr) -> bool:
    """It asks for nulls, zeros or blanks, or has no column at all."""
    if isinstance(test, exp.Not):
        return _is_neutral(test.this.unnest())
    if isinstance(test, exp.Is):
        return isinstance(test.expression, exp.Null)
    return not test.find(exp.Column) or (isinstance(test, exp.EQ) and _is_in_measure(test))


def _is_in_measure(test: exp.Expr) -> bool:
    """A profiler counts zeros and blanks. The log folds such values, so the aggregate must be one of many."""
    select = test.find_ancestor(exp.Select, exp.Where)
    if not isinstance(select, exp.Select):
        return False
    nulls = {
        name
        for item in select.expressions
        for null in item.find_all(exp.Is, exp.Min)
        for name in _columns(null)
    }
    return {*_columns(test)} <= nulls


def _columns(node: exp.Expr) -> Iterator[str]:
    return (column.name.lower() for column in node.find_all(exp.Column))


def _limit(query: exp.Expr) -> int | None:
    limit = query.args.get("limit")
    return _integer(limit and (limit.args.get("expression") or limit.args.get("count")))


def _integer(node: exp.Expr | None) -> int | None:
    return int(node.name) if isinstance(node, exp.Literal) and node.is_int else None
