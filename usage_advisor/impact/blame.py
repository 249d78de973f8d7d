"""From a fault in a statement to the change that brought it about."""

from collections.abc import Iterator, Sequence

from usage_advisor.analysis.references import Reference
from usage_advisor.impact.differences import Difference
from usage_advisor.impact.effects import Code, Effect, Fate, Severity
from usage_advisor.impact.propagation import Propagation
from usage_advisor.impact.proposal import Draft, Proposal, table_of
from usage_advisor.impact.sql.faults import Fault, FaultKind
from usage_advisor.impact.tables import Production
from usage_advisor.sql.reads import ANY

_MISSING = (FaultKind.NO_FIELD, FaultKind.NO_COLUMN)  # an unnested field is named as a column is


class Blame:
    def __init__(self, production: Production, proposal: Proposal, changes: Propagation):
        self._models, self._differences = production.models, changes.differences
        self._gone = {table_of(model): departure for model, departure in proposal.gone.items()}
        self._names = {draft.table: draft.name for draft in proposal.drafts}

    def name(self, table: str) -> str:
        """As production has it, so that an id does not change with the pull request."""
        return self._models[table].name if table in self._models else self._names.get(table, table)

    def effects(
        self, faults: Sequence[Fault], hurt: list[Reference], draft: Draft | None = None
    ) -> list[Effect]:
        """Of one statement's faults. `draft` is the model whose SQL it is."""
        found = [effect for fault in faults for effect in self._explained(fault, list(hurt))]
        if found or not faults:  # so any others follow from these
            return found
        fault = faults[0]
        tables = sorted({table for table, _ in fault.inputs} & self._differences.keys() or self._differences)
        name = draft.name if draft else self.name(next(iter(tables), fault.name))
        return [Effect(Code.BROKEN_MODEL, Severity.BREAKS, name, None, hurt, {"fault": fault})]

    def removed_model(self, table: str, hurt: list[Reference]) -> Effect:
        facts: dict[str, object] = {"fate": self._gone[table].fate, "new_name": self._gone[table].new_name}
        return Effect(Code.REMOVED_MODEL, Severity.BREAKS, self.name(table), None, hurt, facts)

    def removed_column(self, table: str, column: str, hurt: list[Reference]) -> Effect:
        difference = self._differences[table]
        if kept := difference.after.named(column):
            fate, new_name = Fate.REQUOTED, kept.spelling
        else:
            new_name = difference.new_name(column)
            fate = Fate.RENAMED if new_name else Fate.REMOVED
        facts: dict[str, object] = {"fate": fate, "new_name": new_name}
        return Effect(Code.REMOVED_COLUMN, Severity.BREAKS, self.name(table), column, hurt, facts)

    def shifted(self, table: str, hurt: list[Reference], severity: Severity = Severity.BREAKS) -> Effect:
        difference = self._differences[table]
        facts: dict[str, object] = {"added": difference.added, "lost": difference.lost}
        return Effect(Code.SHIFTED_COLUMNS, severity, self.name(table), None, hurt, facts)

    def _explained(self, fault: Fault, hurt: list[Reference]) -> Iterator[Effect]:
        if fault.kind is FaultKind.NO_TABLE and fault.name in self._gone:
            yield self.removed_model(fault.name, hurt)
        elif fault.kind is FaultKind.OTHER_TABLE:
            yield Effect(Code.SHADOWED_TABLE, Severity.BREAKS, self.name(fault.name), None, hurt)
        elif fault.kind in (FaultKind.WIDTH, FaultKind.ORDER):
            tables = sorted({table for table, _ in fault.inputs} & self._differences.keys())
            yield from (self.shifted(t, list(hurt)) for t in tables if self._differences[t].is_rearranged)
        else:
            for table, column in sorted(fault.inputs):
                if table in self._differences:
                    name = fault.name if column == ANY else column
                    yield from self._of_column(fault, table, name, self._differences[table], list(hurt))

    def _of_column(
        self, fault: Fault, table: str, column: str, difference: Difference, hurt: list[Reference]
    ) -> Iterator[Effect]:
        is_requoted = fault.kind is FaultKind.OTHER_CASE and column in difference.respelled
        if is_requoted or (difference.loses(column) and fault.kind is not FaultKind.TYPE):
            yield self.removed_column(table, column, hurt)
        elif column in difference.retyped and fault.kind in (*_MISSING, FaultKind.TYPE):
            yield self._retyped(fault, table, column, hurt)
        elif column in difference.added and fault.kind is not FaultKind.TYPE:
            yield Effect(Code.AMBIGUOUS_COLUMN, Severity.BREAKS, self.name(table), column, hurt)

    def _retyped(self, fault: Fault, table: str, column: str, hurt: list[Reference]) -> Effect:
        difference = self._differences[table]
        if fault.kind in _MISSING:
            lost = (path for path in difference.lost_fields if path.startswith(f"{column}."))
            path = next((path for path in lost if path.endswith(f".{fault.name}")), f"{column}.{fault.name}")
            return self.removed_column(table, path, hurt)
        old, new = (side.maybe_named(column).type for side in (difference.before, difference.after))
        return Effect(
            Code.CHANGED_TYPE, Severity.BREAKS, self.name(table), column, hurt, {"old": old, "new": new}
        )
