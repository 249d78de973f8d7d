"""Doubts as a reader meets them: by the step that settles them, since one export may settle fifty."""

from collections import defaultdict
from dataclasses import dataclass

from reports.document import Advice, Doubt, SuspectedMachinery
from reports.formatting import count, few, sentence

HOW_TO_DISMISS = "If you know that a doubt is harmless, record it: `advisor dismiss ID --reason TEXT`"


@dataclass(frozen=True)
class Step:
    remedy: str
    doubts: list[Doubt]

    @property
    def frees(self) -> int:
        """At the least. Doubts that leave cuts provisional each count all that their shared step frees."""
        held = sum(doubt.frees for doubt in self.doubts if doubt.effect == "holds")
        return held + max((doubt.frees for doubt in self.doubts if doubt.effect != "holds"), default=0)

    @property
    def is_promise(self) -> bool:
        return self.doubts[0].is_promise

    @property
    def reason(self) -> str:
        """Of the first doubt, which stands for the rest."""
        others = len(self.doubts) - 1
        return sentence(self.doubts[0].reason) + (
            f" ({count(others, 'more doubt')} like it.)" if others else ""
        )

    @property
    def gain(self) -> str:
        if not self.frees:
            return "Other doubts reach the same cuts." if any(d.models for d in self.doubts) else ""
        return f"That would free {'at least ' if self.doubts[1:] else ''}{count(self.frees, 'cut')}."

    @property
    def advice(self) -> str:
        return f"{self.remedy} {self.gain}".strip()


def steps(advice: Advice) -> list[Step]:
    """Those that would free the most come first."""
    by_remedy: dict[str, list[Doubt]] = defaultdict(list)
    for doubt in advice.doubts:
        by_remedy[doubt.remedy].append(doubt)
    return sorted(
        (Step(*group) for group in by_remedy.items()),
        key=lambda step: (step.is_promise, -step.frees),
    )


def best_step(advice: Advice) -> Step | None:
    """For a short view: the first, if it would free any cut."""
    return next((step for step in steps(advice) if step.frees and not step.is_promise), None)


def explained(doubt: Doubt) -> str:
    where = f" in {few(doubt.models)}" if doubt.models else ""
    effect = f"It holds cuts{where}." if doubt.effect == "holds" else f"It leaves cuts{where} provisional."
    return f"{sentence(doubt.reason)} {effect}"


def suspicion(suspected: SuspectedMachinery) -> str:
    """To be followed by the setting."""
    verb, them = ("profile", "them") if suspected.accounts[1:] else ("profiles", "it")
    gain = f", to free {few(suspected.frees)}" if suspected.frees else ""
    return (
        f"{few(suspected.accounts)} only {verb} tables, as a monitor or a catalog does. "
        f"If that is right, declare {them} under [actors] in advisor.toml{gain}:"
    )
