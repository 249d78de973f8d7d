"""The parts of a designed mart's SQL. How they are laid out is the team's matter."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from usage_advisor.changes import Casts, Lookup, NewFlatMart, NewUnion
from usage_advisor.sql import names
from usage_advisor.sql.blocks import TRY, Latest

ROW_NUMBER = "recency_rank"


class Source(NamedTuple):
    """A model in FROM. All but the first are left-joined."""

    model: str
    alias: str
    on: str = ""
    numbering: str = ""  # a select item that its rows gain first


class Parts(NamedTuple):
    items: Sequence[str]
    sources: Sequence[Source]
    clauses: Sequence[str] = ()


@dataclass(frozen=True)
class Writer:
    dialect: str
    column: Callable[[str, str], str]  # how the SQL spells a model's column

    def flat_mart(self, change: NewFlatMart) -> Parts:
        base = self._new(change.role)
        prefix = f"{base}." if change.lookups else ""
        return Parts(
            [*(prefix + self.column(change.fact, name) for name in change.columns), *self._looked_up(change)],
            [
                Source(change.fact, base, numbering=self._numbering(change.fact, change.latest)),
                *self._joins(change, base),
            ],
            [f"where {prefix}{ROW_NUMBER} = 1"] if change.latest else [],
        )

    def extension(self, change: NewFlatMart, base: str) -> Parts:
        """What follows a mart's own query, once that is the CTE `base`."""
        return Parts(
            [f"{base}.*", *self._looked_up(change)], [Source(change.fact, base), *self._joins(change, base)]
        )

    def union(self, change: NewUnion) -> Iterator[Parts]:
        nulls = {name: f"cast(null as {data_type})" for name, data_type in change.types}
        for branch in change.branches:
            items = [self._named(exp.Literal.string(branch.label).sql(self.dialect), change.column)]
            for name, column in zip(change.columns, branch.columns, strict=True):
                items.append(
                    self._named(
                        self.column(branch.model, column) if column else nulls.get(name, "null"), name
                    )
                )
            yield Parts(items, [Source(branch.model, self._new(branch.role))])

    def _looked_up(self, change: NewFlatMart) -> Iterator[str]:
        for lookup in change.lookups:
            for column, name in lookup.columns:
                item = self._of(lookup, column)
                yield item if column == name else self._named(item, name)
            if lookup.flag:
                _, key = lookup.on[0]
                yield self._named(f"{self._of(lookup, key)} is not null", lookup.flag)

    def _joins(self, change: NewFlatMart, base: str) -> Iterator[Source]:
        parents = {lookup.role: lookup for lookup in change.lookups}
        for lookup in change.lookups:
            alias, parent, tests = self._new(lookup.role), parents.get(lookup.parent), []
            for (ours, theirs), casts in zip(
                lookup.on, lookup.casts or [Casts()] * len(lookup.on), strict=True
            ):
                left = self._of(parent, ours) if parent else f"{base}.{self.column(change.fact, ours)}"
                tests.append(
                    f"{self._cast(left, casts.ours)} = {self._cast(self._of(lookup, theirs), casts.theirs)}"
                )
            tests += [f"{alias}.{ROW_NUMBER} = 1"] if lookup.latest else []
            yield Source(
                lookup.model, alias, " and ".join(tests), self._numbering(lookup.model, lookup.latest)
            )

    def _numbering(self, model: str, latest: Latest | None) -> str:
        if not latest:
            return ""
        window = exp.Window(
            this=exp.RowNumber(),
            partition_by=[
                exp.to_column(self.column(model, column), dialect=self.dialect) for column in latest.key
            ],
            order=exp.Order(
                expressions=[
                    exp.Ordered(
                        this=exp.to_column(self.column(model, column), dialect=self.dialect),
                        desc=descends or None,
                        nulls_first=first,
                    )
                    for column, descends, first in latest.order
                ]
            ),
        )
        return f"{names.sql(window, self.dialect)} as {ROW_NUMBER}"

    def _of(self, lookup: Lookup, column: str) -> str:
        return f"{self._new(lookup.role)}.{self.column(lookup.model, column)}"

    def _named(self, item: str, name: str) -> str:
        return item if item == self._new(name) else f"{item} as {self._new(name)}"

    def _new(self, name: str) -> str:
        return names.written(names.stored(name, self.dialect), self.dialect)

    def _cast(self, column: str, data_type: str) -> str:
        if not data_type:
            return column
        to = exp.DataType.build(data_type.removeprefix(TRY), udt=True)
        this = exp.to_column(column, dialect=self.dialect)
        if data_type.startswith(TRY):  # without `requires_string`, Snowflake's would be a plain cast
            return names.sql(exp.TryCast(this=this, to=to, requires_string=True), self.dialect)
        return names.sql(exp.Cast(this=this, to=to), self.dialect)
