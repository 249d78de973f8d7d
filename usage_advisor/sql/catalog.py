"""Finding the table that a name stands for."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

from connectors.names import last_name, table_name


class Catalog:
    """Each known table's columns, in order, with their data types."""

    def __init__(self, tables: Mapping[str, Mapping[str, str]], moved: Mapping[str, str] | None = None):
        self.tables = tables
        self.moved = moved or {}  # a name in a dev manifest's SQL, to production's
        self._by_last_name: dict[str, list[str]] = defaultdict(list)
        for table in sorted({*tables, *self.moved}):
            self._by_last_name[last_name(table)].append(table)
        self._digests: dict[str, bytes] = {}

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

    def find(self, parts: Sequence[str], database: str | None, schema: str | None) -> list[str]:
        """Every table that the name may stand for. One that the catalog lacks is completed as written."""
        *qualifiers, name = parts
        wanted_schema = qualifiers[-1] if qualifiers else schema
        wanted_database = qualifiers[-2] if len(qualifiers) > 1 else database
        exact = table_name(wanted_database, wanted_schema, name)
        if exact in self.tables:
            return [exact]
        if wanted_database and wanted_schema and not name.endswith("*"):
            public = table_name(wanted_database, "public", name)  # next on Snowflake's search path
            return [public if not qualifiers and public in self.tables else exact]
        candidates = [t for t in self.namesakes(name) if t in self.tables]
        if wanted_schema:
            candidates = [t for t in candidates if f".{t}".endswith(f".{wanted_schema}.{last_name(t)}")]
        if wanted_database:
            candidates = [t for t in candidates if t.startswith(f"{wanted_database}.")]
        return candidates or [exact]

    def digest(self, name: str) -> bytes:
        """Changes whenever a lookup of this name could give other tables or columns."""
        if name not in self._digests:
            moved = [self.moved.get(table, table) for table in self.namesakes(name)]
            known = [(t, self.moved.get(t), self.tables.get(t)) for t in (*self.namesakes(name), *moved)]
            self._digests[name] = hashlib.blake2b(repr(known).encode(), digest_size=8).digest()
        return self._digests[name]
