"""The figures and sentences that several renderings share, so that they all say the same."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from reports.document import (
    Adoption,
    Advice,
    DemandShare,
    Evidence,
    Reader,
    Summary,
    Trust,
)
from reports.document.usage import Reading, Role

SYNTHETIC = "This log is synthetic: the company, its people and their queries are invented."
ASK = "An ask is one reader running one query on one day."
QUIET = "No advice is new, growing, done or withdrawn."
TRIVIA_IS_WHOLE = "`--format json` and `--format csv` list them."
HOW_TO_PLACE = "If they are not marts, place them under [layers] in advisor.toml."
NOTABLE_SHARE = 0.05  # of the asks, below which a short view does not say where they fall
ROLES: dict[Role, str] = {
    "reads": "reads it",
    "peeks": "peeks, with select *",
    "earlier": "before the window",
    "failed": "failed queries",
    "monitors": "monitoring",
    "machinery": "machinery",
}
CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}
NAME = re.compile("`([^`]+)`")

# Control characters drive terminals, and direction overrides make text read as something else.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return re.sub("[\t\n]+", " ", printable(text))


def spans(prose: str) -> Iterator[tuple[str, bool]]:
    """The pieces of a sentence, and whether each is a name, which stood between backticks."""
    for index, piece in enumerate(NAME.split(one_line(prose))):
        if piece:
            yield piece, index % 2 == 1


def sentence(clause: str) -> str:
    """Reasons are clauses, made to follow "Live:" or "Held:". This makes one stand alone."""
    return clause[:1].upper() + clause[1:].removesuffix(".") + "." if clause else ""


def percent(share: float | None) -> str:
    """Never rounds to all or nothing: "100% understood" must mean every query."""
    if share is None:
        return "n/a"
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def money(amount: float, currency: str, *, cents: bool = False) -> str:
    """With `cents`, amounts that are subtracted from one another still add up."""
    figure = f"{amount:,.2f}" if cents or abs(amount) < 10 else f"{amount:,.0f}"
    return CURRENCY_SIGNS[currency] + figure if currency in CURRENCY_SIGNS else f"{figure} {currency}"


def day(when: date | None) -> str:
    return f"{when.day} {when:%b %Y}" if when else "never"


def period(start: date, end: date) -> str:
    return day(end) if start == end else f"{day(start).removesuffix(f' {end.year}')} to {day(end)}"


def is_on_target(summary: Summary) -> bool:
    return summary.mart_coverage is not None and summary.mart_coverage >= summary.coverage_target


def headline(summary: Summary) -> str:
    if summary.mart_coverage is None:
        return "No consumer read this project's models in the window."
    return f"Marts answer {percent(summary.mart_coverage)} of asks."


def target(summary: Summary) -> str:
    verb = "That meets the target of" if is_on_target(summary) else "The target is"
    return f"{verb} {percent(summary.coverage_target)} (80-90% is healthy)."


def basis(advice: Advice) -> str:
    summary = advice.summary
    return (
        f"{count(summary.queries, 'query', 'queries')}, of which {summary.consumer_queries:,} by consumers "
        f"({percent(summary.understood_share)} understood): {count(summary.asks, 'ask')}, "
        f"{count(summary.people, 'person', 'people')}, {count(summary.models, 'model')}."
    )


def savings(amount: float, summary: Summary) -> str:
    return f"{'about ' if summary.cost_is_estimate else ''}{money(amount, summary.currency)} a month"


def joins_removed(number: int, summary: Summary) -> str:
    if not (number and summary.joins):
        return ""
    return f"spares {percent(number / summary.joins)} of consumers' joins"


def no_advice(advice: Advice) -> str:
    """Good news, unless there was too little to go on."""
    if advice.hidden:
        return f"Nothing here, but --rule or --select leaves out {count(advice.hidden, 'recommendation')}."
    if advice.summary.mart_coverage is None or warnings(advice.trust):
        return "No advice from this input."
    if advice.held:
        return "Nothing to do: no change is called for, and no cut can be shown safe."
    return "Nothing to do: no change is called for. Well kept."


def demand(evidence: Evidence) -> str:
    if not evidence.asks:
        return f"No asks in the window; last read: {day(evidence.last_read)}."
    people = [count(evidence.people, "person", "people")] if evidence.people else []
    dashboards = [count(evidence.dashboards, "dashboard")] if evidence.dashboards else []
    who = " and ".join(people + dashboards)
    asks = f"{count(evidence.asks, 'ask')} ({count(evidence.queries or 0, 'query', 'queries')})"
    days = f"on {count(evidence.days or 0, 'day')}; last read {day(evidence.last_read)}."
    return f"{asks} from {who} {days}" if who else f"{asks} {days}"


def through(reader: Reader) -> str:
    unknown = "own SQL" if reader.kind == "person" else reader.kind
    return ", ".join(filter(None, [reader.tool, reader.dashboard])) or unknown


def through_or_role(reading: Reading) -> str:
    return through(reading) if reading.role == "reads" else f"{through(reading)}: {ROLES[reading.role]}"


def join_keys(on: list[tuple[str, str]]) -> str:
    return ", ".join(left if left == right else f"{left} = {right}" for left, right in on)


def names(found: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in found)


def few(found: list[str], most: int = 3) -> str:
    return names(found[:most]) + (f" and {len(found) - most:,} more" if found[most:] else "")


def beyond_marts(summary: Summary, least_share: float = 0) -> list[str]:
    """The demand that coverage leaves out, or takes on trust."""
    kinds = [
        (summary.outside_dbt, "tables outside dbt, which coverage leaves out", ""),
        (summary.marts_by_default, "models that are marts only by default", f" {HOW_TO_PLACE}"),
    ]
    return [
        f"{percent(share.share)} of asks read {what}{_most_read(share)}.{remedy}"
        for share, what, remedy in kinds
        if share.asks and share.share >= least_share
    ]


def _most_read(share: DemandShare) -> str:
    tables = [f"`{table.name}` ({count(table.asks, 'ask')})" for table in share.most_read[:3]]
    return f": most of all {', '.join(tables)}" if tables else ""


def warnings(trust: Trust) -> list[str]:
    """What makes the advice wrong or incomplete, to be shown before it."""
    failures = [
        f"The rule `{rule}` failed ({error.rstrip('.')}), so its advice is missing. Please report it."
        for rule, error in trust.failed_rules.items()
    ]
    return [*trust.warnings, *failures]


def not_understood(queries: int, summary: Summary) -> str:
    """The summary's share is of the window's successful queries, so it may be whole beside these."""
    which = "failed or older " if summary.understood_share == 1 else ""
    return f"{count(queries, f'{which}query', f'{which}queries')} not understood"


def limits(advice: Advice) -> list[str]:
    """What the advice could not take into account."""
    trust = advice.trust
    return [
        *(f"The log has no data for {period(gap.start, gap.end)}." for gap in trust.gaps),
        *(
            f"{not_understood(group.queries, advice.summary)}: {group.cause.rstrip('.')}."
            + (
                f" What that might need of {names(group.models)} is held; any cut advised there stands."
                if group.models
                else ""
            )
            for group in trust.not_understood
        ),
        *(
            f"The rule `{rule}` was skipped: {lack.rstrip('.')}."
            for rule, lack in trust.skipped_rules.items()
        ),
        *([f"{count(trust.dismissed, 'recommendation')} dismissed."] if trust.dismissed else []),
    ]


def adoption(moved: Adoption) -> str:
    asks = moved.asks_on_model + moved.asks_on_target
    if not asks:
        return f"Nobody read `{moved.target}` or `{moved.model}` in the last seven days."
    return (
        f"`{moved.target}` took {percent(moved.asks_on_target / asks)} of {count(asks, 'ask')} in the last "
        f"seven days; {moved.asks_on_model or 'none'} still went to `{moved.model}`."
    )
