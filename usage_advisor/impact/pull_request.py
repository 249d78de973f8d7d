"""From a pull request's manifest, compiled for any target, to a proposal for production."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from connectors.dbt.artifacts import seed_columns
from connectors.errors import InputError
from connectors.names import TableName, last_name
from connectors.project import Influence, Node, NodeKind, Project
from usage_advisor.analysis.lineage import defining
from usage_advisor.analysis.models import Model, by_id, make_models
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.impact.branches import newly_conditional
from usage_advisor.impact.effects import Fate, Obstacle
from usage_advisor.impact.placement import Placement, wanted_alias
from usage_advisor.impact.proposal import Departure, Draft, Proposal, table_of
from usage_advisor.rules import phrases
from usage_advisor.sql.reads import ANY


class PullRequest:
    def __init__(self, usage: ProjectUsage, project: Project):
        self._usage, self._project = usage, project
        self._placement = Placement(usage.project, project, usage.dialect)
        self._models = make_models(project, usage.config.model_copy(update={"production": {}}))
        self._before = by_id(usage.models)
        self._old: dict[Model, Model] = {}  # for each new model, the one that it continues
        self._tables: dict[Model, str] = {}  # and its table in production
        self._gone: dict[Model, Departure] = {}
        self._pair_by_id()
        self._pair_heirs()
        self._place_the_rest()

    def proposal(self) -> Proposal:
        drafts = list(map(self._draft, self._models))
        if uncompiled := sorted(draft.name for draft in filter(_is_uncompiled, drafts)):
            raise InputError(
                f"The manifest has no compiled SQL for {phrases.names(uncompiled)}. Run `dbt compile` first."
            )
        drafts += self._settle_the_absent()
        moved = {new.table: table for new, table in self._tables.items() if new.table and new.table != table}
        return Proposal(drafts, self._vacated(), moved, self._project)

    def _settle_the_absent(self) -> list[Draft]:
        """Production's models that the manifest lacks are gone, but for those that this returns."""
        taken, paired, kept = set(self._tables.values()), set(self._old.values()), []
        for old in self._usage.models:
            if old in paired or table_of(old) in taken:
                continue
            if draft := self._kept(old):
                kept.append(draft)
            else:
                self._gone.setdefault(old, self._departure(old))
        return kept

    def _vacated(self) -> dict[Model, Departure]:
        taken = set(self._tables.values())
        return {
            old: how
            for old, how in self._gone.items()
            if table_of(old) not in taken or how.fate is Fate.REQUOTED
        }

    def _pair_by_id(self) -> None:
        for new in self._models:
            if not (old := self._before.get(new.node.id)):
                continue
            departure = self._placement.departure(old.node, new.node)
            if not departure or departure.fate is Fate.REQUOTED:
                self._tables[new] = table_of(old if bool(old.table) == bool(new.table) else new)
            if departure and old.node.kind is not NodeKind.SOURCE:
                self._gone[old] = departure
            self._old[new] = old

    def _pair_heirs(self) -> None:
        """A model under another id may take over a table, as a new version does through its alias."""
        vacant = self._vacant_tables()
        for new in [model for model in self._models if model.table and model not in self._tables]:
            for old in (old for name in _aliases(new) for old in vacant[name] if old.node.id != new.node.id):
                if departure := self._placement.departure(old.node, new.node):
                    self._gone.setdefault(old, departure)
                else:
                    self._old[new], self._tables[new] = old, table_of(old)

    def _vacant_tables(self) -> dict[str, list[Model]]:
        occupied, vacant = set(self._tables.values()), defaultdict(list)
        for old in self._usage.models:
            if old.table and old.table not in occupied and old.node.kind is not NodeKind.SOURCE:
                for name in _aliases(old):
                    vacant[name].append(old)
        return vacant

    def _place_the_rest(self) -> None:
        """Beside the models that have the same settings, and so share a schema in every target."""
        containers = {_place(new): TableName.of(table) for new, table in self._tables.items() if new.table}
        for new in (model for model in self._models if model not in self._tables):
            neighbour = containers.get(_place(new)) if new.table else None
            table = neighbour.beside(last_name(new.table or "")) if neighbour else table_of(new)
            was_there = new in self._old and table == table_of(self._old[new])
            self._tables[new] = f"{table_of(new)}__moved" if was_there else table

    def _draft(self, new: Model) -> Draft:
        old, node, table = self._old.get(new), new.node, self._tables[new]
        draft = Draft.unchanged(old) if old else Draft(name=new.name, table=table, parents=set())
        draft.name, draft.table, draft.node = new.name, table, node
        draft.parents = {self._tables[parent] for parent in new.parents}
        if not new.has_sql or node.is_foreign:
            draft.old_sql, draft.columns = None, self._listed_columns(new, old)
            return draft
        draft.is_edited = not old or _is_edited(old.node, node)
        if old:  # it may spell out their tables, where dbt sees no `ref`
            draft.parents.update(
                table_of(each) for each in old.parents if set(each.ids).isdisjoint(node.parents)
            )
        if node.compiled_sql:
            self._add_sql(draft, new, node.compiled_sql)
        if old:
            draft.up_to_target = dict(self._up_to_target(old, node))
        return draft

    def _up_to_target(self, old: Model, new: Node) -> Iterator[tuple[Obstacle, list[str]]]:
        if self._placement.is_newly_enabled_by_target(old.node, new):
            yield Obstacle.ENABLED_BY_TARGET, [ANY]
        if _is_edited(old.node, new) and _has_other_branches(old.node, new):
            words = newly_conditional(old.node.raw_sql, new.raw_sql)
            if columns := sorted(words.intersection(old.known_columns)):
                yield Obstacle.CONDITIONAL_COLUMNS, columns

    def _add_sql(self, draft: Draft, new: Model, sql: str) -> None:
        old = draft.old
        draft.has_unseen_edit = (
            old is not None and draft.is_edited and _has_other_branches(old.node, new.node)
        )
        if old and not draft.old_sql and not draft.is_edited:  # the base was only parsed
            draft.old_sql = defining(draft.table, sql)
        elif old and _comparable(new, self._tables) == _comparable(old, {}):
            draft.is_edited = False
        else:
            draft.sql = defining(draft.table, sql)

    def _listed_columns(self, new: Model, old: Model | None) -> list[str] | None:
        """Any catalog here may be stale, so it tells only of tables that production lacks."""
        if old and self._tables[new] == table_of(old):
            columns = seed_columns(self._project, new.node)
            return columns if columns and columns != old.columns else None
        listed = self._project.tables.get(new.table or "")
        return seed_columns(self._project, new.node) or (list(listed.columns) if listed else None)

    def _kept(self, old: Model) -> Draft | None:
        """A model that the manifest lacks, though production would still have it."""
        if old.node.kind is NodeKind.SOURCE or old.node.is_foreign:
            return Draft.unchanged(old)
        if not self._placement.is_disabled_by_target(old.node):
            return None
        draft = Draft.unchanged(old)
        draft.is_edited = old.node.raw_sql.split() != self._project.disabled[old.node.id].raw_sql.split()
        return draft

    def _departure(self, old: Model) -> Departure:
        if old.node.id in self._project.disabled:
            return Departure(Fate.DISABLED)
        fresh = (new for new in self._models if new not in self._old and new.node.raw_sql)
        same = next((new for new in fresh if new.node.raw_sql.split() == old.node.raw_sql.split()), None)
        return Departure(Fate.RENAMED, same.name) if same else Departure(Fate.REMOVED)


def _aliases(model: Model) -> list[str]:
    """As this target has it, and as it was asked for."""
    return sorted({last_name(model.table or ""), wanted_alias(model.node)})


def _place(model: Model) -> tuple[object, ...]:
    settings = model.node.config
    return (
        TableName.of(model.table or "").container,
        model.has_sql,
        settings.get("database"),
        settings.get("schema"),
    )


def _is_edited(old: Node, new: Node) -> bool:
    return old.raw_sql.split() != new.raw_sql.split() or old.recipe.macros != new.recipe.macros


def _has_other_branches(old: Node, new: Node) -> bool:
    """The edit may be in one that only production's target compiles."""
    may_branch = "endif" in new.raw_sql or old.recipe.macros != new.recipe.macros
    return may_branch and Influence.TARGET in new.recipe.influences


def _is_uncompiled(draft: Draft) -> bool:
    return bool(draft.is_edited and draft.node and not (draft.node.compiled_sql or draft.node.is_python))


def _comparable(model: Model, tables: Mapping[Model, str]) -> list[str]:
    """Its compiled SQL's words, with production's names for tables."""
    sql = model.node.compiled_sql or ""
    named = {
        each.node.quoted_table or each.node.table: each for each in (model, *model.parents) if each.table
    }
    for spelling in sorted(filter(None, named), key=len, reverse=True):
        sql = sql.replace(spelling, f"<{tables.get(named[spelling]) or table_of(named[spelling])}>".upper())
    return sql.split()
