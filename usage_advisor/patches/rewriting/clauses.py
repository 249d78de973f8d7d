"""Small edits of a SELECT's conditions and joins."""

from sqlglot import exp

from usage_advisor.sql.binding.conditions import operands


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
    on = join.args.get("on")
    join.set("on", exp.and_(on, test, copy=False, wrap=True) if on else test)


def drop_join(select: exp.Select, join: exp.Join | None) -> None:
    """What else an inner join asked goes to WHERE."""
    assert join
    if not join.side and (on := join.args.get("on")):
        select.where(on, copy=False)
    join.pop()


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
    if (where := select.args.get("where")) and isinstance(where.this, exp.And):
        where.set("this", exp.and_(*_conjuncts(where.this), copy=False))


def _are_left_or_inner(joins: list[exp.Join]) -> bool:
    """Before a right or full join, a comma and CROSS JOIN differ."""
    return all(join.side in ("", "LEFT") for join in joins)


def _conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    """Without the brackets that adding one after another has left."""
    return list(operands(condition, exp.And))
