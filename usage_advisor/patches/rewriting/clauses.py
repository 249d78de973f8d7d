"""Small edits of a SELECT's conditions and joins."""

from sqlglot import exp


def drop_condition(node: exp.Expr) -> None:
    """As if it were always true."""
    around = node.parent
    if isinstance(around, exp.And):
        around.replace(around.right if node.arg_key == "this" else around.left)
    elif isinstance(around, exp.Paren | exp.Or):
        drop_condition(around)
    elif isinstance(around, exp.Join):
        node.pop()
    elif around:
        around.pop()


def add_on(join: exp.Join | None, test: exp.Expr) -> None:
    assert join
    join.set("using", None)
    join.set("on", _all_of(join.args.get("on"), test))


def add_where(select: exp.Select, test: exp.Expr) -> None:
    select.where(_all_of(_where(select), test), append=False, copy=False)


def drop_join(select: exp.Select, join: exp.Join | None) -> None:
    """What else an inner join asked goes to the start of WHERE, which keeps the conditions in order."""
    assert join
    if not join.side and (on := join.args.get("on")):
        select.where(_all_of(on, _where(select)), append=False, copy=False)
    join.pop()


def _where(select: exp.Select) -> exp.Expr | None:
    where = select.args.get("where")
    return where.this if where else None


def _all_of(*tests: exp.Expr | None) -> exp.Expr:
    """With no more brackets than it needs."""
    parts = (exp.Paren(this=test) if isinstance(test, exp.Or | exp.Xor) else test for test in tests)
    return exp.and_(*parts, copy=False, wrap=False)


def turn_right_join(select: exp.Select) -> None:
    """`a right join b` becomes `b left join a`."""
    start, join = select.args["from_"], select.args["joins"][0]
    first, second = start.this, join.this
    start.set("this", second)
    join.set("this", first)
    join.set("side", "LEFT")


def tidy_joins(select: exp.Select) -> None:
    """An ON cannot see past a comma, and only a cross join may lack one."""
    joins: list[exp.Join] = select.args.get("joins") or []
    has_on = any(join.args.get("on") for join in joins)
    for join in joins:
        if join.args.get("on") or join.args.get("using") or join.method or join.args.get("match_condition"):
            continue
        if join.side:
            join.set("on", exp.true() if isinstance(join.this, exp.Table) else None)
        elif join.kind == "INNER" or (has_on and not join.kind and _are_left_or_inner(joins)):
            join.set("kind", "CROSS")


def _are_left_or_inner(joins: list[exp.Join]) -> bool:
    """Before a right or full join, a comma and CROSS JOIN differ."""
    return all(join.side in ("", "LEFT") for join in joins)
