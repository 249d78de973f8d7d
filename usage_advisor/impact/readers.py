"""What a table's differences do to its readers. Only those that could be affected are parsed again."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from connectors.names import last_name
from usage_advisor.analysis.name_search import Text
from usage_advisor.analysis.references import Reference, SqlReference
from usage_advisor.impact.blame import Blame
from usage_advisor.impact.dependents import Dependents, Needs
from usage_advisor.impact.differences import Difference
from usage_advisor.impact.effects import Code, Effect, Severity
from usage_advisor.impact.propagation import Propagation
from usage_advisor.impact.proposal import Proposal
from usage_advisor.impact.sql.rebinding import Rebound
from usage_advisor.sql.reads import ANY, Column, Purpose, Statement

_IMPLIED_STAR = re.compile(r"\btable\b|(^\W*|\(\s*|\b(all|union|except|intersect)\s+)from\b")
_MIND_A_STAR = {"natural", "ilike", "create", "insert", "union", "except", "intersect", "minus"}
_MIND_A_STARS_COLUMNS = {"group", "order"}  # and then the statement relies on each of them
_BY_PLACE = re.compile(r"[#$]\d|(\bin|[=<>])\s*\(\s*select\s+(distinct\s+)?(\w+\.)?\*")
_UNQUALIFIED = r'(?<![\w.])(?<!\.["`])'


class Readers:
    def __init__(
        self, dependents: Dependents, proposal: Proposal, changes: Propagation, blame: Blame
    ) -> None:
        self._dependents, self._changes, self._blame = dependents, changes, blame
        # Views are bound as models are.
        self._views = {draft.table: draft.view for draft in proposal.drafts if draft.view}
        # The renamed columns that each statement takes, but does not spell.
        self._renamed: dict[SqlReference, list[Column]] = defaultdict(list)

    def effects(self, needs_of: Callable[[str], Needs]) -> Iterator[Effect]:
        for table, difference in self._changes.differences.items():
            for dependent, columns in needs_of(table).items() if table not in self._views else ():
                yield from self._of_losses(table, difference, dependent, columns)
                yield from self._of_the_unseen(table, difference, dependent)
        suspects = self._suspects()
        for readers, rebound in zip(suspects.values(), self._changes.rebind(list(suspects)), strict=True):
            yield from self._of_statement(readers, rebound)

    def _of_losses(
        self, table: str, difference: Difference, dependent: Reference, columns: set[str]
    ) -> Iterator[Effect]:
        """These need no second parse: whatever named a lost column fails, or finds something else."""
        statement = _understood(dependent)
        lost = [name for name in sorted(columns - {ANY}) if difference.loses(name)]
        lost += difference.lost if ANY in columns else []
        for column in lost if statement else [*lost, *_lost_to_the_unparsed(columns, difference)]:
            if statement and self._may_take_it_by_place(statement, table, column, difference):
                self._renamed[statement].append((table, column))
            else:
                yield self._blame.removed_column(table, column, [dependent])

    def _may_take_it_by_place(
        self, reader: SqlReference, table: str, column: str, difference: Difference
    ) -> bool:
        if (
            reader.is_definition
            or table not in reader.reads.tables
            or not difference.is_renamed_in_place(column)
        ):
            return False
        return not Text(reader.statement.text).spells(column)

    def _of_the_unseen(self, table: str, difference: Difference, dependent: Reference) -> Iterator[Effect]:
        """SQL that was not understood, and whatever reads the files of an export."""
        if not isinstance(dependent, SqlReference):
            return
        reads = dependent.reads
        if reads.problem and Text(dependent.statement.text).spelled([*difference.added, *difference.retyped]):
            yield self._unchecked(table, [dependent])
        is_unloaded = reads.purpose is Purpose.EXPORT and any(
            owner == table for owner, _ in reads.star_columns
        )
        if is_unloaded and difference.is_rearranged and not difference.lost:
            yield self._blame.shifted(table, [dependent], Severity.MAY_CHANGE)

    def _suspects(self) -> dict[Statement, list[SqlReference]]:
        changes, views = self._changes, set(self._views.values())
        new_tables = (table for table in changes.after.changes if not changes.before.get(table))
        readers = [*self._renamed, *self._dependents.looking_for(set(map(last_name, new_tables)))]
        for table, difference in changes.differences.items():
            readers += (
                each for each in self._dependents.reading(table) if _is_suspect(each, table, difference)
            )
        suspects = defaultdict(list)
        for reader in dict.fromkeys(readers):
            if reader not in views and not reader.reads.problem:
                suspects[reader.statement].append(reader)
        return suspects

    def _of_statement(self, readers: list[SqlReference], rebound: Rebound) -> Iterator[Effect]:
        yield from self._blame.effects(rebound.caused, list(readers))
        if rebound.problem:
            for table in sorted(readers[0].reads.tables & self._changes.differences.keys()):
                yield self._unchecked(table, list(readers))
        for reader in readers if rebound.problem or rebound.heeds_names else ():
            for table, column in self._renamed.get(reader, ()):
                yield self._blame.removed_column(table, column, [reader])

    def _unchecked(self, table: str, readers: list[Reference]) -> Effect:
        return Effect(Code.UNCHECKED_READERS, Severity.MAY_CHANGE, self._blame.name(table), None, readers)


def _understood(dependent: Reference) -> SqlReference | None:
    return dependent if isinstance(dependent, SqlReference) and not dependent.reads.problem else None


def _lost_to_the_unparsed(columns: set[str], difference: Difference) -> Iterator[str]:
    """A statement would show by itself whether it minds a new case, or a lost field."""
    requoted = (name for name in difference.respelled if difference.before.maybe_named(name).spelling)
    yield from (name for name in requoted if not columns.isdisjoint({name, ANY}))
    yield from difference.lost_fields if ANY in columns else ()


def _is_suspect(reader: SqlReference, table: str, difference: Difference) -> bool:
    reads = reader.reads
    if any((table, column) in reads.relied_on for column in (*difference.retyped, *difference.respelled)):
        return True
    if not difference.is_rearranged:
        return False
    goes_by_place = reads.pinned or (reads.writes and (reads.star_columns or table not in reads.tables))
    text = Text(reader.statement.text)
    if goes_by_place or _BY_PLACE.search(text.content):
        return True
    may_take_all = reads.star_columns or reads.columns.issuperset(
        (table, name) for name in difference.before.names if name != ANY
    )
    return _may_meet(
        text, difference.added, _MIND_A_STAR | (_MIND_A_STARS_COLUMNS if may_take_all else set())
    )


def _may_meet(text: Text, added: list[str], minding: set[str]) -> bool:
    """A name after its table's is unambiguous, unless a star has brought a namesake along."""
    spelled = [name for name in added if name in text.content]
    if not (spelled or any(word in text.content and word in text.words for word in minding)):
        return False
    if text.may_take_whole_rows or _IMPLIED_STAR.search(text.content):
        return True
    return any(re.search(rf"{_UNQUALIFIED}{re.escape(name)}(?!\w)", text.content) for name in spelled)
