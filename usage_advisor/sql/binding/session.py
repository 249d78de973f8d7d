"""What a script's earlier statements leave for its later ones, and how that finds a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from connectors.names import TableName, last_name, table_name
from connectors.platforms.syntax import Syntax
from usage_advisor.sql.binding.relations import Relation
from usage_advisor.sql.catalog import Catalog


@dataclass(slots=True, eq=False)
class Session:
    syntax: Syntax
    database: str | None
    schemas: Sequence[str]  # the search path; empty if it is unknown
    temporary: dict[str, Relation] = field(default_factory=dict)  # by bare name, and by any that they hide
    variables: dict[str, str] = field(default_factory=dict)  # that hold a string
    used_variables: set[str] = field(default_factory=set)

    def find(self, parts: Sequence[str], catalog: Catalog) -> list[str]:
        """Every table that the name may stand for, the known ones first."""
        if found := self.on_path(parts, catalog):
            return found
        wanted = self._wanted(parts)
        if len(parts) < 3 and not self.syntax.logs_database:
            wanted = wanted._replace(database=None)
            if found := catalog.matching(wanted):
                return found
        is_path_in_doubt = len(parts) == 1 and not self.syntax.logs_search_path
        namesakes = catalog.matching(wanted._replace(schema=None)) if is_path_in_doubt else []
        return [*namesakes, self.completed(parts)]

    def on_path(self, parts: Sequence[str], catalog: Catalog) -> list[str]:
        """The known tables that the name stands for, if the session is as the log says."""
        wanted = self._wanted(parts)
        is_searched = len(parts) == 1 and self.schemas
        for schema in (*self.schemas, *self.syntax.fallback_schemas) if is_searched else [wanted.schema]:
            if (exact := table_name(wanted.database, schema, wanted.name)) in catalog.tables:
                return [exact]
            if found := catalog.matching(wanted._replace(schema=schema)):
                return found
        return []

    def completed(self, parts: Sequence[str]) -> str:
        """The name of a new or unknown table, as far as it can be told."""
        wanted = self._wanted(parts)
        default = self.syntax.default_schema if wanted.database else None
        return table_name(wanted.database, wanted.schema or default, wanted.name)

    def set_search_path(self, schemas: Sequence[str]) -> None:
        is_known = not any(schema.startswith("$") for schema in schemas)  # as `$user` is not
        self.schemas = [schema.lower() for schema in schemas] if is_known else []

    def temporary_table(self, parts: Sequence[str], found: str) -> Relation | None:
        is_local = len(parts) == 1 or parts[-2] == self.syntax.temporary_schema
        return self.temporary.get(found) or (self.temporary.get(parts[-1]) if is_local else None)

    def add_temporary(self, table: str, relation: Relation) -> None:
        self.temporary[last_name(table)] = relation
        if not self.syntax.temporary_schema:
            self.temporary[table] = relation

    def drop_temporary(self, name: str) -> None:
        self.temporary = {table: kept for table, kept in self.temporary.items() if last_name(table) != name}

    def _wanted(self, parts: Sequence[str]) -> TableName:
        database = parts[-3] if len(parts) > 2 else self.database
        schema = parts[-2] if len(parts) > 1 else next(iter(self.schemas), None)
        return TableName(database, schema, parts[-1])
