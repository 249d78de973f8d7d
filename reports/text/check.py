"""The result of `advisor check` on stdout."""

from typing import NamedTuple

from reports import formatting
from reports.document.check import Change, Check
from reports.text import markdown, print_csv, print_json
from reports.text.tables import Cell, Table
from reports.text.terminal import INDENT, Screen

_HOW_TO_DISMISS = "If a change is deliberate, record it: `advisor dismiss ID --reason TEXT`"


class _Section(NamedTuple):
    heading: str
    style: str
    changes: list[Change]


def print_check(check: Check, format: str) -> None:
    match format:
        case "table":
            _print_for_terminal(check)
        case "json":
            print_json(check)
        case "csv":
            print_csv(_records(check), [*check.warnings, *(change.title for change in check.may_change)])
        case "markdown":
            print(_markdown(check))
        case _:
            raise ValueError(f"unknown format: {format}")


def _sections(check: Check) -> list[_Section]:
    sections = [
        _Section("Breaks", "red", check.removals),
        _Section("Cannot tell", "red", check.cannot_tell),
        _Section("May change results", "yellow", check.may_change),
    ]
    return [section for section in sections if section.changes]


def _verdict(check: Check) -> str:
    if check.removals:
        verdict = f"This change breaks {formatting.count(len(check.removals), 'thing')} in use."
    elif check.cannot_tell:
        verdict = "This change cannot be shown to be safe."
    elif check.may_change:
        verdict = "No break was found, but results may change."
    else:
        verdict = (
            "This change breaks nothing else." if check.dismissed else "This change breaks nothing in use."
        )
    dismissed = f" {formatting.count(check.dismissed, 'change')} dismissed as deliberate."
    return verdict + (dismissed if check.dismissed else "")


def _explanation(change: Change) -> str:
    return " ".join(filter(None, (change.why, change.remedy)))


def _unasked(check: Check) -> list[str]:
    return [
        f"New in `{new.model}`, and asked for by nobody: {formatting.names(new.columns)}."
        for new in check.unasked
    ]


def _records(check: Check) -> Table:
    """Only what fails, since a script takes any row for a failure."""
    rows: list[list[Cell]] = [
        [c.id, c.model, c.column, c.title, _explanation(c), c.evidence.last_read]
        for c in (*check.removals, *check.cannot_tell)
    ]
    return Table("id model column title why last_read", rows)


def _print_for_terminal(check: Check) -> None:
    screen = Screen()
    screen.warn(check.warnings)
    screen.say(_verdict(check), "bold red" if check.fails else "bold green")
    for section in _sections(check):
        screen.line()
        screen.say(section.heading.upper(), f"bold {section.style}")
        for change in section.changes:
            screen.heading(change.title)
            screen.say(_explanation(change), lead=INDENT)
            screen.verbatim(formatting.one_line(change.id), "dim")
    for sentence in [*([_HOW_TO_DISMISS] if check.fails else []), *_unasked(check)]:
        screen.line()
        screen.say(sentence)


def _markdown(check: Check) -> str:
    blocks = [f"### {_verdict(check)}", *markdown.warnings(check.warnings)]
    for section in _sections(check):
        rows: list[list[Cell]] = [[c.title, _explanation(c), f"`{c.id}`"] for c in section.changes]
        blocks += [f"#### {section.heading}", markdown.table(Table("change readers id", rows))]
    blocks += [markdown.prose(_HOW_TO_DISMISS) if check.fails else "", markdown.bullets(_unasked(check))]
    return "\n\n".join(filter(None, blocks))
