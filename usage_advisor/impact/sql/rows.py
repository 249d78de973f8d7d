"""What decides the rows of one SELECT."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlglot import exp

from usage_advisor.impact.sql.relations import Relation, Slot, Term
from usage_advisor.sql.binding.conditions import operands
from usage_advisor.sql.binding.expressions import is_star

if TYPE_CHECKING:
    from usage_advisor.impact.sql.reading import Reading

_FILTERS = ("where", "having", "qualify")
_OTHER_CHOICES = ("limit", "offset", "sample", "connect", "match")


class Rows:
    """It reads FROM as it is made, since the values of the select list depend on that."""

    def __init__(self, select: exp.Select, reading: "Reading"):
        self._select, self._reading = select, reading
        first = next(iter(sources_in(select)), None)
        base = reading.source(first) if first else Relation((), Term.of("one row"))
        self._grain, self._filters, self._keys = base.grain, set(base.filters), base.keys
        self._seen = {base.grain.digest}
        for join in select.args.get("joins") or ():
            self._join(join)

    def describe(self, slots: tuple[Slot, ...]) -> Relation:
        select, reading = self._select, self._reading
        for clause in filter(None, map(select.args.get, _FILTERS)):
            self._filters.update(self._conditions(clause.this))
        self._filters.update(map(reading.term, filter(None, map(select.args.get, _OTHER_CHOICES))))
        if (groups := self._groups(slots)) is not None:
            self._regroup("group", groups)
        if distinct := select.args.get("distinct"):
            on = distinct.args.get("on")
            self._regroup(
                "distinct", list(map(reading.term, on.expressions)) if on else [s.term for s in slots]
            )
        has_star = any(map(is_star, select.expressions))
        is_exact = not has_star or all(reading.source(node).is_exact for node in sources_in(select))
        return Relation(slots, self._grain, frozenset(self._filters), self._keys, is_exact)

    def _join(self, join: exp.Join) -> None:
        right = self._reading.source(join.this)
        shared = [right.maybe_named(name.name.lower()).term for name in join.args.get("using") or ()]
        tests = [*shared, *(self._conditions(join.args["on"]) if join.args.get("on") else ())]
        kind = "" if join.kind in ("INNER", "OUTER", "CROSS") else join.kind
        how = Term.of(f"{join.method} {join.side} {kind}", *_sorted(tests))
        matched = {term.digest for term in (*shared, *self._matched(join))}
        is_to_one = any(key <= matched for key in right.keys)
        is_lookup = is_to_one and join.side == "LEFT"
        if is_lookup or right.grain.digest in self._seen:
            self._reading.roles[id(join.this)] = Term.of("role", how, right.rows)
        self._seen.add(right.grain.digest)
        if not is_lookup:
            self._grain = Term.of("join", self._grain, how, right.grain)
            self._filters.update(right.filters)
            self._keys = self._keys if is_to_one and not join.side else frozenset()

    def _matched(self, join: exp.Join) -> Iterator[Term]:
        """The joined source's columns that ON sets equal to something."""
        for test in operands(join.args["on"], exp.And) if join.args.get("on") else ():
            for side in (test.this, test.expression) if isinstance(test, exp.EQ) else ():
                if any(bound.source is join.this for bound in self._reading.bindings.column(side)):
                    yield self._reading.term(side)

    def _conditions(self, condition: exp.Expr) -> Iterator[Term]:
        """One that reads the model's own table only picks the rows for an incremental build."""
        for test in operands(condition, exp.And):
            term = self._reading.term(test)
            is_incremental = any(table == self._reading.trace.own_table for table, _ in term.inputs)
            if not is_incremental and not _is_always_true(test):
                yield term

    def _groups(self, slots: tuple[Slot, ...]) -> list[Term] | None:
        """None if it does not aggregate."""
        items, group = self._select.expressions, self._select.args.get("group")
        if not group:
            return [] if any(map(_aggregates, items)) else None
        if group.args.get("all"):
            return [self._reading.term(item) for item in items if not _aggregates(item)]
        return [
            slots[int(entry.name) - 1].term
            if entry.is_int and 0 < int(entry.name) <= len(slots)
            else self._reading.term(entry)
            for entry in group.iter_expressions()
        ]

    def _regroup(self, label: str, terms: list[Term]) -> None:
        digests = frozenset(term.digest for term in terms)
        if not any(key <= digests for key in self._keys):  # else each row is its own group
            self._grain = Term.of(label, self._grain, *_sorted(terms))
            self._keys = frozenset({digests})


def sources_in(select: exp.Expr) -> list[exp.Expr]:
    clauses = (select.args.get("from_"), *(select.args.get("joins") or ()))
    return [clause.this for clause in clauses if clause]


def _sorted(terms: list[Term]) -> list[Term]:
    return sorted(set(terms), key=lambda term: term.digest)


def _aggregates(item: exp.Expr) -> bool:
    parts = item.walk(prune=lambda part: isinstance(part, exp.Window | exp.Query))
    return any(isinstance(part, exp.AggFunc) for part in parts)


def _is_always_true(test: exp.Expr) -> bool:
    is_constant = isinstance(test, exp.EQ) and isinstance(test.this, exp.Literal)
    return test == exp.true() or (is_constant and test.this == test.expression)
