"""What a model or a column needs in order to stay as it is: one step upstream."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from connectors.project import NodeKind
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.references import Part, Reference, each_part
from usage_advisor.analysis.traffic.copies import Copies
from usage_advisor.sql.reads import ANY, Column, Lineage, Reads, Spare, Use


class Tie(Enum):
    """How a part serves what needs it."""

    REFERENCED = auto()
    FEEDS = auto()
    FILTERS = auto()
    JOINS = auto()
    GROUPS = auto()
    DETERMINES_ROWS = auto()
    NAMED_IN_SQL = auto()
    OWN_SQL = auto()  # its own model's rows or other columns rely on it
    RECORDED = auto()  # by a snapshot
    SELECTED = auto()  # by a model that is never pruned
    READ_IN_COPY = auto()
    INLINED = auto()  # it belongs to an ephemeral model, whose child spells it


_ROW_TIES: dict[Use, Tie] = {"filter": Tie.FILTERS, "join": Tie.JOINS, "group": Tie.GROUPS}


@dataclass(slots=True)
class Dependency:
    parts: Iterable[Part]
    tie: Tie
    reference: Reference | None = None


class Dependencies:
    def __init__(self, copies: Copies, references: Iterable[Reference]):
        self._copies = copies
        self._owned: dict[Model, list[Reference]] = defaultdict(list)
        for reference in references:
            if reference.owner:
                self._owned[reference.owner].append(reference)

    def of_column(self, model: Model, column: str) -> list[Part]:
        """What its value is made from, and what the joins and CTEs that it needs read."""
        if output := model.outputs.get(column):
            spared = self._spared(spare for spare in model.spares if column in spare.outputs)
            return self._parts(output.sources | output.starred | output.names) + spared
        if output := model.outputs.get(ANY):  # of unknown columns, the one of the same name passes through
            passed = {(table, column) for table, _ in output.starred}
            return self._parts(output.sources - output.starred | output.names | passed)
        return []

    def of_model(self, model: Model) -> Iterator[Dependency]:
        """What it needs whichever of its columns stay."""
        spared = set(self._spared(model.spares))
        for dependency in self._of_whole_model(model):
            if spared and not dependency.reference:
                dependency.parts = [part for part in dependency.parts if part not in spared]
            yield dependency

    def _spared(self, spares: Iterable[Spare]) -> list[Part]:
        """A parent that is never retired stays tied to its child."""
        parts = ((m, spare.column) for spare in spares for m in self._copies.models_of(spare.table))
        return [(model, column) for model, column in parts if column or model.may_be_retired]

    def _of_whole_model(self, model: Model) -> Iterator[Dependency]:
        yield Dependency([(parent, None) for parent in model.parents], Tie.FEEDS)
        for reference in self._owned.get(model, ()):
            needed = (*each_part(reference.named), *each_part(reference.starred))
            parts = [part for part in needed if part != (model, None)]
            yield Dependency(parts, Tie.REFERENCED, reference)
        if model.has_sql and model.reads and model.lineage:
            yield from self._of_rows(model, model.reads, model.lineage)
            yield from self._of_unprunable_columns(model, model.lineage)

    def in_copies(self, model: Model) -> list[Part]:
        """What it reads in a clone. dbt's graph does not lead there, so it could order no cut."""
        if not model.reads:
            return []
        copied = set(filter(self._copies.is_copy, model.reads.tables))
        originals: list[Part] = [(m, None) for table in sorted(copied) for m in self._copies.models_of(table)]
        return originals + self._parts({column for column in model.reads.relied_on if column[0] in copied})

    def _of_rows(self, model: Model, reads: Reads, lineage: Lineage) -> Iterator[Dependency]:
        for use, tie in _ROW_TIES.items():
            yield Dependency(self._parts(lineage.row_determining.intersection(reads.uses.get(use, ()))), tie)
        yield Dependency(self._parts(lineage.row_determining), Tie.DETERMINES_ROWS)
        yield Dependency(self._parts(lineage.fixed), Tie.NAMED_IN_SQL)
        own = [(model, output.name) for output in lineage.outputs if output.is_needed and output.name != ANY]
        yield Dependency(own, Tie.OWN_SQL)

    def _of_unprunable_columns(self, model: Model, lineage: Lineage) -> Iterator[Dependency]:
        if model.may_be_pruned:
            return
        inputs: set[Column] = set()
        for output in lineage.outputs:
            # Only an undocumented column that a view's star passes on may vanish with no edit.
            if model.is_stored or not output.starred or output.name in model.node.columns:
                inputs |= output.sources | output.names
        is_snapshot = model.node.kind is NodeKind.SNAPSHOT
        yield Dependency(self._parts(inputs), Tie.RECORDED if is_snapshot else Tie.SELECTED)

    def _parts(self, columns: Iterable[Column]) -> list[Part]:
        """Sorted, since their order decides which reason a part upstream shows."""
        return [(model, name) for table, name in sorted(columns) for model in self._copies.models_of(table)]
