"""The notes that are taken while one script is walked."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from connectors.platforms.syntax import Syntax
from usage_advisor.sql.binding.relations import Field, Item, Relation, sources_of
from usage_advisor.sql.binding.session import Session
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.reads import ANY, Column, Copy, Lineage, Output, Use, Write

if TYPE_CHECKING:
    from usage_advisor.sql.binding.expressions import Value
    from usage_advisor.sql.binding.joins import Match
    from usage_advisor.sql.binding.scope import Binding, Scope, Source


@dataclass(slots=True, eq=False)
class Nodes:
    """What a tree's nodes stand for, by their ids. Only `bindings.bind` asks for it."""

    columns: dict[int, "Binding"] = field(default_factory=dict)
    stars: dict[int, "Binding"] = field(default_factory=dict)
    sources: dict[int, "Source"] = field(default_factory=dict)
    ctes: dict[Relation, exp.CTE] = field(default_factory=dict)


class Resolved(NamedTuple):
    """A SELECT."""

    node: exp.Select
    sources: list["Source"]
    items: dict[Field, tuple[exp.Expr, "Value"]]  # stars aside
    result: Relation


class Star(NamedTuple):
    """Also whatever else takes columns without naming them."""

    node: exp.Expr
    sources: Sequence["Source"]
    fields: list[Field]


@dataclass(slots=True, eq=False)
class Trace:
    catalog: Catalog
    dialect: Dialect
    syntax: Syntax
    session: Session
    query: Callable[[exp.Expr, "Scope"], Relation]  # lets any clause descend into a statement within it
    is_model: bool = False
    own_table: str | None = None
    nodes: Nodes | None = None
    is_building: bool = True  # the current statement's result is kept, so its key and filters matter

    # Tables
    lookups: set[str] = field(default_factory=set)
    tables: set[str] = field(default_factory=set)
    explained: set[int] = field(default_factory=set)  # the ids of the nodes that were taken for tables' names
    table_count: int = 0  # of the names that were no system table's
    writes: list[Write] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)
    built: Lineage | None = None  # of the model, or of the first table or view that is made

    # Columns
    fixed: set[Column] = field(default_factory=set)  # named outside select items
    items: list[Item] = field(default_factory=list)
    current_item: Item | None = None
    reached: set[Column] = field(default_factory=set)  # by a result, or by a choice of rows
    pinned: set[Column] = field(default_factory=set)
    unplaced: set[str] = field(default_factory=set)  # names that no relation in scope has
    uses: defaultdict[Use, set[Column]] = field(default_factory=lambda: defaultdict(set))
    origins: dict[int, Column] = field(default_factory=dict)  # by the id of a column's node

    # Rows
    matches: list["Match"] = field(default_factory=list)
    join_count: int = 0
    aggregates: bool = False
    selects: list[exp.Select] = field(default_factory=list)

    # Blocks
    resolved: list[Resolved] = field(default_factory=list)  # each after those that it reads
    bound: list[tuple[exp.Expr, "Binding"]] = field(default_factory=list)
    stars: list[Star] = field(default_factory=list)
    stacks: dict[Relation, list[Relation]] = field(default_factory=dict)  # each UNION ALL's branches
    inlined: dict[Relation, Relation] = field(default_factory=dict)  # an ephemeral model's CTE, and its query
    result: Relation | None = None  # whose lineage `built` is

    def spelling(self, identifier: exp.Expr) -> str:
        """The name as the warehouse compares it: `"a"` may not be `a`."""
        strategy = self.dialect.normalization_strategy
        if strategy is NormalizationStrategy.UPPERCASE:
            return identifier.name if identifier.args.get("quoted") else identifier.name.upper()
        if strategy is NormalizationStrategy.LOWERCASE and identifier.args.get("quoted"):
            return identifier.name
        return identifier.name.lower()

    def deliver(self, result: Relation) -> Relation:
        """Its rows leave the query: they are fetched, stored or unloaded."""
        selected = sources_of(result.fields)
        self.uses["select"] |= selected
        self.reached |= selected | result.row_determining
        return result

    def name(self, fields: Iterable[Field]) -> None:
        """The SQL spells these fields, and breaks without them."""
        for f in fields:
            self.name_field(f)

    def name_field(self, f: Field) -> None:
        (self.current_item.names if self.current_item else self.fixed).update(f.starred)
        for item in f.items:
            item.is_needed = True

    def name_columns(self, columns: Iterable[Column]) -> None:
        (self.current_item.names if self.current_item else self.fixed).update(columns)

    def pin(self, fields: Iterable[Field]) -> None:
        """The SQL relies on these fields being where they are, though it does not spell them."""
        for f in fields:
            self.pinned.update(f.starred)
            for item in f.items:
                item.is_needed = True

    def named(self, items: Iterable[Item]) -> set[Column]:
        """What is named in these items or outside any. An unplaced name counts wherever it could be."""
        known = self.catalog.tables
        guesses = {(t, name) for name in self.unplaced for t in self.tables if name in known.get(t, (name,))}
        named = self.fixed.union(guesses, *(item.names for item in items))
        return named | self._accented([*self.unplaced, *(name for _, name in named)])

    def _accented(self, spelled: list[str]) -> set[Column]:
        """On its way through a file, an accent may have been composed or decomposed."""
        accented = {normalize("NFC", name) for name in spelled if not name.isascii()}
        if not accented:
            return set()
        columns = ((table, name) for table in self.tables for name in self.catalog.tables.get(table, ()))
        return {
            (t, name) for t, name in columns if normalize("NFC", name) in accented and name not in spelled
        }

    def _is_needed(self, output: Field) -> bool:
        return (
            output.is_grain
            or output.name == ANY
            or output.name in self.unplaced
            or any(item.is_needed for item in output.items)
            or not self.pinned.isdisjoint(output.starred)
        )

    def lineage(self, result: Relation) -> Lineage:
        self.result = self.result or result
        outputs = []
        removable: set[Item] = set()
        for f in result.fields:
            is_needed = self._is_needed(f)
            items = () if is_needed else f.items
            removable.update(items)
            names = frozenset(column for item in items for column in item.names)
            outputs.append(Output(f.name, f.sources, f.origins, f.starred, names, is_needed, f.is_narrowed))
        return Lineage(
            outputs=tuple(outputs),
            fixed=frozenset(self.named(item for item in self.items if item not in removable) | self.pinned),
            row_determining=result.row_determining,
            key=tuple(f.name for f in result.key),
            base=result.base,
            is_filtered=result.is_filtered,
            aggregates=self.aggregates,
            join_count=self.join_count,
        )
