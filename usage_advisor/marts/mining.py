"""The trees of many-to-one joins that a log's queries make, by the rows at their roots."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.traffic.demand import Demand, Query
from usage_advisor.marts.forms import Forms
from usage_advisor.marts.trees import Member, compared_columns, lookup_tree, pairs_between
from usage_advisor.marts.values import Entity, Form, Hop
from usage_advisor.sql.blocks import Block, Joins


class Use(NamedTuple):
    query: Query
    block: Block


@dataclass(frozen=True, eq=False)
class Pattern:
    """One tree of one FROM clause, and the queries that have it. A table that is read alone is one too."""

    joins: Joins
    members: Sequence[Member]  # the root first
    models: dict[Member, Model]
    uses: Sequence[Use]

    @property
    def root(self) -> Model:
        return self.models[self.members[0]]

    @property
    def is_of_marts(self) -> bool:
        return all(model.is_served for model in self.models.values())

    def makes_any(self, hops: Container[Hop]) -> bool:
        return any(member.hop in hops for member in self.members)

    def queries(self) -> list[Query]:
        return [use.query for use in self.uses]

    def columns(self, member: Member) -> dict[str, list[Query]]:
        """Who reads which of its columns. A key that only its own join reads is left out."""
        found = defaultdict(list)
        for query, block in self.uses:
            for column in block.columns[member.role]:
                found[column].append(query)
        for role, column, _ in compared_columns(self.joins, [member]):
            if role == member.role:
                found[column] = self.queries()
        return found


class UntestedKey(NamedTuple):
    """Columns that people join on as on a key, in a model that has no known one."""

    model: Model
    columns: tuple[str, ...]
    joined_to: Model


class Mined:
    def __init__(self, forms: Forms):
        self._forms = forms
        self._uses: dict[Joins, list[Use]] = defaultdict(list)
        for query in forms.usage.project_queries:
            for block in () if query.reads.is_peek else query.reads.blocks.blocks:
                self._uses[block.joins].append(Use(query, block))
        self.patterns: dict[Entity, list[Pattern]] = defaultdict(list)
        for joins, uses in self._uses.items():
            for members in self._cover(joins):
                models = {m: model for m in members if (model := forms.model(joins.roles[m.role]))}
                self.patterns[members[0].form.entity].append(Pattern(joins, members, models, uses))

    def _cover(self, joins: Joins) -> Iterator[list[Member]]:
        """The largest tree first. Where either of two tables could be the root, it is the busier."""
        forms = [self._forms.of_role(role) for role in joins.roles]

        def size(members: list[Member]) -> tuple[int, int]:
            model = self._forms.model(joins.roles[members[0].role])
            return len(members), self._forms.usage.demand(model).asks if model else 0

        trees = self._forms.trees(joins)
        while trees:
            largest = max(trees, key=size)
            yield largest
            for member in largest:
                forms[member.role] = None
            trees = [lookup_tree(joins, forms, root) for root, form in enumerate(forms) if form]

    def untested_keys(self) -> list[UntestedKey]:
        """Those that alone keep a join in demand out of a mart."""
        queries: dict[UntestedKey, list[Query]] = defaultdict(list)
        for joins, uses in self._uses.items():
            for key in self._keyless_joins(joins):
                queries[key] += [use.query for use in uses]
        return sorted(key for key, found in queries.items() if self._forms.usage.is_demand(Demand(found)))

    def _keyless_joins(self, joins: Joins) -> Iterator[UntestedKey]:
        sides = {(each.one.role, each.other.role) for each in joins.equalities}
        for parent, role in sorted(sides | {(b, a) for a, b in sides}):
            ours, model = (self._forms.model(joins.roles[place]) for place in (parent, role))
            form, pairs = self._forms.of_role(joins.roles[role]), list(pairs_between(joins, parent, role))
            if ours and model and form and ours is not model and len(pairs) == 1:
                column = pairs[0].theirs.column
                is_many = self._forms.usage.grain.is_unique(ours, [pairs[0].ours.column])
                if not is_many and _looks_like_key(column, model, form):
                    yield UntestedKey(model, (column,), ours)


def _looks_like_key(column: str, model: Model, form: Form) -> bool:
    """Its first column, or one named after the model itself."""
    noun = column.removesuffix("_id").removesuffix("_key").removesuffix("y")
    is_named_so = column == "id" or (noun != column and model.name.rpartition("_")[2].startswith(noun))
    return not form.keys and (is_named_so or model.columns[:1] == [column])
