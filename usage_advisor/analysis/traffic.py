"""The log, sorted by role and tied to the project's models."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from connectors.project import NodeKind
from usage_advisor.analysis.demand import Query
from usage_advisor.analysis.models import Model, by_table
from usage_advisor.analysis.roles import Role, Roles, hands_on_rows
from usage_advisor.history.summary import Runs, Shape
from usage_advisor.sql.reads import ANY, Columns, Reads, Statement, Write, WriteKind

PEEK_DAYS = 10  # on more days than these, one person's `select *` is a habit that something may rely on


@dataclass(slots=True, eq=False)
class Reference:
    """SQL that is not machinery, from any time in the history: it keeps what it reads."""

    statement: Statement
    reads: Reads
    runs: Runs | None  # None for the definition of a view outside dbt
    who: str
    is_peek: bool = False
    recorded: Iterable[tuple[str, str | None]] = ()  # by the warehouse
    builder: Model | None = None  # whose macro ran it, and which it does not keep alive

    @property
    def is_view(self) -> bool:
        """A view goes on reading, however long ago it was made."""
        return not self.runs or any(write.kind is WriteKind.VIEW for write in self.reads.writes)


class Build(NamedTuple):
    runs: Runs
    reads: Reads
    recorded: Iterable[tuple[str, str | None]]


@dataclass(slots=True)
class Builds:
    """Production's builds of one model."""

    count: int = 0  # in the window
    cost: float = 0.0
    versions: list[Build] = field(default_factory=list)  # in the whole history


class Traffic:
    def __init__(
        self,
        models: list[Model],
        roles: Roles,
        resolved: list[tuple[Shape, Reads]],
        views: Mapping[str, tuple[Statement, Reads]],
    ):
        self.queries: list[Query] = []
        self.references = [
            Reference(sql, reads, None, f"the view `{name}`") for name, (sql, reads) in views.items()
        ]
        self.builds: dict[Model, Builds] = defaultdict(Builds)
        self.machinery: Counter[tuple[str, str, str | None]] = Counter()  # name, kind and tool, to queries
        self.last_written: dict[str, date] = {}
        self.views = {name: reads for name, (_, reads) in views.items()}  # outside dbt
        self.owners = by_table(models)
        self.copies: dict[str, set[str]] = defaultdict(set)  # a table, schema or database, to its originals
        self._models_of: dict[str, list[Model]] = {}
        for model in models:  # teams, and dbt itself, put a view of the plain name over a versioned model
            if model.table and model.node.kind is NodeKind.MODEL and model.node.id.count(".") > 2:
                plain = f"{model.table.rpartition('.')[0]}.{model.node.id.split('.')[2].lower()}"
                if plain not in self.owners:
                    self.copies[plain].add(model.table)
        for shape, reads in sorted(resolved, key=lambda pair: pair[0].runs[0].last):
            if reads.writes or reads.copies or shape.destination:
                self._note_writes(shape, reads)
        for shape, reads in resolved:
            for runs in shape.runs:
                self._sort(shape, reads, runs, roles)

    def models_of(self, table: str) -> list[Model]:
        """The table's model, and any of which it is a clone, a swap or a new name."""
        if table not in self._models_of:
            self._models_of[table] = [
                self.owners[name] for name in self.originals_of(table) if name in self.owners
            ]
        return self._models_of[table]

    def originals_of(self, table: str) -> list[str]:
        names = [table]
        for name in names:
            parts = name.split(".", 2)
            for size in range(1, len(parts) + 1):  # its database, its schema or itself may be the copy
                for original in sorted(self.copies.get(".".join(parts[:size]), ())):
                    renamed = ".".join([original, *parts[size:]])
                    if renamed not in names and renamed.count(".") <= table.count("."):
                        names.append(renamed)
        return names

    def _note_writes(self, shape: Shape, reads: Reads) -> None:
        last = max(runs.last for runs in shape.runs)
        for copy, original in reads.copies:
            self.copies[copy].add(original)
        written = (shape.destination, *(w.table for w in reads.writes), *(copy for copy, _ in reads.copies))
        for table in filter(None, written):
            self.last_written[table] = max(last, self.last_written.get(table, last))
        for write in reads.writes[:1]:
            if (
                write.kind is WriteKind.VIEW
                and write.table not in self.owners
                and not shape.runs[0].actor.node
            ):
                self.views[write.table] = reads

    def _sort(self, shape: Shape, reads: Reads, runs: Runs, roles: Roles) -> None:
        role = roles.judge(shape, reads, runs)
        if role in (Role.BUILD, Role.MONITOR):
            if runs.succeeded and runs.queries:
                self.machinery[runs.actor.name, role.name.lower(), runs.actor.tool] += runs.queries
            if role is Role.BUILD and runs.succeeded and (model := roles.built_by(shape, reads)):
                self._note_build(self.builds[model], shape, reads, runs)
            return
        if target := shape.destination:  # the log does not say whether it appends
            filled = {(target, column) for model in self.models_of(target) for column in model.columns}
            reads = replace(
                reads, writes=(*reads.writes, Write(target, WriteKind.ROWS)), pinned=reads.pinned | filled
            )
        is_peek = (
            reads.is_peek
            and not shape.destination
            and all(actor.kind == "person" and days <= PEEK_DAYS for actor, days in runs.actor_days)
        )
        self.references.append(
            Reference(
                shape.statement,
                reads,
                runs,
                runs.actor.label,
                is_peek,
                shape.access_history,
                roles.node_of(runs) if runs.actor.node and not hands_on_rows(shape, reads) else None,
            )
        )
        if role is Role.CONSUMER and runs.queries:
            days = sum([1 << day for day in runs.days])
            self.queries.append(Query.of(shape, reads, runs, self._needs(reads), days))

    def _needs(self, reads: Reads) -> dict[Model, tuple[str, ...]]:
        tables, columns = reads.tables, frozenset() if reads.is_peek else reads.columns | reads.star_columns
        if self.views:
            tables, columns = self._through_views(tables, columns)
        needs: dict[str, list[str]] = {table: [] for table in sorted(tables) if table in self.owners}
        for table, column in columns:
            if table in needs:
                needs[table].append(column)
        return {self.owners[table]: tuple(needed) for table, needed in needs.items()}

    def _note_build(self, builds: Builds, shape: Shape, reads: Reads, runs: Runs) -> None:
        builds.cost += runs.cost
        if reads.lineage or shape.destination:  # of a build's several statements, one has the model's SQL
            builds.count += runs.queries
            builds.versions.append(Build(runs, reads, shape.access_history))

    def _through_views(self, tables: frozenset[str], columns: Columns) -> tuple[frozenset[str], Columns]:
        """Add what is read through views outside dbt, and through the views under those."""
        while True:
            views = {table: self.views[table] for table in tables if table in self.views}
            wider = columns.union(
                *(view.lineage.row_determining for view in views.values() if view.lineage),
                *(
                    output.sources
                    for table, view in views.items()
                    for output in (view.lineage.outputs if view.lineage else ())
                    if (table, output.name) in columns or (table, ANY) in columns
                ),
            )
            deeper = tables.union(*(view.tables for view in views.values()))
            if (deeper, wider) == (tables, columns):
                return tables, columns
            tables, columns = deeper, wider
