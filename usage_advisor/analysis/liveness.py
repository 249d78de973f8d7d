"""Which models and columns something needs, which are in doubt, and why. The rest may be cut."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from reports.document import Status
from usage_advisor.analysis.dependencies import Dependencies, Tie
from usage_advisor.analysis.doubts.doubt import Cause, Doubt
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.name_search import Text
from usage_advisor.analysis.references import Part, Reference, ReferenceKind, each_part
from usage_advisor.analysis.traffic.copies import Copies
from usage_advisor.sql.reads import ANY


@dataclass(slots=True)
class Verdict:
    status: Status
    tie: Tie | None = None  # how it serves `user` or `reference`; None if a doubt holds the part itself
    user: Part | None = None  # the part downstream that needs it
    next: Part | None = None  # `user`, where this verdict is only as good as that one's
    reference: Reference | None = None
    doubt: Doubt | None = None
    is_by_star: bool = False  # only a `select *` keeps it


UNUSED = Verdict("unused")
Verdicts = dict[Part, Verdict]
Seed = tuple[Part, Verdict]


class Liveness:
    """References make parts live, and then doubts hold others. Both spread upstream."""

    def __init__(
        self, models: list[Model], copies: Copies, references: list[Reference], doubts: Iterable[Doubt]
    ):
        """The first reference to a part, and the first doubt, is the one that it shows."""
        self._models = models
        self._dependencies = Dependencies(copies, references)
        self._live: Verdicts = {}
        self._held: Verdicts = {}
        self._waiting: list[Doubt] = []  # for their owner to stay
        self.doubts: list[Doubt] = []  # in force

        # What is owned is kept when its owner is, and what a file happens to spell is only a doubt.
        free = [r for r in references if r.keeps and not r.owner and r.kind is not ReferenceKind.FILE]
        self._spread([*_named_by(free), *self._read_in_copies()], self._live)
        self._spread(self._needed_by_unread_models(), self._live)
        self._spread(_starred_by(free), self._live)
        self.hold([*doubts, *self._emptied()])

    def of(self, model: Model, column: str | None = None) -> Verdict:
        part = model, column
        if verdict := self._live.get(part) or self._held.get(part):
            return verdict
        return self._of_inlined(model, column) if column and not model.table else UNUSED

    def is_retired(self, model: Model) -> bool:
        return model.may_be_retired and self.of(model) is UNUSED

    def pruned(self, model: Model) -> list[str]:
        if not model.may_be_pruned or self.is_retired(model):
            return []
        return [column for column in model.columns if self.of(model, column) is UNUSED]

    def hold(self, doubts: Iterable[Doubt]) -> None:
        self._waiting += doubts
        while due := [doubt for doubt in self._waiting if not (doubt.owner and self.is_retired(doubt.owner))]:
            self._waiting = [doubt for doubt in self._waiting if doubt.owner and self.is_retired(doubt.owner)]
            self.doubts += due
            self._spread(self._seeds(doubt for doubt in due if doubt.holds), self._held)

    def reached_by(self, doubts: Iterable[Doubt]) -> set[Part]:
        """What is not live, and these doubts lead to."""
        reached: Verdicts = {}
        self._spread(self._seeds(doubts), reached)
        return set(reached)

    def cuts_reached_by(self, doubts: Iterable[Doubt]) -> set[Part]:
        return set(filter(self._could_be_cut, self.reached_by(doubts)))

    def _could_be_cut(self, part: Part) -> bool:
        model, column = part
        could_be_retired = model.may_be_retired and (model, None) not in self._live
        if column is None:
            return could_be_retired
        return model.may_be_pruned and not could_be_retired and column in model.columns

    def _spread(self, seeds: Iterable[Seed], verdicts: Verdicts) -> None:
        """Breadth first, so that each part keeps its shortest reason. What is live stays so."""
        queue: deque[Part] = deque()

        def reach(found: Iterable[Seed]) -> None:
            for part, verdict in found:
                if part not in verdicts and part not in self._live:
                    verdicts[part] = verdict
                    queue.append(part)

        reach(seeds)
        while queue:
            part = queue.popleft()
            reach(self._needed_by(part, verdicts[part]))

    def _needed_by(self, part: Part, verdict: Verdict) -> Iterator[Seed]:
        model, column = part
        if column is None:
            yield from self._needed_by_model(model, verdict.status, next=part)
            if verdict.status == "held":  # it is not pruned for want of being retired
                yield (model, ANY), verdict
            return
        if column == ANY:
            yield from (((model, name), verdict) for name in model.known_columns)
        feeds = Verdict(verdict.status, Tie.FEEDS, user=part, next=part, is_by_star=verdict.is_by_star)
        yield from ((source, feeds) for source in self._dependencies.of_column(model, column))

    def _needed_by_model(self, model: Model, status: Status, next: Part | None) -> Iterator[Seed]:
        for dependency in self._dependencies.of_model(model):
            speaks_for_itself = status == "live" and dependency.tie in (Tie.REFERENCED, Tie.OWN_SQL)
            verdict = Verdict(
                status,
                dependency.tie,
                user=(model, None),
                next=None if speaks_for_itself else next,
                reference=dependency.reference,
            )
            yield from ((part, verdict) for part in dependency.parts)

    def _needed_by_unread_models(self) -> list[Seed]:
        """Sources, seeds and staging views stay, read or not."""
        unread = [m for m in self._models if not m.may_be_retired and (m, None) not in self._live]
        return [seed for model in unread for seed in self._needed_by_model(model, "live", next=None)]

    def _read_in_copies(self) -> Iterator[Seed]:
        for model in self._models:
            verdict = Verdict("live", Tie.READ_IN_COPY, user=(model, None))
            yield from ((part, verdict) for part in self._dependencies.in_copies(model))

    def _seeds(self, doubts: Iterable[Doubt]) -> Iterator[Seed]:
        for doubt in doubts:
            verdict = Verdict("held", doubt=doubt)
            reach = dict.fromkeys(self._models, (ANY,)) if doubt.reach is None else doubt.reach
            yield from ((part, verdict) for part in each_part(reach))

    def _emptied(self) -> Iterator[Doubt]:
        for model in self._models:
            if model.columns and self.pruned(model) == model.columns:
                yield Doubt.about(model, Cause.NO_COLUMN_LEFT)

    def _of_inlined(self, model: Model, column: str) -> Verdict:
        """Lineage passes straight through an ephemeral model, so its children's source must tell."""
        for child in model.children:
            source = child.node.raw_sql
            if not self.is_retired(child) and ("*" in source or Text(source).spells(column)):
                return Verdict("live", Tie.INLINED, user=(child, None))
        return UNUSED


def _named_by(references: list[Reference]) -> Iterable[Seed]:
    seeds: Verdicts = {}
    for reference in references:
        verdict = Verdict("live", Tie.REFERENCED, reference=reference)
        for model, columns in reference.named.items():
            # A test may go together with the model, so whether that can be retired is only in doubt.
            if reference.kind is not ReferenceKind.PROJECT:
                seeds.setdefault((model, None), verdict)
            for column in columns:
                seeds.setdefault((model, column), verdict)
    return seeds.items()


def _starred_by(references: list[Reference]) -> Iterator[Seed]:
    for reference in references:
        verdict = Verdict("live", Tie.REFERENCED, reference=reference, is_by_star=True)
        for model, columns in reference.starred.items():
            yield from (((model, column), verdict) for column in columns)
