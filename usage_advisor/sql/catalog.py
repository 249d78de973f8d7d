"""Finding the table that a name stands for."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from connectors.names import TableName, last_name


class Catalog:
    """Each known table's columns, in order, with their data types."""

    def __init__(self, tables: Mapping[str, Mapping[str, str]], moved: Mapping[str, str] | None = None):
        self.tables = tables
        self.moved = moved or {}  # a name in a dev manifest's SQL, to production's
        self._by_last_name: dict[str, list[str]] = defaultdict(list)
        for table in sorted({*tables, *self.moved}):
            self._by_last_name[last_name(table)].append(table)
        self._digests: dict[str, bytes] = {}
        self.relations: dict[tuple[str, ...], Any] = {}  # the binder's view of some tables, made once

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"relations": {}}

    def data_type(self, table: str, column: str) -> str:
        """Lower-cased, and empty if it is unknown."""
        return self.tables.get(table, {}).get(column, "").lower()

    def namesakes(self, name: str) -> list[str]:
        """The tables, in any schema, that go by this name or match this wildcard."""
        if not name.endswith("*"):
            return self._by_last_name.get(name, [])
        return [
            t for last, tables in self._by_last_name.items() if last.startswith(name[:-1]) for t in tables
        ]

    def matching(self, wanted: TableName) -> list[str]:
        """The known tables that agree with each part that is given."""
        return [
            table
            for table in self.namesakes(wanted.name)
            if table in self.tables
            and wanted.schema in (None, TableName.of(table).schema)
            and wanted.database in (None, TableName.of(table).database)
        ]

    def digest(self, name: str) -> bytes:
        """Changes whenever a lookup of this name could give other tables or columns."""
        if name not in self._digests:
            moved = [self.moved.get(table, table) for table in self.namesakes(name)]
            known = [(t, self.moved.get(t), self.tables.get(t)) for t in (*self.namesakes(name), *moved)]
            self._digests[name] = hashlib.blake2b(repr(known).encode(), digest_size=8).digest()
        return self._digests[name]
