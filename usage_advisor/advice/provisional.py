"""Cuts that are advised, but on evidence too thin for anything irreversible."""

from collections import defaultdict

from usage_advisor.advice.ranking import after_their_requirements
from usage_advisor.analysis.doubts.doubt import Cause, Doubt, grouped
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.references import each_part
from usage_advisor.rules import all_rules
from usage_advisor.rules.finding import Finding

# Something is known to read what we cannot tell.
_GRAVE = (Cause.UNKNOWN_EXPORT, Cause.HIDDEN_TEXT, Cause.OPAQUE_QUERY, Cause.JOBS_ELSEWHERE)


def mark_provisional(findings: list[Finding], liveness: Liveness) -> None:
    """Give each cut the vague doubts that reach it or a cut that it requires."""
    cuts = [finding for finding in findings if all_rules()[finding.rule].cuts]
    for doubts in grouped(doubt for doubt in liveness.doubts if not doubt.holds).values():
        for cut in _reached(cuts, doubts, liveness):
            cut.doubts.append(doubts[0])
    doubts_of: dict[str, list[Doubt]] = defaultdict(list)
    for cut in after_their_requirements(cuts):
        inherited = [doubt for id in cut.requires for doubt in doubts_of[id]]
        cut.doubts = doubts_of[cut.id] = list(dict.fromkeys([*cut.doubts, *inherited]))
        if cut.doubts:
            cut.confidence = "low" if any(doubt.cause in _GRAVE for doubt in cut.doubts) else "medium"


def _reached(cuts: list[Finding], doubts: list[Doubt], liveness: Liveness) -> list[Finding]:
    if not cuts or any(doubt.reach is None for doubt in doubts):
        return cuts
    parts = liveness.cuts_reached_by(doubts)
    return [cut for cut in cuts if not parts.isdisjoint(each_part(cut.removes))]
