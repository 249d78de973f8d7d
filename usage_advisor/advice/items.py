"""One cause, one item: findings that a team would take up as one piece of work."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from usage_advisor.rules.finding import Batch, Finding


@dataclass(frozen=True, eq=False)
class Item:
    id: str  # its finding's, if it has only one
    title: str
    findings: list[Finding]

    @property
    def is_group(self) -> bool:
        return len(self.findings) > 1

    @property
    def requires(self) -> list[str]:
        """The ids of findings, in other items."""
        own = {finding.id for finding in self.findings}
        return [id for finding in self.findings for id in finding.requires if id not in own]

    @property
    def savings(self) -> float:
        """The sum of the figures that are shown."""
        return round(sum(round(finding.savings or 0, 2) for finding in self.findings), 2)


def merged(findings: list[Finding]) -> list[Finding]:
    """A finding that another's advice would also mend becomes its note."""
    copies = {finding.id: replace(finding, notes=list(finding.notes)) for finding in findings}
    by_model = {(finding.rule, finding.model): finding for finding in reversed(copies.values())}
    for finding in findings:
        hosts = (by_model.get((rule, finding.model)) for rule in finding.merged_into)
        if host := next(filter(None, hosts), None):
            host.notes.append(f"This also settles another finding: {finding.why}")
            del copies[finding.id]
    return list(copies.values())


def items_of(findings: list[Finding]) -> Iterator[Item]:
    batches: dict[tuple[str, Batch], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.batch:
            batches[finding.rule, finding.batch].append(finding)
        else:
            yield Item(finding.id, finding.title, [finding])
    for (_, batch), members in batches.items():
        first = members[0]
        if len(members) == 1:
            yield Item(first.id, first.title, members)
        else:
            count = sum(len(member.removes) if batch.counts_models else 1 for member in members)
            yield Item(first.group_id or "", batch.title.replace("{count}", str(count)), members)
