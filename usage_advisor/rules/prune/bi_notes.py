"""What a cut means for the BI layer, in words."""

from collections.abc import Iterator

from connectors.bi.tools import tool_of
from reports.formatting import count
from usage_advisor.analysis.bi.cuts import BiCut, going_with
from usage_advisor.analysis.bi.things import BiDashboard, tool_title
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Parts
from usage_advisor.rules import phrases

_NAMED = 8


def bi_notes(removes: Parts, usage: ProjectUsage) -> Iterator[str]:
    cut = going_with(usage.bi, [removes])
    yield from _removed(cut, usage)
    if cut.by_hand:
        yield f"First remove by hand {phrases.listed((each.label for each in cut.by_hand), _NAMED)}."
    if cut.dashboards:
        named = phrases.listed(map(_dormant, cut.dashboards), len(cut.dashboards))
        yield f"This breaks dormant content, so tell its owners: {named}."


def _removed(cut: BiCut, usage: ProjectUsage) -> Iterator[str]:
    for source in usage.bi.sources:
        words = tool_of(source.site)
        things = {
            "field": [field.name for field in cut.fields if field.view.source is source],
            words.view_noun: [view.record.name for view in cut.views if view.source is source],
            words.dataset_noun: [dataset.record.name for dataset in cut.datasets if dataset.source is source],
        }
        counted = [
            f"{count(len(set(names)), f'unused {noun}')} ({phrases.names(names, _NAMED)})"
            for noun, names in things.items()
            if names
        ]
        if counted:
            tool = tool_title(source.tool)
            yield f"It also removes from {tool} {phrases.listed(counted)}. Deploy that half first."
            if not source.model.has_all_content:
                yield f"Saved content that never ran in the log is unseen: run {tool}'s content validator."


def _dormant(dashboard: BiDashboard) -> str:
    owners = f", by {phrases.listed(dashboard.owners)}" if dashboard.owners else ""
    return f"{dashboard.label}{owners} (last viewed {dashboard.record.last_viewed})"
