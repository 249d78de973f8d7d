"""What the differences between the tables do to their dependents."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from connectors.names import last_name
from usage_advisor.analysis.doubts.mismatch import mismatch_doubts
from usage_advisor.analysis.models import Model, reachable
from usage_advisor.analysis.name_search import Text
from usage_advisor.analysis.references import Reference, ReferenceKind, SqlReference
from usage_advisor.impact.blame import Blame
from usage_advisor.impact.dependents import Dependents, Needs, promises
from usage_advisor.impact.differences import Difference
from usage_advisor.impact.effects import Code, Effect, Effects, Severity
from usage_advisor.impact.project_needs import ProjectNeeds
from usage_advisor.impact.propagation import Cause, Propagation
from usage_advisor.impact.proposal import Draft, Proposal, table_of
from usage_advisor.impact.sql.relations import ROWS
from usage_advisor.impact.tables import Production
from usage_advisor.sql.reads import ANY

_STAR = re.compile(r"(?<!\()\*(?!/)|\bnatural\b|\btable\b|\|>|^\W*from\b")


class Judge:
    def __init__(
        self, production: Production, dependents: Dependents, proposal: Proposal, changes: Propagation
    ):
        self._usage, self._models = production.usage, production.models
        self._dependents, self._proposal, self._changes = dependents, proposal, changes
        self._blame = Blame(production, proposal, changes)
        self._drafts = {draft.table: draft for draft in proposal.drafts}

    def effects(self) -> list[Effect]:
        found = Effects()
        for effects in (self._of_losses(), self._of_readers(), self._of_drafts(), self._of_edits()):
            for effect in effects:
                found.extend(self._by_age(effect))
        found.extend(ProjectNeeds(self._usage, self._proposal, self._changes, self._blame).effects())
        found.extend((*self._of_unchecked(), *self._of_mismatch()))
        return list(found)

    def _by_age(self, effect: Effect) -> Iterator[Effect]:
        """What only one-off readers from before the window need is named, and fails nothing."""
        dependents = self._with_readers_of_views(effect.dependents)
        if current := list(filter(self._dependents.is_current, dependents)):
            effect.dependents = current
            yield effect
        elif dependents and effect.fails:
            effect.severity, effect.facts["is_one_off"] = Severity.MAY_CHANGE, True
            yield effect

    def _with_readers_of_views(self, dependents: list[Reference]) -> list[Reference]:
        def readers(each: Reference) -> Iterable[Reference]:
            return self._dependents.reading(each.name) if each.kind is ReferenceKind.VIEW else ()

        return list(reachable(dependents, readers))

    def _needs(self, table: str) -> Needs:
        if not (model := self._models.get(table)):
            readers = self._dependents.reading(table)
            return {
                each: {name for owner, name in each.reads.relied_on if owner == table} for each in readers
            }
        draft = self._drafts.get(table)
        ids = {*model.ids, *([draft.node.id] if draft and draft.node else [])}
        project = self._proposal.project or self._usage.project
        return self._dependents.of(model) | promises(model, project, ids, self._usage)

    # What is lost needs no second parse: whatever named it fails, or finds something else.

    def _of_losses(self) -> Iterator[Effect]:
        for model in self._proposal.gone:
            yield self._blame.removed_model(table_of(model), list(self._needs(table_of(model))))
        for table, difference in self._changes.differences.items():
            if table in self._drafts and not self._drafts[table].view:
                for dependent, columns in self._needs(table).items():
                    for column in _lost_to(dependent, columns, difference):
                        yield self._blame.removed_column(table, column, [dependent])

    def _of_readers(self) -> Iterator[Effect]:
        changes, suspects = self._changes, defaultdict(list)
        new_tables = (table for table in changes.after.changes if not changes.before.get(table))
        readers = self._dependents.looking_for(set(map(last_name, new_tables)))
        for table, difference in changes.differences.items():
            readers += [
                each for each in self._dependents.reading(table) if _is_suspect(each, table, difference)
            ]
            yield from self._of_unread_readers(table, difference)
        views = {draft.view for draft in self._proposal.drafts}
        for reader in dict.fromkeys(readers):
            if reader not in views and not reader.reads.problem:
                suspects[reader.statement].append(reader)
        for dependents, rebound in zip(suspects.values(), changes.rebind(list(suspects)), strict=True):
            if rebound.problem:
                read = sorted(dependents[0].reads.tables & changes.differences.keys())
                yield from (self._unchecked_readers(table, list(dependents)) for table in read)
            for fault in rebound.caused:
                yield from self._blame.effects(fault, list(dependents))

    def _of_unread_readers(self, table: str, difference: Difference) -> Iterator[Effect]:
        names = [*difference.added, *difference.retyped]
        for dependent in self._needs(table) if names else ():
            is_unread = isinstance(dependent, SqlReference) and dependent.reads.problem
            if (
                is_unread
                and isinstance(dependent, SqlReference)
                and Text(dependent.statement.text).spelled(names)
            ):
                yield self._unchecked_readers(table, [dependent])

    def _unchecked_readers(self, table: str, readers: list[Reference]) -> Effect:
        return Effect(
            Code.UNCHECKED_READERS, Severity.MAY_CHANGE, self._blame.name(table), dependents=readers
        )

    def _of_drafts(self) -> Iterator[Effect]:
        for draft, faults in self._changes.faults.items():
            hurt = [_as_dependent(draft), *self._readers_from(draft)]
            for fault in faults:
                yield from self._blame.effects(fault, list(hurt), draft)
        for table, difference in self._changes.differences.items():
            view = self._drafts[table].view
            if view and difference.added and self._usage.platform.syntax.views_fix_their_width:
                for parent in sorted(view.reads.tables & self._changes.differences.keys()):
                    yield self._blame.shifted(parent, [view])

    def _readers_from(self, draft: Draft) -> Iterator[Reference]:
        """If it cannot be built, nor is anything downstream."""
        for each in reachable([draft], lambda parent: self._children[parent.table]):
            yield from filter(self._dependents.is_current, self._needs(each.old_table))

    @cached_property
    def _children(self) -> dict[str, list[Draft]]:
        children = defaultdict(list)
        for draft in self._proposal.drafts:
            for parent in draft.parents:
                children[parent].append(draft)
        return children

    def _of_edits(self) -> Iterator[Effect]:
        by_table: dict[str, list[tuple[str, Cause]]] = defaultdict(list)
        for (table, column), causes in self._changes.causes.items():
            by_table[table] += [(column, cause) for cause in causes]
        for table, found in by_table.items():
            needs = self._needs(table) if found else {}
            for column, cause in found:
                hurt = [each for each, columns in needs.items() if _relies_on(each, columns, column)]
                yield Effect(cause.code, Severity.MAY_CHANGE, cause.model, cause.column, hurt)
        for draft, lost in self._changes.lost_by_target.items():
            hurt = [
                each for each, columns in self._needs(draft.table).items() if not columns.isdisjoint(lost)
            ]
            facts: dict[str, object] = {"columns": lost}
            yield Effect(Code.COMPILED_OTHERWISE, Severity.MAY_CHANGE, draft.name, None, hurt, facts)

    def _of_unchecked(self) -> Iterator[Effect]:
        for each in self._changes.unchecked:
            draft, columns = each.draft, {ANY, *each.columns}
            needs = self._needs(draft.old_table).items()
            hurt = [d for d, needed in needs if ANY in each.columns or not columns.isdisjoint(needed)]
            hurt = list(filter(self._dependents.is_current, hurt)) if draft.old else []
            children = self._children[draft.table] if draft.old else []
            hurt += [_as_dependent(child) for child in children if _may_name(child, each.columns)]
            is_hurt_itself = not draft.is_edited and ANY in each.columns
            if (
                hurt
                or is_hurt_itself
                or (not draft.old and not self._changes.differences.keys().isdisjoint(draft.parents))
            ):
                facts: dict[str, object] = {
                    "problem": each.problem,
                    "node": draft.node,
                    "has_sql": bool(draft.sql or (not draft.is_edited and draft.old_sql)),
                }
                yield Effect(Code.UNCHECKED_MODEL, Severity.CANNOT_TELL, draft.name, None, hurt, facts)

    def _of_mismatch(self) -> Iterator[Effect]:
        """Who reads a model is unknown if the base puts it where the log does not."""
        changes = self._changes
        tables = {*changes.differences, *(table for (table, _), causes in changes.causes.items() if causes)}
        tables.update(each.draft.old_table for each in changes.unchecked)
        changed: set[Model] = {*self._proposal.gone, *filter(None, map(self._models.get, tables))}
        for doubt in mismatch_doubts(self._usage) if changed else ():
            if doubt.reach is None or not changed.isdisjoint(doubt.reach):
                yield Effect(Code.OTHER_BASE, Severity.CANNOT_TELL, doubt.subject, doubt=doubt)


def _as_dependent(draft: Draft) -> Reference:
    return draft.view or Reference(kind=ReferenceKind.PROJECT, name=f"the model `{draft.name}`", named={})


def _lost_to(dependent: Reference, columns: set[str], difference: Difference) -> Iterator[str]:
    """A statement that is understood shows by itself whether it minds a new case or a lost field."""
    is_parsed = isinstance(dependent, SqlReference) and not dependent.reads.problem
    if ANY in columns:
        yield from difference.lost
    yield from (column for column in sorted(columns) if column != ANY and difference.loses(column))
    if not is_parsed:
        requoted = (name for name in difference.respelled if difference.before.maybe_named(name).spelling)
        yield from (name for name in requoted if not columns.isdisjoint({name, ANY}))
        yield from difference.lost_fields if ANY in columns else ()


def _is_suspect(reader: SqlReference, table: str, difference: Difference) -> bool:
    """Spares most queries a second parse."""
    reads = reader.reads
    if any((table, column) in reads.relied_on for column in (*difference.retyped, *difference.respelled)):
        return True
    if not difference.is_rearranged:
        return False
    if reads.pinned or (reads.writes and (reads.star_columns or table not in reads.tables)):
        return True
    text = Text(reader.statement.text)
    if _STAR.search(text.content):
        return bool(reads.writes or text.spelled(difference.added) or text.words & {"natural", "group"})
    # A name after its table's is unambiguous, unless a star has brought a namesake along.
    bare = r'(?<![\w.])(?<!\.["`])'
    return any(
        re.search(rf"{bare}{re.escape(name)}(?!\w)", text.content) for name in text.spelled(difference.added)
    )


def _relies_on(dependent: Reference, columns: set[str], column: str) -> bool:
    if column == ROWS:
        return not (isinstance(dependent, SqlReference) and dependent.is_peek)
    return column in columns or ANY in columns


def _may_name(child: Draft, columns: Iterable[str]) -> bool:
    source = child.sql or child.old_sql
    text = Text(source.text if source else "*")
    return ANY in columns or "*" in text.content or bool(text.spelled(columns))
