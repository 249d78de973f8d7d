"""The ways of grouping that a mart cannot reproduce."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from sqlglot import exp

from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.moved import Moved

_BEFORE_GROUPING = (exp.Where, exp.Join, exp.AggFunc, exp.WithinGroup)


def check_groupings(select: exp.Select, roles: Collection[Moved]) -> None:
    if not (group := select.args.get("group")):
        return
    if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        _check_subtotals(roles)
    grouped = {id(node) for key in group_keys(select) for node in key.walk()}
    for moved in roles:
        _check_key(moved, grouped)


def group_keys(select: exp.Select) -> Iterator[exp.Expr]:
    """The entries of its GROUP BY, and the select items that they stand for."""
    group = select.args.get("group")
    keys = list(group.iter_expressions()) if group else []
    names = {key.name.lower() for key in keys if isinstance(key, exp.Column) and not key.table}
    yield from keys
    for number, item in enumerate(select.expressions, 1):
        if exp.Literal.number(number) in keys or item.alias.lower() in names:
            yield item


def _check_subtotals(roles: Collection[Moved]) -> None:
    """Two columns may become one, which ROLLUP and its kin would count differently."""
    spellings = defaultdict(set)
    for moved in roles:
        for node, meant in moved.entry.uses:
            stored = moved.move.fit.stored(moved.member, moved.entry.column(meant))
            if stored and not node.find_ancestor(*_BEFORE_GROUPING):
                spellings[moved.alias, stored.name].add(node.sql().lower())
    if any(len(each) > 1 for each in spellings.values()):
        raise Declined("it makes subtotals by two names that would be one in the mart")


def _check_key(moved: Moved, grouped: set[int]) -> None:
    """PostgreSQL lets a query that groups by a primary key select the table's other columns."""
    entry = moved.entry
    keys = {entry.column(meant) for node, meant in entry.uses if id(node) in grouped}
    after = [meant for node, meant in entry.uses if not node.find_ancestor(*_BEFORE_GROUPING, exp.Anonymous)]
    loose = {entry.column(meant) for meant in (*after, *entry.starred)} - keys
    if loose and any(keys.issuperset(key) for key in moved.member.form.keys):
        raise Declined(f"it selects `{min(loose)}` without grouping by it")
