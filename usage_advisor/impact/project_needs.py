"""What the project itself, as it would be, still needs: in its tests, contracts, hooks and metrics."""

from collections import defaultdict
from collections.abc import Iterator

from connectors.names import last_name
from connectors.project import DataTest, ProjectReference
from connectors.project import ReferenceKind as Kind
from usage_advisor.analysis.name_search import Text
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Reference, ReferenceKind
from usage_advisor.impact.blame import Blame
from usage_advisor.impact.differences import Difference
from usage_advisor.impact.effects import Code, Effect, Severity
from usage_advisor.impact.propagation import Propagation
from usage_advisor.impact.proposal import Proposal, table_of
from usage_advisor.impact.sql.data_types import parse_type
from usage_advisor.sql.reads import Statement


class ProjectNeeds:
    def __init__(self, usage: ProjectUsage, proposal: Proposal, changes: Propagation, blame: Blame):
        self._usage, self._proposal, self._changes, self._blame = usage, proposal, changes, blame
        self._project = proposal.project or usage.project
        self._tables = {id: table_of(model) for model in usage.models for id in model.ids}
        self._tables |= {draft.node.id: draft.table for draft in proposal.drafts if draft.node}
        self._gone = {
            id for model in proposal.gone for id in model.ids if not changes.after.get(self._tables[id])
        }
        self._bound: set[str] = set()  # the names of the tests whose compiled SQL speaks for them

    def effects(self) -> Iterator[Effect]:
        if self._changes.differences or self._gone:
            yield from self._of_tests()
            yield from self._of_references()
            yield from self._of_contracts()

    def _difference(self, node: str | None) -> Difference | None:
        return self._changes.differences.get(self._tables.get(node or "", ""))

    def _of_tests(self) -> Iterator[Effect]:
        tables = {*self._changes.differences, *(self._tables[id] for id in self._gone)}
        aliases = (name for name, table in self._proposal.moved.items() if table in tables)
        names, compiled = set(map(last_name, (*tables, *aliases))), []
        for test in self._project.data_tests:
            if not self._loses_its_column(test):
                compiled += [test] if test.node not in self._gone and Text(test.sql).spelled(names) else []
            elif self._proposal.project:  # else it goes with its column
                yield self._blame.removed_column(self._tables[test.node or ""], test.column, [_named(test)])
        yield from self._rebind(compiled)

    def _loses_its_column(self, test: DataTest) -> bool:
        difference = self._difference(test.node)
        return difference is not None and test.column in difference.lost

    def _rebind(self, tests: list[DataTest]) -> Iterator[Effect]:
        statements = [Statement(test.sql, is_model=True) for test in tests]
        for test, rebound in zip(tests, self._changes.rebind(statements), strict=True):
            if not rebound.problem:
                self._bound.add(test.name)
            yield from self._blame.effects(rebound.caused, [_named(test)])

    def _of_references(self) -> Iterator[Effect]:
        unedited = set(self._usage.project.references)
        unit_tests: dict[str, list[str]] = defaultdict(list)
        for found in self._project.references:
            unit_tests[found.name] += [found.node] if found.kind is Kind.UNIT_TEST else []
        for found in self._project.references:
            is_bound = found.kind is Kind.SINGULAR_TEST and found.name in self._bound
            if is_bound or found.owner in self._gone or self._goes_with_the_edit(found):
                continue
            hurt = Reference(kind=ReferenceKind.PROJECT, name=self._name(found), named={})
            if found.node in self._gone:
                yield self._blame.removed_model(self._tables[found.node], [hurt])
            elif difference := self._difference(found.node):
                others = unit_tests[found.name] if found.kind is Kind.UNIT_TEST else []
                yield from self._of_reference(found, hurt, difference, found in unedited, others)

    def _goes_with_the_edit(self, found: ProjectReference) -> bool:
        """Where the BI layer has the field, it says whether it is in use."""
        has_lightdash = any(source.tool == "lightdash" for source in self._usage.bi.sources)
        return found.kind is Kind.BI_FIELD and has_lightdash and not self._proposal.project

    def _of_reference(
        self,
        found: ProjectReference,
        hurt: Reference,
        difference: Difference,
        is_unedited: bool,
        others: list[str],
    ) -> Iterator[Effect]:
        """Its words are all that we have. One may be another table's, or have been edited to be."""
        table = self._tables[found.node]
        relations = [self._changes.after.get(self._tables.get(id, "")) for id in others]
        for column in (
            difference.lost
            if found.is_total and found.kind is Kind.EXPORT
            else Text(found.text).spelled(difference.lost)
        ):
            effect = self._blame.removed_column(table, column, [hurt])
            is_anothers = any(relation and relation.named(column) for relation in relations)
            if is_anothers or not (is_unedited or found.kind is Kind.KEY):
                effect.severity = Severity.MAY_CHANGE
            yield effect
        if found.is_total and (difference.added or difference.lost):
            yield self._blame.shifted(table, [hurt], Severity.MAY_CHANGE)

    def _name(self, found: ProjectReference) -> str:
        return f"the key of `{found.name}`" if found.kind is Kind.KEY else found.what

    def _of_contracts(self) -> Iterator[Effect]:
        for draft in self._proposal.drafts:
            difference, node = self._changes.differences.get(draft.table), draft.node
            if not (difference and node and node.has_contract and node.columns) or difference.after.is_open:
                continue
            unmet = set(difference.after.names).symmetric_difference(node.columns)
            for name in node.columns.keys() & difference.retyped:
                promised = parse_type(str(node.columns[name].get("data_type") or ""), self._usage.dialect)
                given = difference.after.maybe_named(name).type
                unmet.update([name] if promised and given and promised.family is not given.family else ())
            if unmet:
                yield Effect(
                    Code.BROKEN_CONTRACT, Severity.BREAKS, draft.name, facts={"columns": sorted(unmet)}
                )


def _named(test: DataTest) -> Reference:
    return Reference(kind=ReferenceKind.PROJECT, name=f"the test `{test.name}`", named={})
