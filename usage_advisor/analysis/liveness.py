"""Which models and columns something needs, which are in doubt, and why. The rest may be cut."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from connectors.project import NodeKind, Project, ProjectReference
from reports.document import Status
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.name_search import spelled, words_of
from usage_advisor.analysis.traffic import Reference, Traffic
from usage_advisor.sql.reads import ANY, Column, Reads, Use, WriteKind

Part = tuple[Model, str | None]  # a column, or with None the model itself

_SHAPES_ROWS: dict[Use, str] = {"filter": "filters", "join": "is a join key of", "group": "sets the grain of"}


@dataclass(frozen=True, slots=True)
class Hold:
    """A doubt about a model."""

    model: Model
    reason: str
    columns: Iterable[str] = (ANY,)


@dataclass(slots=True)
class Verdict:
    status: Status
    reason: str = ""  # a clause: "filters `fct_orders`"
    next: Part | None = None  # the reason is only as good as this part's
    reference: Reference | None = None
    is_by_star: bool = False  # only a `select *` keeps it


UNUSED = Verdict("unused")


class Liveness:
    """Needs spread upstream, breadth first, so that each part keeps its shortest reason."""

    def __init__(self, project: Project, models: list[Model], traffic: Traffic, holds: Iterable[Hold]):
        self._traffic = traffic
        self._verdicts: dict[Part, Verdict] = {}
        self._queue: deque[Part] = deque()
        self._by_id = {id: model for model in models for id in model.ids}
        self._needs: dict[str | None, list[ProjectReference]] = defaultdict(list)
        for need in project.references:
            if need.node in self._by_id:
                self._needs[need.owner].append(need)
        self._doubts: list[Hold] = []

        self._keep_what_is_named(models)
        self._spread()
        self._keep_what_stars_reach()
        self._spread()
        self.hold([*holds, *self._doubts, *self._emptied(models)])

    def of(self, model: Model, column: str | None = None) -> Verdict:
        if verdict := self._verdicts.get((model, column)):
            return verdict
        return self._of_inlined(model, column) if column and not model.table else UNUSED

    def _of_inlined(self, model: Model, column: str) -> Verdict:
        """Lineage passes straight through an ephemeral model, so its children's source must tell."""
        for child in model.children:
            text = child.node.raw_sql
            if not self.is_retired(child) and ("*" in text or spelled([column], text, words_of(text))):
                return Verdict("live", f"is read by the SQL of `{child.name}`")
        return UNUSED

    def is_retired(self, model: Model) -> bool:
        return model.may_be_retired and self.of(model) is UNUSED

    def is_kept_by_meta(self, model: Model) -> bool:
        return _is_kept(model.node.meta)

    def pruned(self, model: Model) -> list[str]:
        if not model.may_be_pruned or self.is_retired(model):
            return []
        return [column for column in model.columns if self.of(model, column) is UNUSED]

    def _keep_what_is_named(self, models: list[Model]) -> None:
        seen: set[Column] = set()
        # Consumers come first: theirs are the reasons worth showing.
        for reference in sorted(self._traffic.references, key=lambda w: -w.runs.queries if w.runs else 0):
            if not reference.reads.problem:
                verdict = Verdict("live", reference=reference)
                tables = [
                    *reference.reads.tables,
                    *(write.table for write in reference.reads.writes if write.kind is WriteKind.ROWS),
                ]
                self._keep_all([(table, None) for table in tables], verdict, reference.builder)
                if fresh := reference.reads.columns - seen:
                    seen |= fresh
                    self._keep_all(fresh, verdict)
        for model in models:
            if _is_kept(model.node.meta):
                self._keep_all_of(model, (None, ANY), Verdict("live", "its `meta` says to keep it"))
            for name, column in model.node.columns.items():
                if _is_kept(column.get("meta") or {}) or _is_kept(
                    (column.get("config") or {}).get("meta") or {}
                ):
                    self._keep_all_of(
                        model, (None, name), Verdict("live", f"the `meta` of `{name}` says to keep it")
                    )
            if model.reads:
                self._keep_what_is_read_in_copies(model, model.reads)
        for need in self._needs[None]:
            self._meet(need, "live")
            self._doubts.append(Hold(self._by_id[need.node], f"{need.what} refers to it", ()))
        for model in models:
            if not model.may_be_retired and self.of(model) is UNUSED:
                self._keep_inputs(model, "live")  # it stays, read or not

    def _keep_what_is_read_in_copies(self, model: Model, reads: Reads) -> None:
        """dbt's graph does not lead from a clone to its original, so no cut could be ordered across one."""
        traffic = self._traffic
        if copies := {t for t in reads.tables if any(m.table != t for m in traffic.models_of(t))}:
            verdict = Verdict("live", f"is read, in a copy, by `{model.name}`")
            self._keep_all([(table, None) for table in copies], verdict)
            self._keep_all([c for c in reads.relied_on if c[0] in copies], verdict)

    def _keep_what_stars_reach(self) -> None:
        for reference in self._traffic.references:
            if not reference.is_peek and (reference.reads.star_columns or reference.reads.pinned):
                verdict = Verdict("live", reference=reference, is_by_star=True)
                self._keep_all(reference.reads.star_columns | reference.reads.pinned, verdict)

    def _emptied(self, models: list[Model]) -> Iterator[Hold]:
        for model in models:
            if model.columns and self.pruned(model) == model.columns:
                yield Hold(
                    model, "it is read, though for none of its columns, and a table needs at least one"
                )

    def hold(self, holds: list[Hold]) -> None:
        while holds:
            self._doubts = []
            for hold in holds:
                self._keep_all_of(hold.model, (None, *hold.columns), Verdict("held", hold.reason))
            self._spread()
            holds = self._doubts

    def _keep_all(
        self, columns: Iterable[tuple[str, str | None]], verdict: Verdict, but: Model | None = None
    ) -> None:
        fresh = [
            (model, column)
            for table, column in columns
            for model in self._traffic.models_of(table)
            if (model, column) not in self._verdicts and model is not but
        ]
        for model, column in sorted(fresh):  # the order decides which reason a part upstream shows
            self._keep_all_of(model, [column], verdict)

    def _keep_all_of(self, model: Model, columns: Iterable[str | None], verdict: Verdict) -> None:
        for column in columns:
            if (model, column) not in self._verdicts:
                self._verdicts[model, column] = verdict
                self._queue.append((model, column))

    def _spread(self) -> None:
        while self._queue:
            model, column = part = self._queue.popleft()
            verdict = self._verdicts[part]
            if column is None:
                self._keep_inputs(model, verdict.status)
                if verdict.status == "held":
                    self._keep_all_of(model, [ANY], verdict)
                continue
            if column == ANY:
                self._keep_all_of(model, model.known_columns, verdict)
            if output := model.outputs.get(column) or model.outputs.get(ANY):
                # Of unknown columns, the one of the same name passes through.
                passed = (
                    {(table, column) for table, _ in output.starred} if output.name == ANY else output.starred
                )
                feeds = Verdict(
                    verdict.status, f"feeds `{model.name}.{column}`", part, is_by_star=verdict.is_by_star
                )
                self._keep_all(output.sources - output.starred | output.names | passed, feeds)

    def _keep_inputs(self, model: Model, status: Status) -> None:
        """What a model that stays needs, whichever of its columns do."""
        cause = (model, None) if self.of(model) is not UNUSED else None
        for parent in model.parents:
            self._keep_all_of(parent, [None], Verdict(status, f"feeds `{model.name}`", cause))
        for need in self._needs.get(model.node.id, ()):
            self._meet(need, status)
            if need.node != model.node.id:
                self._keep_all_of(
                    self._by_id[need.node],
                    [None],
                    Verdict(status, f"is needed by {need.what}"),
                )
        if not model.has_sql:
            return
        if not (model.reads and (lineage := model.lineage)):
            fault = (
                f"was not understood ({model.reads.problem.in_words})"
                if model.reads and model.reads.problem
                else "is unknown"
            )
            self._doubts.append(Hold(model, f"its SQL {fault}"))
            self._doubts += [
                Hold(p, f"it feeds `{model.name}`, whose SQL {fault}") for p in inlined_parents(model)
            ]
            return
        for use, verb in _SHAPES_ROWS.items():
            row_determining = model.reads.uses.get(use, frozenset()) & lineage.row_determining
            self._keep_all(row_determining, Verdict(status, f"{verb} `{model.name}`", cause))
        self._keep_all(lineage.row_determining, Verdict(status, f"shapes the rows of `{model.name}`", cause))
        self._keep_all(lineage.fixed, Verdict(status, f"is needed by the SQL of `{model.name}`", cause))
        needed = [o.name for o in lineage.outputs if o.is_needed and o.name != ANY]
        self._keep_all_of(model, needed, Verdict(status, "its model's own rows or SQL depend on it"))
        if model.node.kind is NodeKind.SNAPSHOT:
            self._keep_all(
                _inputs(model, model.outputs), Verdict(status, f"is recorded by `{model.name}`", cause)
            )
        elif not model.may_be_pruned:
            # Only an undocumented column that a view's star passes on may vanish with no edit.
            stay = [
                o.name
                for o in lineage.outputs
                if model.is_stored or not o.starred or o.name in model.node.columns
            ]
            self._keep_all(_inputs(model, stay), Verdict(status, f"is selected by `{model.name}`", cause))
        else:
            # Only a column that both the catalog and the SQL show can be cut.
            unknown = sorted({*model.columns} ^ (model.outputs.keys() - {ANY}))
            reason = "a `*` or a pivot leaves some of its model's columns unknown"
            self._doubts += [Hold(model, reason, unknown)] if unknown else []

    def _meet(self, need: ProjectReference, status: Status) -> None:
        model = self._by_id[need.node]
        verdict = Verdict(status, f"is needed by {need.what}")
        words = words_of(need.text)
        # An ephemeral model has no table, so what is spelled may be a column that it passes on.
        for holder in (model, *inlined_parents(model)) if not model.table else (model,):
            columns = [ANY] if need.is_total else spelled(holder.known_columns, need.text, words)
            self._keep_all_of(holder, columns, verdict)


def inlined_parents(model: Model) -> list[Model]:
    """Its parents, and theirs where they are ephemeral."""
    parents = list(model.parents)
    for parent in parents:
        if not parent.table:
            parents += [grandparent for grandparent in parent.parents if grandparent not in parents]
    return parents


def _inputs(model: Model, outputs: Iterable[str]) -> set[Column]:
    return {column for name in outputs for column in model.outputs[name].sources | model.outputs[name].names}


def _is_kept(meta: dict[str, object]) -> bool:
    settings = meta.get("advisor")
    return isinstance(settings, dict) and bool(settings.get("keep"))
