"""Telling consumers from machinery: judged for each shape and actor, not for each account."""

import re
from collections.abc import Iterable
from enum import Enum, auto

from connectors.names import last_name
from connectors.project import NodeKind, Project
from usage_advisor.analysis.models import Model, by_table
from usage_advisor.history.summary import Runs, Shape
from usage_advisor.sql.reads import Purpose, Reads, WriteKind

_SCRATCH_SUFFIX = re.compile(r"__dbt_(tmp|backup).*")
_DBT_SQL = re.compile(r"__dbt_tmp|dbt_internal_", re.IGNORECASE)
_START = r"(?is)(\s|\(|/\*.*?\*/|--[^\n]*\n)*+"
_UNLOAD = re.compile(_START + r"(copy\s+into\s+[@']|export\s+data\b)")
_NO_BUILD = re.compile(_START + r"(select|with|grant|create\s+(or\s+replace\s+)?stream)\b")


class Role(Enum):
    CONSUMER = auto()
    KEEPER = auto()  # no demand, yet keeps what it reads: a failure, another dbt project, a macro's query
    BUILD = auto()
    MONITOR = auto()


def without_scratch_suffix(table: str) -> str:
    return _SCRATCH_SUFFIX.sub("", table) if "__dbt_" in table else table


def hands_on_rows(shape: Shape, reads: Reads) -> bool:
    """It stores or unloads what it reads. A row count for an audit table is no use of the rows."""
    takes_values = reads.columns or reads.star_columns or reads.copies
    return bool((reads.writes and takes_values) or _UNLOAD.match(shape.statement.text))


class Roles:
    def __init__(self, project: Project, models: list[Model], resolved: Iterable[tuple[Shape, Reads]]):
        self._project = project
        self._owners = {
            table: m for table, m in by_table(models).items() if m.node.kind is not NodeKind.SOURCE
        }
        self._schemas = {table.rpartition(".")[0] for table in self._owners}
        # A BigQuery label has the node's id with its punctuation replaced, cut at 63 characters.
        self._nodes = {spelling: m for m in models for spelling in (_as_label(m.node.id), m.node.id)}
        self._tests = {spelling for id in project.tests for spelling in (_as_label(id), id)}
        self._builders = {
            actor.name
            for shape, reads in resolved
            if self.built_by(shape, reads)
            for runs in shape.runs
            for actor in runs.actors
        }

    def node_of(self, runs: Runs) -> Model | None:
        return self._nodes.get(runs.actor.node or "")

    def built_by(self, shape: Shape, reads: Reads) -> Model | None:
        """The production model that the statement builds, going by its SQL alone."""
        for write in reads.writes:
            model = self._owners.get(without_scratch_suffix(write.table))
            if model and (write.kind is not WriteKind.ROWS or _is_by_dbt(shape)):
                return model
        model = self._owners.get(without_scratch_suffix(shape.destination or ""))
        may_append = model and model.node.materialized == "incremental" and not _is_by_dbt(shape)
        return None if may_append else model

    def judge(self, shape: Shape, reads: Reads, runs: Runs) -> Role:
        if runs.actor.kind == "monitor" or reads.purpose is Purpose.PROBE:
            # An account's name may mislead, and no crawler unloads a model.
            return Role.KEEPER if _UNLOAD.match(shape.statement.text) else Role.MONITOR
        if runs.actor.node:
            return Role.BUILD if self._is_nodes_own(shape, reads, runs) else Role.KEEPER
        if (reads.writes or shape.destination) and self.built_by(shape, reads):
            return Role.BUILD
        # Snowflake drops the leading comment by which older dbt marks its statements.
        if "dbt_" in shape.statement.text.lower() and _DBT_SQL.search(shape.statement.text):
            return Role.BUILD if not reads.writes and self._by_builders(runs) else Role.KEEPER
        if not (reads.tables or reads.problem) and self._by_builders(runs):
            return Role.KEEPER  # dbt's unmarked `commit` or `drop`
        return Role.CONSUMER if runs.succeeded and runs.actor.kind != "dbt" else Role.KEEPER

    def _by_builders(self, runs: Runs) -> bool:
        return all(actor.name in self._builders for actor in runs.actors)

    def _is_nodes_own(self, shape: Shape, reads: Reads, runs: Runs) -> bool:
        """Does it build or test a node of this project? A hook or a macro's query bears the node's id too."""
        node, project = runs.actor.node or "", self._project
        if node in self._tests or (project.name and node.startswith(f"test.{project.name}.")):
            return True
        written = [without_scratch_suffix(write.table) for write in reads.writes]
        written += [without_scratch_suffix(shape.destination)] if shape.destination else []
        if model := self.node_of(runs):
            if reads.problem:
                return not _NO_BUILD.match(shape.statement.text)
            names = (last_name(model.table or model.name), model.name.lower())
            if (
                model.table in reads.tables
                and model.table not in written
                and "__dbt_" not in str(reads.writes)
            ):
                # A hook's copy of the model, unless it is `dbt clone`'s.
                return bool(reads.copies) and any(last_name(table) in names for table in written)
            return not reads.tables or any(table.endswith(names) for table in written)
        if not project.nodes:  # without a manifest, the tables in the log are the project
            return node.startswith("test") or self.built_by(shape, reads) is not None
        # A model that production built until it was removed no longer needs what it read.
        was_ours = node.startswith(f"model.{project.name}.") and any(
            t.rpartition(".")[0] in self._schemas for t in written
        )
        return was_ours and project.generated_at is not None and runs.last < project.generated_at.date()


def _is_by_dbt(shape: Shape) -> bool:
    return any(runs.actor.kind == "dbt" for runs in shape.runs) or bool(_DBT_SQL.search(shape.statement.text))


def _as_label(id: str) -> str:
    return re.sub(r"[^a-z0-9_-]", "_", id.lower())[:63]
