"""From the ids of recommendations to their changes, and to what a person must do besides."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from connectors.errors import InputError
from reports.document import Advice
from reports.formatting import count
from usage_advisor.advice import doubt_words
from usage_advisor.advice.ranking import after_their_requirements
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import SqlReference
from usage_advisor.changes import Change, DropColumns
from usage_advisor.marts.forms import Forms
from usage_advisor.patches.clashes import clashes, is_unattended
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.patcher import Patcher
from usage_advisor.patches.rewriting.destinations import style_guides
from usage_advisor.patches.rewriting.examples import example
from usage_advisor.patches.workspace import Patch
from usage_advisor.rules import phrases
from usage_advisor.rules.finding import Finding
from usage_advisor.sql.values import without_values

MAX_DIFFS_IN_REPORT = 100
_DOUBTS_SHOWN = 3


@dataclass(frozen=True)
class Step:
    id: str
    title: str
    notes: list[str]
    statement: str | None  # for a person to run
    rewritten_query: str | None


@dataclass(frozen=True)
class Applied:
    steps: list[Step]
    patch: Patch


def apply(
    ids: Sequence[str],
    usage: ProjectUsage,
    findings: list[Finding],
    advice: Advice,
    dismissed: Collection[str],
    *,
    write: bool,
    force: bool,
) -> Applied:
    ids = [member for id in ids for member in _members(id, findings)]
    chosen = findings_named(ids, findings, advice, dismissed)
    forms = Forms(usage)
    steps = [_step(finding, forms, force) for finding in chosen]
    for finding, step in zip(chosen, steps, strict=True):
        if not finding.change and (finding.id not in ids or not (step.statement or step.rewritten_query)):
            raise InputError(
                f"`{finding.id}` has no change to write. It is for a person to do: {finding.title}."
            )
    if not (changes := _changes(chosen)):
        return Applied(steps, Patch([]))
    patcher = _patcher(usage)
    return Applied(steps, (patcher.write if write else patcher.preview)(changes))


def illustrate(advice: Advice, usage: ProjectUsage, findings: list[Finding]) -> None:
    """Gives the leading recommendations their rewritten queries and, given the files, their diffs."""
    by_id = {finding.id: finding for finding in findings}
    patcher = _patcher(usage) if usage.project.root else None
    forms = Forms(usage)
    shown = [item for item in advice.recommendations if item.can_apply or item.category == "promote"]
    for item in shown[:MAX_DIFFS_IN_REPORT]:
        if moved := example(by_id[item.id], forms):
            item.sample_query, item.rewritten_query = moved
        if clashing := clashes(by_id[item.id].change, usage):
            item.notes = [*item.notes, _warning(clashing)]
        if patcher and item.can_apply:
            try:
                chosen = _with_requirements([item.id], by_id, advice, ())
                hidden = {value for finding in chosen for value in finding.hidden_values}
                patch = patcher.preview(_changes(chosen))
                item.diff = without_values(patch.diff, hidden) or None
            except Declined as error:
                item.notes, item.can_apply = [*item.notes, str(error)], False
            except InputError:  # an `apply` is under way
                patcher = None


def findings_named(
    ids: Sequence[str], findings: list[Finding], advice: Advice, dismissed: Collection[str]
) -> list[Finding]:
    """Those of these ids or groups, each after what it requires."""
    members = [member for id in ids for member in _members(id, findings)]
    return _with_requirements(members, {finding.id: finding for finding in findings}, advice, dismissed)


def _members(id: str, findings: list[Finding]) -> list[str]:
    """A group's id stands for all of its recommendations."""
    return [finding.id for finding in findings if finding.group_id == id] or [id]


def _with_requirements(
    ids: Sequence[str], by_id: dict[str, Finding], advice: Advice, dismissed: Collection[str]
) -> list[Finding]:
    wanted = list(dict.fromkeys(ids))
    for id in wanted:
        if id not in by_id:
            raise InputError(_refusal(id, by_id, advice, dismissed))
        wanted += [required for required in by_id[id].requires if required not in wanted]
    return after_their_requirements([by_id[id] for id in wanted])


def _refusal(id: str, known: Collection[str], advice: Advice, dismissed: Collection[str]) -> str:
    if id in dismissed:
        return f"`{id}` was dismissed. To apply it, first take it out of advisor-dismissed.toml."
    if reasons := [held.reason for held in advice.held if f"{held.rule}:{held.model}" == id]:
        return f"`{id}` is held, because the cut cannot be shown safe. {' '.join(reasons)}"
    close = get_close_matches(id, sorted(known), n=1)
    hint = f"Did you mean `{close[0]}`? " if close else ""
    return f"There is no recommendation `{id}`. {hint}`advisor recommend` lists the ids."


def _changes(findings: list[Finding]) -> list[Change]:
    return [finding.change for finding in findings if finding.change]


def _step(finding: Finding, forms: Forms, force: bool) -> Step:
    usage, notes = forms.usage, list(finding.notes)
    if finding.doubts:
        notes.append(_accept_doubts(finding, force))
    if clashing := clashes(finding.change, usage):
        if not force and any(map(is_unattended, clashing)):
            raise InputError(
                f"Nothing was changed for `{finding.id}`. {_warning(clashing)} Then pass --force."
            )
        notes.append(_warning(clashing))
    moved = example(finding, forms)
    return Step(finding.id, finding.title, notes, _statement(finding), moved.after if moved else None)


def _accept_doubts(cut: Finding, force: bool) -> str:
    reasons = " ".join(doubt_words.reason([doubt]) for doubt in cut.doubts[:_DOUBTS_SHOWN])
    if not force:
        remedies = dict.fromkeys(map(doubt_words.remedy, cut.doubts[:_DOUBTS_SHOWN]))
        raise InputError(
            f"Nothing was changed: `{cut.id}` is provisional. {reasons} {' '.join(remedies)} "
            "Or pass --force to cut all the same."
        )
    return f"The cut is provisional. {reasons}"


def _statement(finding: Finding) -> str | None:
    """A provisional cut drops no table. But an incremental model will not build unless its own is altered."""
    return finding.statement if not finding.doubts or isinstance(finding.change, DropColumns) else None


def _warning(clashing: list[SqlReference]) -> str:
    readers = {a.label for w in clashing if w.runs for a in w.runs.actors} | set(
        map(phrases.reader, clashing)
    )
    return (
        f"A new column would break or change {count(len(clashing), 'query', 'queries')} by "
        f"{phrases.listed(sorted(readers), 8)}, where its name stands without a table or as an alias, "
        "or a `*` must keep its width. Have them say which they mean."
    )


def _patcher(usage: ProjectUsage) -> Patcher:
    """The analysis knows more keys than the tests do: those that a model has by construction."""
    nodes = {
        model.node.id: replace(model.node, keys=tuple(usage.grain.keys(model))) for model in usage.models
    }
    marts = [nodes[model.node.id] for model in style_guides(usage)]
    return Patcher(replace(usage.project, nodes=nodes), usage.dialect, marts)
