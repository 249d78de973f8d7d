"""The notes that are taken while one script is walked."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from unicodedata import normalize

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.reads import ANY, Column, Join, Lineage, Output, Use
from usage_advisor.sql.relations import Field, Item, Relation

if TYPE_CHECKING:
    from usage_advisor.sql.scope import Scope


@dataclass(slots=True, eq=False)
class Trace:
    catalog: Catalog
    dialect: Dialect
    database: str | None
    schema: str | None
    is_model: bool
    query: Callable[[exp.Expr, "Scope"], Relation]  # lets any clause descend into a subquery
    own_table: str | None = None
    is_bigquery: bool = field(init=False)
    is_snowflake: bool = field(init=False)
    temporary: dict[str, Relation] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)  # session variables that hold a string
    used_variables: set[str] = field(default_factory=set)
    lookups: set[str] = field(default_factory=set)
    tables: set[str] = field(default_factory=set)
    fixed: set[Column] = field(default_factory=set)  # named outside select items
    items: list[Item] = field(default_factory=list)
    current_item: Item | None = None
    pinned: set[Column] = field(default_factory=set)
    unplaced: set[str] = field(default_factory=set)  # names that no relation in scope has
    uses: defaultdict[Use, set[Column]] = field(default_factory=lambda: defaultdict(set))
    joins: set[Join] = field(default_factory=set)
    row_joins: set[Join] = field(default_factory=set)
    join_count: int = 0
    aggregates: bool = False
    selects: list[exp.Select] = field(default_factory=list)
    origins: dict[int, Column] = field(default_factory=dict)  # by the id of a column's node

    def __post_init__(self) -> None:
        self.is_bigquery, self.is_snowflake = self.dialect == "bigquery", self.dialect == "snowflake"

    def spelling(self, identifier: exp.Expr) -> str:
        """The name as the warehouse compares it: in Snowflake `"a"` is not `a`."""
        strategy = self.dialect.normalization_strategy
        if strategy is NormalizationStrategy.UPPERCASE:
            return identifier.name if identifier.args.get("quoted") else identifier.name.upper()
        if strategy is NormalizationStrategy.LOWERCASE and identifier.args.get("quoted"):
            return identifier.name
        return identifier.name.lower()

    def name(self, fields: Iterable[Field]) -> None:
        """The SQL spells these fields, and breaks without them."""
        for f in fields:
            self.name_columns(f.starred)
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

    def join(self, left: Iterable[Field], right: Iterable[Field], *, of_rows: bool) -> None:
        pairs = {(min(a, b), max(a, b)) for f in left for g in right for a in f.origins for b in g.origins}
        self.joins |= pairs
        if of_rows:
            self.row_joins |= pairs

    def named(self, items: Iterable[Item]) -> set[Column]:
        """What is named in these items or outside any. An unplaced name counts wherever it could be."""
        known = self.catalog.tables
        guesses = {(t, name) for name in self.unplaced for t in self.tables if name in known.get(t, (name,))}
        named = self.fixed.union(guesses, *(item.names for item in items))
        # On its way through a file, an accent may have been composed or decomposed.
        spelled = [*self.unplaced, *(name for _, name in named)]
        if accented := {normalize("NFC", name) for name in spelled if not name.isascii()}:
            named |= {
                (t, c)
                for t in self.tables
                for c in known.get(t, ())
                if normalize("NFC", c) in accented and c not in spelled
            }
        return named

    def lineage(self, result: Relation) -> Lineage:
        outputs = []
        removable: set[Item] = set()
        for f in result.fields:
            is_needed = (
                f.is_grain
                or f.name == ANY
                or f.name in self.unplaced
                or any(item.is_needed for item in f.items)
                or not self.pinned.isdisjoint(f.starred)
            )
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
