"""Binding a column's name to the fields that it may mean."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from sqlglot import exp

from connectors.platforms.syntax import RowValues
from usage_advisor.sql.binding.relations import Field, Relation, sources_of
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.reads import ANY


class Aliases(Enum):
    """What a name means when it is both a column and an alias of the select list."""

    LOSE = auto()
    TIE = auto()
    WIN = auto()


@dataclass(slots=True, eq=False)
class Source:
    """An entry of a FROM clause."""

    relation: Relation
    name: str = ""  # lower-cased
    spelling: str = ""
    merged: frozenset[str] = frozenset()  # columns that USING has merged into an earlier source's
    members: frozenset[str] | None = None  # the fields of an unnested array's elements, if known
    node: exp.Expr | None = None

    def is_table(self, path: str) -> bool:
        """Whether this is the end of its table's full name."""
        return any(f".{table}".endswith(f".{path}") for table in self.relation.tables)

    def visible(self) -> list[Field]:
        fields = self.relation.fields
        return [f for f in fields if f.name not in self.merged] if self.merged else fields


Binding = list[tuple[Source | None, Field]]  # no source: an alias of the select list


@dataclass(slots=True, eq=False)
class Scope:
    trace: Trace
    outer: "Scope | None" = None
    ctes: ChainMap[str, Relation] = field(default_factory=ChainMap)
    sources: list[Source] = field(default_factory=list)
    aliases: dict[str, tuple[str, Field]] = field(default_factory=dict)  # with their exact spelling
    ranges: list[Source] = field(default_factory=list)  # of a pipe's earlier steps: in sight only by name
    missed: set[str] = field(default_factory=set)  # names that no source was known to have
    is_doubtful: bool = False  # warehouses differ on whether it is in sight, so it ends no search

    def inner(self) -> "Scope":
        return Scope(self.trace, self, self.ctes)

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def star(self) -> list[Field]:
        return [f for source in self.sources for f in source.visible()]

    def bind(self, parts: Sequence[exp.Expr], aliases: Aliases = Aliases.LOSE) -> Binding:
        """Every field that a dotted name may mean. A struct's field counts as its column."""
        # `a.b.c` is column c of table a.b, else field c of column b of table a, else a path into column a.
        for size in range(len(parts) - 1, 0, -1):
            name = parts[size].name.lower()
            for scope in self.outwards():
                found: Binding = []
                for source in scope.sources_called(parts[:size]):
                    for f in self._column_of(source, name):
                        found.append((source, f))
                if found:
                    return found
        binding = self._bind_bare(parts[0], aliases)
        if not binding:
            names = (part.name.lower() for part in parts)
            self.trace.unplaced.update(name for name in names if not self._is_pseudo_column(name))
        return binding

    def sources_called(self, qualifiers: Sequence[exp.Expr]) -> list[Source]:
        name = qualifiers[-1].name.lower()
        sources = [s for s in self.sources if s.name == name] or [s for s in self.ranges if s.name == name]
        if len(qualifiers) > 1:
            path = ".".join(part.name.lower() for part in qualifiers)
            return [source for source in sources if source.is_table(path)]
        return self._spelled_alike(sources, qualifiers[0]) if len(sources) > 1 else sources

    def _spelled_alike(self, sources: list[Source], name: exp.Expr) -> list[Source]:
        return [source for source in sources if source.spelling == self.trace.spelling(name)] or sources

    def _bind_bare(self, identifier: exp.Expr, aliases: Aliases) -> Binding:
        name = identifier.name.lower()
        possible: Binding = []  # these end no search
        for scope in self.outwards():
            spelling, aliased = scope.aliases.get(name, ("", None))
            if aliased and aliases is Aliases.WIN and spelling == self.trace.spelling(identifier):
                return [(None, aliased)]
            found = scope._known_columns(name, possible)
            if aliased and aliases is not Aliases.LOSE:
                found.append((None, aliased))
            elif aliased and not found:
                possible.append((None, aliased))
            possible += found
            if found and not scope.is_doubtful:
                break
            aliases = Aliases.LOSE
        return possible

    def _known_columns(self, name: str, possible: Binding) -> Binding:
        """Of this scope's own sources. Failing any, it adds their unknown columns to `possible`."""
        found: Binding = [
            (s, f) for s in self.sources if name not in s.merged for f in s.relation.named(name)
        ]
        if not found:
            self.missed.add(name)
            possible += self._unknown_columns(name)
            found = [(s, s.relation.fields[0]) for s in self.sources if s.members and name in s.members]
        rows = self.trace.syntax.row_values
        if rows is RowValues.ALWAYS or (not found and rows is RowValues.UNLESS_A_COLUMN):
            found += self._whole_rows(name)
        return found

    def _unknown_columns(self, name: str) -> Binding:
        if self._is_pseudo_column(name):
            return []
        names_rows = self.trace.syntax.row_values is RowValues.ALWAYS
        if names_rows and any(s.name == name and not s.relation.tables for s in self.sources):
            return []
        return [(s, f.called(name)) for s in self.sources if s.members is None for f in s.relation.named(ANY)]

    def _whole_rows(self, name: str) -> Binding:
        """A table's own name as a value, as in `to_json_string(t)`."""
        rows: Binding = []
        for source in self.sources + self.ranges:
            if source.name == name:
                items = tuple(item for f in source.relation.fields for item in f.items)
                rows.append((source, Field(name, sources_of(source.relation.fields), items=items)))
        return rows

    def _column_of(self, source: Source, name: str) -> list[Field]:
        if found := source.relation.named(name):
            return found
        if self._is_pseudo_column(name):
            return [Field(name)]
        if found := source.relation.maybe_named(name):
            return found
        # The catalog may be older than the query.
        return [Field.of(name, source.relation.tables)] if source.relation.tables else []

    def _is_pseudo_column(self, name: str) -> bool:
        return re.fullmatch(self.trace.syntax.pseudo_columns, name) is not None
