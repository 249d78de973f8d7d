"""Advice and usage as GitHub-flavoured Markdown, for a pull request, a ticket or a job summary."""

import re
from collections.abc import Iterable, Iterator

from reports import doubts, formatting, items
from reports.document import Advice, Summary, Usage
from reports.items import Item
from reports.text import marts, tables
from reports.text.usage import Section

# Underscores inside a word open nothing, and stay as they are for the sake of the raw text.
_MARKUP = re.compile(r"[\\`*\[\]<&~#$@]|(?<!\w)_+|^[-+>]|:(?=//)|(?<=www)\.")


def advice(advice: Advice) -> str:
    return "\n\n".join(filter(None, _advice_blocks(advice)))


def usage(usage: Usage, sections: list[Section]) -> str:
    blocks = [
        f"# Usage, {formatting.period(usage.window.start, usage.window.end)}",
        *warnings(usage.warnings),
    ]
    for section in sections:
        blocks += [f"## {prose(section.title)}"] if section.title else []
        blocks += [*map(prose, section.sentences), *map(table, section.tables)]
        blocks += ["\n".join(f"- {prose(point)}" for point in section.points)] if section.points else []
    return "\n\n".join(blocks)


def _advice_blocks(advice: Advice) -> Iterator[str]:
    yield from _overview(advice)
    yield "## Recommendations"
    for item in items.worthwhile(advice):
        yield from _item(item, advice.summary)
    if trivia := items.trivia(advice):
        yield prose(f"Also {trivia} {formatting.TRIVIA_IS_WHOLE}")
    if not advice.recommendations:
        yield formatting.no_advice(advice)
    yield from _doubts(advice)
    if advice.held:
        yield "## Held cuts"
        rows: list[list[tables.Cell]] = [[h.model, h.rule, h.columns, h.reason] for h in advice.held]
        yield table(tables.Table("model rule columns reason", rows))
    if limits := [*advice.trust.blind_spots, *formatting.limits(advice)]:
        yield "## How far to trust this"
        yield bullets(limits)


def _overview(advice: Advice) -> Iterator[str]:
    summary = advice.summary
    yield f"# Advice for {_code(advice.project)}, {formatting.period(advice.window.start, advice.window.end)}"
    if advice.trust.synthetic:
        yield f"*{formatting.SYNTHETIC}*"
    yield from warnings(formatting.warnings(advice.trust))
    yield f"**{prose(formatting.headline(summary))}** {formatting.target(summary)}"
    yield prose(f"{formatting.basis(advice)} {formatting.ASK}")
    yield from map(prose, formatting.beyond_marts(summary))
    yield prose(items.savings(advice))
    if advice.plan:
        yield "## The plan"
        rows: list[list[tables.Cell]] = [
            [number, step.title, formatting.percent(step.mart_coverage_after)]
            for number, step in enumerate(advice.plan, 1)
        ]
        yield table(tables.Table("step change coverage_after", rows))


def _doubts(advice: Advice) -> Iterator[str]:
    if advice.doubts:
        yield "## Doubts, by the step that settles them"
        for step in doubts.steps(advice):
            yield "\n".join(
                f"- {prose(doubts.explained(doubt))} ({_code(doubt.id)})" for doubt in step.doubts
            )
            yield f"**To settle:** {prose(step.advice)}"
        yield prose(doubts.HOW_TO_DISMISS)
    if suspected := advice.trust.suspected_machinery:
        yield "## Suspected machinery"
        yield prose(doubts.suspicion(suspected))
        yield _fenced(suspected.setting, "toml")


def _item(item: Item, summary: Summary) -> Iterator[str]:
    yield f"### {item.rank}. {prose(item.title)}"
    yield prose(item.why)
    yield " · ".join([_code(item.id), *map(prose, item.verdict(summary))])
    members = item.members if item.is_group else []
    parts = [" ".join([f"{member.title}.", member.why, *item.particulars(member)]) for member in members]
    yield bullets([*parts, *item.caveats()])
    if (mart := item.first.mart) and not item.is_group:
        yield _fenced(marts.tree(mart), "text")
        yield from ("<details><summary>The model's SQL</summary>", _fenced(mart.sql, "sql"), "</details>")
    if statements := [member.statement for member in item.members if member.statement]:
        yield _fenced("\n".join(statements), "sql")


def _fenced(code: str, language: str) -> str:
    code = formatting.printable(code)
    fence = "```" + max(re.findall("`+", code), default="")
    return f"{fence}{language}\n{code}\n{fence}"


def warnings(sentences: list[str]) -> list[str]:
    return [f"> **Warning:** {prose(warning)}" for warning in sentences]


def bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {prose(sentence)}" for sentence in sentences)


def table(source: tables.Table) -> str:
    # A pipe ends a cell even inside a code span.
    rows = [[prose(tables.shown(cell)).replace("|", r"\|") for cell in row] for row in source.rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [source.labels, ["---"] * len(source.labels), *rows])


def prose(sentence: str) -> str:
    return "".join(
        _code(piece) if is_name else _escape(piece) for piece, is_name in formatting.spans(sentence.strip())
    )


def _code(name: str) -> str:
    return "`" + formatting.one_line(name).replace("`", "'") + "`"


def _escape(text: str) -> str:
    return _MARKUP.sub(lambda found: "".join("\\" + character for character in found[0]), text)
