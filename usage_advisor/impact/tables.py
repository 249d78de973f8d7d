"""Production's tables, and the same with a proposal's changes laid over them."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial

from msgspec import msgpack
from sqlglot.dialects.dialect import Dialect

from connectors.catalog import CatalogColumn
from connectors.names import last_name
from usage_advisor.analysis.name_search import NameIndex, Text
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.impact.proposal import table_of
from usage_advisor.impact.sql.data_types import parse_type
from usage_advisor.impact.sql.rebinding import Rebound, rebinder
from usage_advisor.impact.sql.relations import Relation, Schema, Slot, Term
from usage_advisor.sql import names
from usage_advisor.sql.problems import Problem
from usage_advisor.sql.reads import ANY, Statement
from usage_advisor.sql.workers import run_all


class Production:
    """Each table as the catalog and lineage show it, made when it is first asked for."""

    def __init__(self, usage: ProjectUsage):
        self.usage = usage
        self.models = {table_of(model): model for model in usage.models} | dict(usage.owners)
        self._relations: dict[str, Relation] = {}
        self._rebound: dict[bytes, list[Rebound]] = {}

    @cached_property
    def tables(self) -> set[str]:
        return {*self.usage.catalog.tables, *self.models}

    @cached_property
    def _names(self) -> NameIndex[str]:
        return NameIndex((last_name(table), table) for table in self.tables)

    def rebound(
        self, statements: Sequence[Statement], before: Schema, after: Schema, moved: Mapping[str, str]
    ) -> list[Rebound]:
        """Remembered, since each edit that is tried binds the same untyped ancestors again."""
        key = hashlib.sha256(msgpack.encode([statements, before, after, moved])).digest()
        if key not in self._rebound:
            job = partial(rebinder, before, after, moved, self.usage.dialect)
            self._rebound[key] = list(run_all(job, statements, Rebound(Problem.TOO_HARD)))
        return self._rebound[key]

    def named_in(self, text: Text) -> set[str]:
        return self._names.named_in(text)

    def get(self, table: str) -> Relation | None:
        if table not in self._relations and table in self.tables:
            self._relations[table] = self._relation(table).stored_as(table)
        return self._relations.get(table)

    def _relation(self, table: str) -> Relation:
        usage, model = self.usage, self.models.get(table)
        listed = usage.tables[table].columns if table in usage.tables else {}
        columns = (model.columns if model else None) or list(listed)
        if not columns:
            columns = [*(model.known_columns if model else ()), ANY]
        # An export may have lower-cased every name, which then tells nothing of its quoting.
        is_spelled = any(column.spelling != name for name, column in listed.items()) or not self._folds_up
        slots = tuple(self._slot(table, name, listed.get(name), is_spelled) for name in columns)
        outputs = model.outputs.values() if model else ()
        is_exact = bool(outputs) and not any(output.starred or output.name == ANY for output in outputs)
        relation = Relation(slots, Term.of(table), is_exact=is_exact)
        return relation.with_keys([*model.node.keys, usage.grain.key(model)]) if model else relation

    @cached_property
    def _folds_up(self) -> bool:
        return names.stored("a", self.usage.dialect) == "A"

    @cached_property
    def _heeds_case(self) -> bool:
        strategy = Dialect.get_or_raise(self.usage.dialect).normalization_strategy
        return strategy in (type(strategy).UPPERCASE, type(strategy).LOWERCASE)

    def _slot(self, table: str, name: str, listed: CatalogColumn | None, is_spelled: bool) -> Slot:
        term = Term.of(f"{table} {name}")
        if not listed:
            return Slot.computed(name, term)
        spelling = listed.spelling if is_spelled and self._heeds_case else None
        return Slot(name, term, term.digest, spelling, parse_type(listed.data_type, self.usage.dialect))


class Overlay:
    def __init__(self, production: Production):
        self._production = production
        self.changes: dict[str, Relation | None] = {}  # None: the table is gone

    def get(self, table: str) -> Relation | None:
        return self.changes[table] if table in self.changes else self._production.get(table)

    def schema(self, tables: Iterable[str]) -> Schema:
        return {table: relation for table in tables if (relation := self.get(table))}


def tables_in(
    text: Text, production: Production, others: Iterable[str], moved: Mapping[str, str]
) -> set[str]:
    """All that the text could name. Workers are sent no more than these."""
    spelled = [(name, name) for name in set(others) - production.tables] + list(moved.items())
    return production.named_in(text) | {table for name, table in spelled if text.spells(last_name(name))}
