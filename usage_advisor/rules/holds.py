"""Which cuts each doubt holds."""

from collections import Counter
from dataclasses import dataclass

from usage_advisor.analysis.doubts.doubt import DECISIONS, Doubt, grouped
from usage_advisor.analysis.references import Part
from usage_advisor.rules.context import Context


@dataclass(frozen=True)
class Hold:
    doubts: list[Doubt]  # of one id
    reached: set[Part]
    freed: set[Part]  # once it is settled, since no other holds them


def holds(context: Context) -> list[Hold]:
    """Those that can be settled."""
    liveness = context.liveness
    by_id = grouped(doubt for doubt in liveness.doubts if doubt.holds)
    reached = {id: liveness.cuts_reached_by(doubts) for id, doubts in by_id.items()}
    holders = Counter(part for parts in reached.values() for part in parts)
    return [
        Hold(by_id[id], parts, {part for part in parts if holders[part] == 1})
        for id, parts in reached.items()
        if parts and by_id[id][0].cause not in DECISIONS
    ]
