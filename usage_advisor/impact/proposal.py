"""The project as it would be, in production's names."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from connectors.project import Influence, Node, Project
from usage_advisor.analysis.lineage import defining
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.references import SqlReference
from usage_advisor.impact.effects import Fate, Obstacle
from usage_advisor.impact.sql.rebinding import ephemeral_table
from usage_advisor.sql.reads import Statement


@dataclass(eq=False, kw_only=True)
class Draft:
    """A model as it would be, or a view outside dbt, which changes with what it reads."""

    name: str
    table: str
    parents: set[str]  # their tables
    old: Model | None = None
    view: SqlReference | None = None
    node: Node | None = None  # with its settings and YAML as they would be, if those are known
    old_sql: Statement | None = None
    sql: Statement | None = None  # None if it is as before, or is unknown
    columns: list[str] | None = None  # where they are given outright, as a seed's are
    is_edited: bool = False  # its source or its macros are
    has_unseen_edit: bool = False  # perhaps, in a branch that was not compiled
    up_to_target: dict[Obstacle, list[str]] = field(default_factory=dict)  # columns that production may lack

    @staticmethod
    def unchanged(model: Model) -> "Draft":
        node, table = model.node, table_of(model)
        return Draft(
            name=model.name,
            table=table,
            parents=set(map(table_of, model.parents)),
            old=model,
            node=node,
            old_sql=defining(table, node.compiled_sql) if model.has_sql and node.compiled_sql else None,
        )

    @property
    def old_table(self) -> str:
        return table_of(self.old) if self.old else self.table

    @property
    def is_changed(self) -> bool:
        is_given = self.sql is not None or self.columns is not None
        is_unsure = self.has_unseen_edit or bool(self.up_to_target)
        return is_given or is_unsure or self.is_edited or self.table != self.old_table

    @property
    def influences(self) -> frozenset[Influence]:
        """What else may explain new SQL from an unedited source."""
        return self.node.recipe.influences if self.node and not self.is_edited else frozenset()


@dataclass(frozen=True)
class Departure:
    """Of a model's table."""

    fate: Fate
    new_name: str | None = None


@dataclass
class Proposal:
    drafts: list[Draft]  # of every model, changed or not
    gone: dict[Model, Departure] = field(default_factory=dict)
    moved: Mapping[str, str] = field(default_factory=dict)  # a name in the drafts' SQL, to production's
    project: Project | None = None  # as dbt compiled it; None if the YAML is yet to follow the SQL


def table_of(model: Model) -> str:
    return model.table or ephemeral_table(model.name)
