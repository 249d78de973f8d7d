"""The summary as Block Kit. It leads with what changed, so that a quiet week's post is short.

The number of blocks is bounded, and each sentence is clipped, so that Slack's limits hold at any size.
"""

from collections.abc import Iterator
from html import escape
from itertools import groupby, islice
from typing import Any
from urllib.parse import quote

from reports import doubts, formatting, items, news, standing
from reports.addresses import address
from reports.document import Advice, Report
from reports.news import News

Message = dict[str, Any]
Block = dict[str, Any]

TOP = 3  # of each kind of news
# A text may have 3,000 characters, and escaping makes five of one: so 600 before it, less the frame.
LONG, SHORT = 380, 180
LONGEST_TEXT = LONGEST_LINK = 2900
LONGEST_ITEM_LINK = 1500


def compose(report: Report, report_url: str | None = None) -> Message:
    advice, week = report.advice, news.of_the_week(report)
    coverage = f"*{_mrkdwn(formatting.headline(advice.summary))}*"
    if advice.summary.mart_coverage is not None:
        trend = [standing.over_the_window(report), standing.in_the_last_week(report)]
        coverage = " ".join(filter(None, [coverage, *trend, formatting.target(advice.summary)]))
    warnings = [_section(f":warning: {_mrkdwn(each)}") for each in formatting.warnings(advice.trust)[:TOP]]
    if since := report.since_last_week:
        lead = f"Since {formatting.day(since.previous_end)}: {news.tally(week) or 'no change in the advice'}."
        story = [_section(f"*{lead}*"), *warnings, *_news(week, report_url), _section(coverage)]
        blocks = [*story, *_still_open(advice, week, report_url)]
    else:
        lead = _mrkdwn(formatting.headline(advice.summary))
        opening = [_section(coverage), _context(formatting.ASK), *warnings]
        blocks = [*opening, *_news(week, report_url), *_first_post(advice, report_url)]
    blocks.append(_footer(advice, report_url))
    return {"text": lead, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _first_post(advice: Advice, report_url: str | None) -> Iterator[Block]:
    work = items.worthwhile(advice)
    for item in work[:TOP]:
        yield _entry("•", item.title, item.why, _page(report_url, address(item.id)))
        yield _context(_mrkdwn(" · ".join([*item.verdict(advice.summary), f"`{item.id}`"])))
    if not work:
        yield _section(formatting.no_advice(advice))
    if rest := work[TOP:]:
        yield _section(f"The report has {formatting.count(len(rest), 'more recommendation')}.")
    for sentence in formatting.beyond_marts(advice.summary, formatting.NOTABLE_SHARE):
        yield _section(_mrkdwn(sentence))
    if step := doubts.best_step(advice):
        yield _section(f"*In doubt:* {_mrkdwn(step.reason, SHORT)}\n{_mrkdwn(step.advice)}")
    if suspected := advice.trust.suspected_machinery:
        yield _section(f"{_mrkdwn(doubts.suspicion(suspected))}\n{_mrkdwn(f'`{suspected.setting}`', SHORT)}")


def _news(week: list[News], report_url: str | None) -> Iterator[Block]:
    """The first few of each kind."""
    told = [each for _, kind in groupby(week, lambda each: each.state) for each in islice(kind, TOP)]
    for each in told:
        label = f"{each.state.capitalize()}:"
        detail = each.detail.removeprefix(f"{label} ")
        yield _entry(f"*{label}*", each.title, detail, _page(report_url, each.address))
    if untold := len(week) - len(told):
        yield _section(_linked(f"The report has {untold:,} more.", _page(report_url, address("news"))))


def _still_open(advice: Advice, week: list[News], report_url: str | None) -> Iterator[Block]:
    work, told = items.worthwhile(advice), {each.id for each in week}
    if rest := [item for item in work if item.id not in told]:
        number = formatting.count(len(rest), "recommendation" if rest == work else "other recommendation")
        yield _entry(f"{number} open, led by:", rest[0].title, "", _page(report_url, address(rest[0].id)))
    elif not work:
        yield _section(formatting.no_advice(advice))


def _entry(label: str, title: str, detail: str, url: str | None) -> Block:
    lines = [f"{label} {_linked(title, url)}", _mrkdwn(detail)]
    fitting = lines if sum(map(len, lines)) < LONGEST_TEXT else [f"{label} {_linked(title, None)}", lines[1]]
    return _section("\n".join(filter(None, fitting)))


def _page(report_url: str | None, address: str) -> str | None:
    url = report_url and report_url.partition("#")[0] + address
    return url if url and len(_escaped(url)) < LONGEST_ITEM_LINK else None


def _linked(title: str, url: str | None) -> str:
    text = _mrkdwn(title, SHORT)
    return f"<{_escaped(url)}|{text}>" if url else text


def _footer(advice: Advice, report_url: str | None) -> Block:
    parts = [_mrkdwn(f"`{advice.project}`", SHORT), formatting.period(advice.window.start, advice.window.end)]
    if advice.summary.monthly_savings:
        parts.append(
            _mrkdwn(f"possible savings: {formatting.savings(advice.summary.monthly_savings, advice.summary)}")
        )
    if frees := sum(step.frees for step in doubts.steps(advice) if not step.is_promise):
        parts.append(f"{formatting.count(frees, 'cut')} one step from being safe")
    if advice.trust.synthetic:
        parts.append("the log is synthetic")
    return _context(*([_link(report_url)] if report_url else []), " · ".join(parts))


def is_link(url: str) -> bool:
    return url.startswith(("https://", "http://")) and len(_link(url)) < LONGEST_LINK


def _link(url: str) -> str:
    return f"<{_escaped(url)}|Open the report>"


def _escaped(url: str) -> str:
    return escape(quote(url, safe="%/:?#=&+@,;"))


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
