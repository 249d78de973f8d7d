"""What an assistant can ask. Each docstring is the tool's description, which the assistant reads."""

from collections.abc import Iterator
from datetime import date
from functools import cached_property
from typing import TypedDict

from connectors.errors import InputError
from reports.document import Advice, Reader, Usage
from reports.document.assistant import Breakage, First, Item, Items, Mart, Need, Needs, Readers
from usage_advisor.advice import effect_words
from usage_advisor.advice.reasons import held_reason, holding_doubt
from usage_advisor.analysis.doubts.doubt import grouped
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Part, each_part
from usage_advisor.answers import Analysis
from usage_advisor.impact.effects import Code, Effect, Severity
from usage_advisor.impact.engine import ImpactEngine
from usage_advisor.marts.forms import Forms
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.destinations import advised, existing
from usage_advisor.patches.rewriting.rewriter import Rewriter
from usage_advisor.rules import doubt_words
from usage_advisor.sql.cache import Resolver
from usage_advisor.sql.reads import Statement

_MOST_ITEMS, _MOST_NAMES, _MOST_SENTENCES = 15, 40, 5


class _Caveats(TypedDict):
    log_ends: date
    warnings: First[str]


class Known:
    """An analysis, with what several questions need of it."""

    def __init__(self, analysis: Analysis):
        self.analysis = analysis

    @property
    def usage(self) -> ProjectUsage:
        return self.analysis.project_usage

    def usage_of(self, name: str) -> Usage:
        return self.analysis.usage(_given(name))

    @cached_property
    def advice(self) -> Advice:
        return self.analysis.advice()

    @cached_property
    def engine(self) -> ImpactEngine:
        return ImpactEngine(self.usage)

    @cached_property
    def rewriters(self) -> list[Rewriter]:
        """Onto the marts that exist, and then onto the plan's."""
        known = Forms(self.usage)
        steps = {step.id for step in self.advice.plan}
        planned = (advised(finding, self.usage) for finding in self.analysis.findings if finding.id in steps)
        return [Rewriter(known, list(existing(known))), Rewriter(known, list(filter(None, planned)))]

    @property
    def caveats(self) -> _Caveats:
        return {"log_ends": self.advice.window.end, "warnings": _sentences(self.advice.trust.warnings)}


def who_reads(known: Known, name: str) -> Readers:
    """Who reads a dbt model or a column, and why it is live. `name` is MODEL or MODEL.COLUMN."""
    usage = known.usage_of(name)
    (model,) = usage.models
    subject = model.columns[0] if usage.focus == "column" else model
    saved = [each for each in model.dependents if subject is model or each.needs(subject.name)]
    return Readers(
        status=subject.status,
        reason=subject.reason,
        asks=model.evidence.asks,
        people=model.evidence.people,
        last_read=model.evidence.last_read,
        readers=First[Reader].of(model.evidence.readers, _MOST_ITEMS),
        child_models=_names(model.children),
        saved_content=_names([f"{each.kind} {each.name}" for each in saved]),
        unused_columns=_names([column.name for column in model.columns if column.status == "unused"]),
        **known.caveats,
    )


def reader_needs(known: Known, reader: str) -> Needs:
    """The models and columns that a person, a job or a dashboard reads, the most asked for first."""
    usage = known.analysis.usage(reader=_given(reader))
    needs = [
        Need(model=model.name, asks=model.evidence.asks, columns=_names([c.name for c in model.columns]))
        for model in usage.models
    ]
    return Needs(
        reader=usage.reader or reader,
        needs=First[Need].of(needs, _MOST_ITEMS),
        tables_outside_dbt=_names([table.name for table in usage.outside_dbt]),
        **known.caveats,
    )


def what_would_break(known: Known, name: str) -> Breakage:
    """What would break if a model or a column were removed or renamed. `name` is MODEL or MODEL.COLUMN.

    Go ahead only on `nothing_known_breaks`. On `cannot_tell`, each reason says what would settle it.
    """
    usage = known.usage_of(name)
    (described,) = usage.models
    subject = described.columns[0] if usage.focus == "column" else described
    column = None if subject is described else subject.name
    part = known.usage.by_name[described.name], column
    effects = [effect for effect in known.engine.of_removing(described.name, column) if effect.fails]
    reasons = list(map(_would_break, effects))
    if subject.status != "live":
        reasons += _open_doubts(known, part)
    elif not reasons:
        reasons = [f"It is live: {subject.reason}."]
    breaks = subject.status == "live" or any(effect.severity is Severity.BREAKS for effect in effects)
    return Breakage(
        verdict="breaks" if breaks else "cannot_tell" if reasons else "nothing_known_breaks",
        reasons=_sentences(known.usage.disguised(reasons)),
        advised_by=[each.id for each in known.analysis.findings if part in each_part(each.removes)],
        **known.caveats,
    )


def which_mart_answers(known: Known, sql: str) -> Mart:
    """A query on staging models, or with joins, rewritten onto a mart that gives the same answer.

    `sql` is one SELECT in the warehouse's dialect, with tables' names and no Jinja. It is never run.
    """
    if not sql.strip():
        raise InputError("The SQL is empty. Send one compiled SELECT.")
    statement, resolver = Statement(sql), Resolver(known.usage.dialect)
    (reads,) = resolver.resolve([statement], known.usage.catalog)
    if reads.problem:
        raise InputError(f"The SQL is not understood: {reads.problem.in_words}. Send one compiled SELECT.")
    reasons = []
    for rewriter in known.rewriters:
        try:
            rewritten = rewriter.rewrite(statement)
        except Declined as error:
            reasons.append(str(error))
        else:
            unbuilt = [finding.id for finding in known.analysis.findings if finding.id in rewritten.uses]
            return Mart(sql=rewritten.sql, apply_first=unbuilt, reason=None)
    models = [known.usage.owners.get(table) for table in reads.tables]
    if models and not reads.writes and all(model and model.is_served for model in models):
        return Mart(sql=sql, apply_first=[], reason="It reads only marts already.")
    return Mart(sql=None, apply_first=[], reason=f"No mart answers it: {reasons[0]}.")


def advice(known: Known, model: str | None = None) -> Items:
    """What to promote, cut and guard, the best first; with `model`, only what concerns it.

    `advisor apply ID` writes an item into the project. A provisional cut has doubts to settle first.
    """
    wanted = model and known.analysis.usage(model).models[0].name
    items = [
        Item(monthly_savings=each.impact.monthly_savings, **each.model_dump(include=set(Item.model_fields)))
        for each in known.advice.recommendations
        if not wanted or wanted in (each.model, each.target, *each.related)
    ]
    return Items(
        currency=known.advice.summary.currency, items=First[Item].of(items, _MOST_ITEMS), **known.caveats
    )


QUESTIONS = (who_reads, reader_needs, what_would_break, which_mart_answers, advice)


def _would_break(effect: Effect) -> str:
    """`check` would say that it "was removed", and nothing has been yet."""
    if effect.code in (Code.REMOVED_MODEL, Code.REMOVED_COLUMN):
        return f"`{effect.subject}` would be gone. {effect_words.why(effect)}"
    return effect_words.sentence(effect)


def _open_doubts(known: Known, part: Part) -> Iterator[str]:
    liveness = known.analysis.outcome.liveness
    if liveness.of(*part).status == "held":
        yield f"Held: {held_reason(*part, liveness)}. {doubt_words.remedy(holding_doubt(*part, liveness))}"
    for doubts in grouped(doubt for doubt in liveness.doubts if not doubt.holds).values():
        if any(doubt.reach is None for doubt in doubts) or part in liveness.reached_by(doubts):
            yield f"{doubt_words.reason(doubts)} {doubt_words.remedy(doubts[0])}"


def _given(name: str) -> str:
    if not name.strip():
        raise InputError("The name is empty. `advice` names some models, and `who_reads` their readers.")
    return name


def _names(names: list[str]) -> First[str]:
    return First[str].of(names, _MOST_NAMES)


def _sentences(sentences: list[str]) -> First[str]:
    return First[str].of(sentences, _MOST_SENTENCES)
