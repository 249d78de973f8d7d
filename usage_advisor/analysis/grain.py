"""Grain: each model's keys, and so which joins fan out and which models are of the same thing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from connectors.project import NodeKind
from usage_advisor.analysis.lineage import inputs_of
from usage_advisor.analysis.models import Model, parents_first
from usage_advisor.sql.reads import Join

Key = tuple[str, ...]
Pairs = tuple[tuple[str, str], ...]

_PERIOD = re.compile(
    r"(^|_)((valid|effective|active)_(from|to|until)|(valid|fivetran)_(start|end)\w*)(_at|_date)?$"
)
_TERM = re.compile(r"(^|_)(effective|active)_(start|end)\w*$")  # as likely a contract's as a version's
_CURRENT = re.compile(r"(^|_)(is_current\w*|is_latest\w*|current_flag|fivetran_active)$")


class Grain:
    def __init__(self, models: list[Model], owners: Mapping[str, Model]):
        self._owners = owners
        # The columns that tell a row's versions apart, for each snapshot and SCD2 table.
        self.validity = {model: columns for model in models if (columns := _validity_columns(model))}
        self._keys: dict[Model, list[Key]] = {}
        self._entities: dict[Model, set[tuple[Model, frozenset[str]]]] = {}
        self._marts: dict[tuple[Model, frozenset[str]], list[Model]] = defaultdict(list)
        self._twins: dict[tuple[Model, str], list[tuple[Model, str]]] = defaultdict(list)  # keys, joined 1:1
        self._oriented = self._orient
        for model in parents_first(models):
            self._keys[model] = list(dict.fromkeys([*model.node.keys, *self._derived_keys(model)]))
            self._entities[model] = self._find_entities(model)
            if model.layer == "mart" and model.node.kind in (NodeKind.MODEL, NodeKind.TABLE):
                for entity in self._entities[model]:
                    self._marts[entity].append(model)
        self._oriented = cache(self._orient)  # only now that every key is known

    def key(self, model: Model) -> Key:
        return next(iter(self._keys[model]), ())

    def keys(self, model: Model) -> list[Key]:
        return self._keys.get(model, [])

    def is_unique(self, model: Model, columns: Iterable[str]) -> bool:
        return any(map(set(columns).issuperset, self._keys.get(model, ())))

    def marts_at(self, model: Model) -> list[Model]:
        """The other marts with one row for the same thing as this model."""
        return sorted({mart for entity in self._entities[model] for mart in self._marts[entity]} - {model})

    def joins(self, joins: Iterable[Join]) -> dict[tuple[Model, Model], Pairs]:
        """A query's joins for each pair of models, with the "one" side on the right."""
        found: dict[tuple[Model, Model], list[tuple[str, str]]] = defaultdict(list)
        for (left, a), (right, b) in joins:
            if left in self._owners and right in self._owners:
                found[self._owners[left], self._owners[right]].append((a, b))
        return dict(self._oriented(*models, tuple(sorted(pairs))) for models, pairs in found.items())

    def _orient(self, one: Model, other: Model, pairs: Pairs) -> tuple[tuple[Model, Model], Pairs]:
        ours, theirs = zip(*pairs, strict=True)
        if self.is_unique(one, ours) and not self.is_unique(other, theirs):
            return (other, one), tuple(sorted(zip(theirs, ours, strict=True)))
        return (one, other), pairs

    def counterparts(self, model: Model, mart: Model) -> dict[str, str]:
        """For each column of the model that the mart has too, its name there."""
        copies = defaultdict(list)
        for column in mart.columns:
            for origin in self.ancestry(mart, column):
                copies[origin].append(column)
        found = {}
        for column in model.columns:
            origins = self.ancestry(model, column)
            origins += [twin for origin in origins for twin in self._twins.get(origin, ())]
            same = [copy for origin in origins for copy in copies[origin]]
            if column in same or (column in mart.columns and not same and self._is_akin(model, mart, column)):
                found[column] = column
            elif same:
                found[column] = same[0]
        return found

    def is_copy(self, model: Model, column: str, mart: Model, counterpart: str) -> bool:
        """Lineage shows that the two hold the same values."""
        return not set(self.ancestry(model, column)).isdisjoint(self.ancestry(mart, counterpart))

    def _is_akin(self, model: Model, mart: Model, column: str) -> bool:
        """A namesake that is cleaned up counts as the column; one from another table does not."""
        theirs = inputs_of(mart, column, self._owners)
        is_unknown = any(step.has_sql and name not in step.outputs for step, name in theirs)
        return is_unknown or not set(theirs).isdisjoint(inputs_of(model, column, self._owners))

    def ancestry(self, model: Model, column: str) -> list[tuple[Model, str]]:
        """The column, and those upstream of which it is only a copy."""
        chain = [(model, column)]
        while (origin := self._origin(*chain[-1])) and origin not in chain:
            chain.append(origin)
        return chain

    def _origin(self, model: Model, column: str) -> tuple[Model, str] | None:
        output = model.outputs.get(column)
        if output and len(output.origins) == 1 and not output.is_narrowed:
            ((table, name),) = output.origins
            if table in self._owners:
                return self._owners[table], name
        return None

    def _row_parent(self, model: Model) -> Model | None:
        """The model whose rows this one repeats, none of them twice."""
        if not (model.reads and model.lineage and model.node.kind is not NodeKind.SNAPSHOT):
            return None
        parent = self._owners.get(model.lineage.base or "")
        lookups = self.joins(model.reads.row_joins)
        many_to_one = [
            right for (_, right), pairs in lookups.items() if self.is_unique(right, (b for _, b in pairs))
        ]
        many_to_one += [
            left
            for (left, right), pairs in lookups.items()
            if right is parent and self.is_unique(left, (a for a, _ in pairs))
        ]
        looked_up = {other for other in many_to_one if other is not parent}
        is_known = parent in self._keys and parent is not model  # an incremental model may read itself
        return parent if is_known and len(looked_up) >= model.lineage.join_count else None

    def _joined_one_to_one(self, model: Model, base: Model | None) -> Iterator[Model]:
        """The models that it joins, key to key, to the one whose rows it keeps."""
        if not (model.reads and base):
            return
        for (left, right), pairs in self.joins(model.reads.row_joins).items():
            other, on = (right, pairs) if left is base else (left, tuple((b, a) for a, b in pairs))
            is_to_base = base in (left, right) and other in self._entities and other is not base
            if is_to_base and all(map(self.is_unique, (base, other), zip(*on, strict=True))):
                for ours, theirs in on:
                    for origin in self.ancestry(other, theirs):
                        self._twins[origin].append((base, ours))
                yield other

    def _derived_keys(self, model: Model) -> list[Key]:
        keys = (
            [model.lineage.key]
            if model.lineage and model.lineage.key and model.node.kind is not NodeKind.SNAPSHOT
            else []
        )
        if parent := self._row_parent(model):
            names = {self._origin(model, column): column for column in reversed(model.columns)}
            keys += [
                tuple(names[parent, c] for c in key)
                for key in self._keys[parent]
                if all((parent, c) in names for c in key)
            ]
        return [key for key in keys if all(key)]

    def _find_entities(self, model: Model) -> set[tuple[Model, frozenset[str]]]:
        """What one row stands for: a row of this model, and of each upstream whose key it shares."""
        entities = {(model, frozenset(key)) for key in self._keys[model] or [()]}
        base = self._row_parent(model)
        parents = {base, *self._joined_one_to_one(model, base)}
        for key in self._keys[model]:
            parents.update(self._sharing_key(model, key))
        return entities.union(*(self._entities[parent] for parent in parents if parent))

    def _sharing_key(self, model: Model, key: Key) -> list[Model]:
        """The parents of whose rows it is the key too."""
        if not model.lineage:  # without SQL, a parent with the same key is the best evidence
            return [parent for parent in model.parents if key in self.keys(parent)]
        origins = [origin for column in key if (origin := self._origin(model, column))]
        parents = {parent for parent, _ in origins}
        if len(origins) < len(key) or len(parents) != 1 or (parent := parents.pop()) not in self._entities:
            return []
        keeps_rows = model.lineage.base == parent.table and not self._keys[parent]
        return [parent] if keeps_rows or self.is_unique(parent, (column for _, column in origins)) else []


@cache
def _is_validity(column: str) -> bool:
    return any(kind.search(column) for kind in (_PERIOD, _TERM, _CURRENT))


def _validity_columns(model: Model) -> list[str]:
    renamed = model.node.config.get("snapshot_meta_column_names") or {}
    declared = {str(renamed.get(name) or name).lower() for name in ("dbt_valid_from", "dbt_valid_to")}
    columns = [column for column in model.columns if column in declared or _is_validity(column)]
    if model.node.kind is NodeKind.SNAPSHOT:
        return columns or sorted(declared)
    # Neither a term nor a flag such as `is_current_year` shows versions by itself.
    is_ambiguous = all(map(_TERM.search, columns)) or all(map(_CURRENT.search, columns))
    return [] if len(columns) < 2 or is_ambiguous else columns
