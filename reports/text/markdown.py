"""Advice and usage as GitHub-flavoured Markdown, for a pull request, a ticket or a job summary."""

import re
from collections.abc import Iterable, Iterator

from reports import doubts, formatting, items
from reports.document import Advice, Check, Summary, Usage
from reports.items import Item
from reports.text import tables

# Underscores inside a word open nothing, and stay as they are for the sake of the raw text.
_MARKUP = re.compile(r"[\\`*\[\]<&~#$@]|(?<!\w)_+|^[-+>]|:(?=//)|(?<=www)\.")


def advice(advice: Advice) -> str:
    return "\n\n".join(filter(None, _advice_blocks(advice)))


def usage(usage: Usage, focus: tables.Focus) -> str:
    blocks = [
        f"# Usage, {formatting.period(usage.window.start, usage.window.end)}",
        *_warnings(usage.warnings),
    ]
    if focus == "models":
        return "\n\n".join([*blocks, _table(tables.models(usage))])
    for model in usage.models:
        blocks.append(f"## {_code(model.name)}")
        blocks.append(_prose(f"{model.layer}, {model.materialized}, {model.status}: {model.reason}"))
        details = tables.details(model)
        blocks += map(_table, details[:1] if focus == "column" else details)
    return "\n\n".join(blocks)


def check(check: Check) -> str:
    blocks = [f"### {formatting.check_verdict(check)}", *_warnings(check.warnings)]
    if check.removals:
        rows: list[list[tables.Cell]] = [[r.title, r.why, f"`{r.id}`"] for r in check.removals]
        blocks += [_table(tables.Table("change readers id", rows)), _prose(formatting.HOW_TO_DISMISS)]
    return "\n\n".join(filter(None, [*blocks, _bullets(formatting.unasked(check))]))


def _advice_blocks(advice: Advice) -> Iterator[str]:
    yield from _overview(advice)
    yield "## Recommendations"
    for item in items.worthwhile(advice):
        yield from _item(item, advice.summary)
    if trivia := items.trivia(advice):
        yield _prose(f"Also {trivia} {formatting.TRIVIA_IS_WHOLE}")
    if not advice.recommendations:
        yield formatting.no_advice(advice)
    yield from _doubts(advice)
    if advice.held:
        yield "## Held cuts"
        rows: list[list[tables.Cell]] = [[h.model, h.rule, h.columns, h.reason] for h in advice.held]
        yield _table(tables.Table("model rule columns reason", rows))
    if limits := [*advice.trust.blind_spots, *formatting.limits(advice.trust)]:
        yield "## How far to trust this"
        yield _bullets(limits)


def _overview(advice: Advice) -> Iterator[str]:
    summary = advice.summary
    yield f"# Advice for {_code(advice.project)}, {formatting.period(advice.window.start, advice.window.end)}"
    if advice.trust.synthetic:
        yield f"*{formatting.SYNTHETIC}*"
    yield from _warnings(formatting.warnings(advice.trust))
    yield f"**{_prose(formatting.headline(summary))}** {formatting.target(summary)}"
    yield _prose(f"{formatting.basis(advice)} {formatting.ASK}")
    yield from map(_prose, formatting.beyond_marts(summary))
    yield _prose(items.savings(advice))
    if advice.plan:
        yield "## The plan"
        rows: list[list[tables.Cell]] = [
            [number, step.title, formatting.percent(step.mart_coverage_after)]
            for number, step in enumerate(advice.plan, 1)
        ]
        yield _table(tables.Table("step change coverage_after", rows))


def _doubts(advice: Advice) -> Iterator[str]:
    if advice.doubts:
        yield "## Doubts, by the step that settles them"
        for step in doubts.steps(advice):
            yield "\n".join(
                f"- {_prose(doubts.explained(doubt))} ({_code(doubt.id)})" for doubt in step.doubts
            )
            yield f"**To settle:** {_prose(step.advice)}"
        yield _prose(doubts.HOW_TO_DISMISS)
    if suspected := advice.trust.suspected_machinery:
        yield "## Suspected machinery"
        yield _prose(doubts.suspicion(suspected))
        yield _fenced(suspected.setting, "toml")


def _item(item: Item, summary: Summary) -> Iterator[str]:
    yield f"### {item.rank}. {_prose(item.title)}"
    yield _prose(item.why)
    yield " · ".join([_code(item.id), *map(_prose, item.verdict(summary))])
    members = item.members if item.is_group else []
    parts = [" ".join([f"{member.title}.", member.why, *item.particulars(member)]) for member in members]
    yield _bullets([*parts, *item.caveats()])
    if statements := [member.statement for member in item.members if member.statement]:
        yield _fenced("\n".join(statements), "sql")


def _fenced(code: str, language: str) -> str:
    code = formatting.printable(code)
    fence = "```" + max(re.findall("`+", code), default="")
    return f"{fence}{language}\n{code}\n{fence}"


def _warnings(warnings: list[str]) -> list[str]:
    return [f"> **Warning:** {_prose(warning)}" for warning in warnings]


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {_prose(sentence)}" for sentence in sentences)


def _table(table: tables.Table) -> str:
    # A pipe ends a cell even inside a code span.
    rows = [[_prose(tables.shown(cell)).replace("|", r"\|") for cell in row] for row in table.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [table.labels, ["---"] * len(table.labels), *rows])


def _prose(prose: str) -> str:
    return "".join(
        _code(piece) if is_name else _escape(piece) for piece, is_name in formatting.spans(prose.strip())
    )


def _code(name: str) -> str:
    return "`" + formatting.one_line(name).replace("`", "'") + "`"


def _escape(text: str) -> str:
    return _MARKUP.sub(lambda found: "".join("\\" + character for character in found[0]), text)
