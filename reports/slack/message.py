"""The summary as Block Kit. It leads with what changed, so that a quiet week's post is short.

The number of blocks is fixed, and each sentence is clipped, so that Slack's limits hold at any size.
"""

from collections.abc import Iterator
from html import escape
from typing import Any
from urllib.parse import quote

from reports import doubts, formatting, items
from reports.document import Advice, Report, SinceLastWeek, Summary
from reports.items import Item

Message = dict[str, Any]
Block = dict[str, Any]

TOP = 3  # of each kind of news
# A text may have 3,000 characters, and escaping makes five of one: so 600 before it, less the frame.
LONG, SHORT = 380, 180
LONGEST_LINK = 2900


def compose(report: Report, report_url: str | None = None) -> Message:
    advice, since = report.advice, report.since_last_week
    headline = _mrkdwn(f"{formatting.headline(advice.summary)} {formatting.movement(report)}".strip())
    target = formatting.target(advice.summary) if advice.summary.mart_coverage is not None else ""
    blocks = [
        _section(f"*{headline}* {target}".strip()),
        *(_section(f":warning: {_mrkdwn(warning)}") for warning in formatting.warnings(advice.trust)[:TOP]),
        *(_news(advice, since) if since else _first_post(advice)),
        _footer(advice, report_url),
    ]
    return {"text": headline, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _first_post(advice: Advice) -> Iterator[Block]:
    listed = items.items_of(advice)
    for item in listed[:TOP]:
        yield from _recommendation(item, advice.summary)
    if not advice.recommendations:
        yield _section(formatting.no_advice(advice))
    if rest := listed[TOP:]:
        yield _section(f"The report has {formatting.count(len(rest), 'more recommendation')}.")
    for sentence in formatting.beyond_marts(advice.summary, formatting.NOTABLE_SHARE):
        yield _section(_mrkdwn(sentence))
    if step := doubts.best_step(advice):
        yield _section(f"*In doubt:* {_mrkdwn(step.reason, SHORT)}\n{_mrkdwn(step.advice)}")
    if suspected := advice.trust.suspected_machinery:
        yield _section(f"{_mrkdwn(doubts.suspicion(suspected))}\n{_mrkdwn(f'`{suspected.setting}`', SHORT)}")


def _news(advice: Advice, since: SinceLastWeek) -> Iterator[Block]:
    told, news, listed = [], set(), items.items_of(advice)
    for label, ids in (("New", since.new), ("Growing", since.growing)):
        found = [i for i in items.worthwhile(advice) if any(member.id in ids for member in i.members)]
        found = [item for item in found if item.id not in news]
        news |= {item.id for item in found}
        for item in found[:TOP]:
            told.append(item.id)
            yield from _recommendation(item, advice.summary, f"*{label}:* ")
    yield from _list("Resolved", [item.title for item in since.resolved])
    yield from _list("Adoption", [formatting.adoption(moved) for moved in since.adoption])

    quiet = "" if told or since.resolved else formatting.QUIET + " "
    if rest := [item for item in listed if item.id not in told]:
        still_open = formatting.count(len(rest), "other recommendation" if told else "recommendation")
        untold = len(news) - len(told)
        of_them = f" ({untold:,} of them new or growing)" if untold else ""
        yield _section(f"{quiet}{still_open} open{of_them}, led by: {_mrkdwn(rest[0].title)}")
    elif not told:
        yield _section(formatting.no_advice(advice))


def _recommendation(item: Item, summary: Summary, label: str = "") -> Iterator[Block]:
    yield _section(f"{label or '• '}{_mrkdwn(item.title, SHORT)}\n{_mrkdwn(item.why)}")
    yield _context(_mrkdwn(" · ".join([*item.verdict(summary), f"`{item.id}`"])))


def _list(title: str, sentences: list[str]) -> Iterator[Block]:
    if sentences:
        more = f" (first {TOP} of {len(sentences):,})" if sentences[TOP:] else ""
        lines = [f"• {_mrkdwn(sentence, SHORT)}" for sentence in sentences[:TOP]]
        yield _section("\n".join([f"*{title}*{more}", *lines]))


def _footer(advice: Advice, report_url: str | None) -> Block:
    parts = [_mrkdwn(f"`{advice.project}`", SHORT), formatting.period(advice.window.start, advice.window.end)]
    if advice.summary.monthly_savings:
        parts.append(
            _mrkdwn(f"possible savings: {formatting.savings(advice.summary.monthly_savings, advice.summary)}")
        )
    if frees := sum(step.frees for step in doubts.steps(advice)):
        parts.append(f"{formatting.count(frees, 'cut')} one step from being safe")
    if advice.trust.synthetic:
        parts.append("the log is synthetic")
    return _context(*([_link(report_url)] if report_url else []), " · ".join(parts))


def is_link(url: str) -> bool:
    return url.startswith(("https://", "http://")) and len(_link(url)) < LONGEST_LINK


def _link(url: str) -> str:
    return f"<{escape(quote(url, safe='%/:?#=&+@,;'))}|Open the report>"


def _section(mrkdwn: str) -> Block:
    return {"type": "section", "text": _text(mrkdwn)}


def _context(*mrkdwn: str) -> Block:
    return {"type": "context", "elements": [_text(part) for part in mrkdwn]}


def _text(mrkdwn: str) -> Block:
    # Unless verbatim, Slack makes links and mentions of plain words.
    return {"type": "mrkdwn", "text": mrkdwn, "verbatim": True}


def _mrkdwn(prose: str, room: int = LONG) -> str:
    result = "".join(
        f"`{piece}`" if is_name else " ".join(map(_literal, piece.replace("`", "'").split(" ")))
        for piece, is_name in formatting.spans(prose)
    )
    if len(result) > room:
        result = result[:room] + "…"
        result += "`" * (result.count("`") % 2)
    return escape(result, quote=False)


def _literal(word: str) -> str:
    """Slack has no escape for its formatting marks, so a word that has one goes between backticks."""
    return f"`{word}`" if set(word) & set("*_~@") else word
