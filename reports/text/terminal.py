"""Advice and usage for a person at a terminal. Everything goes to Rich as `Text`, never as markup."""

from collections import Counter
from functools import cache

from rich.console import Console
from rich.text import Text

from reports import doubts, formatting, items
from reports.document import Advice, Summary, Usage
from reports.items import Item
from reports.text import marts, tables
from reports.text.grid import Grid
from reports.text.usage import Section

TOP = 5  # recommendations and plan steps in the default view
MEMBERS = 3  # of a group, likewise
LINE_LENGTH = 100
GAUGE_LENGTH = 20
INDENT = " " * 4
STYLES = {
    **{"promote": "green", "prune": "magenta", "guard": "yellow"},
    **{"live": "green", "held": "yellow", "unused": "magenta"},
}


class Screen(Console):
    def say(self, prose: str, style: str = "", lead: str | Text = "") -> None:
        """Wrap a sentence, with its later lines hanging under the first."""
        indent = len(lead)
        for line in _text(prose, style).wrap(self, max(min(self.width, LINE_LENGTH) - indent, 20)):
            line.rstrip()
            self.print(Text.assemble(lead, line), soft_wrap=True)
            lead = " " * indent

    def verbatim(self, text: str, style: str) -> None:
        """Never wrapped or cut, so that it can be copied."""
        for line in formatting.printable(text).split("\n"):
            self.print(Text.assemble(INDENT, (line, style)), soft_wrap=True)

    def heading(self, title: str) -> None:
        self.line()
        self.say(title, "bold")

    def warn(self, warnings: list[str]) -> None:
        for warning in warnings:
            self.say(warning, lead=Text.assemble(("Warning:", "bold reverse yellow"), " "))
            self.line()

    def table(self, table: tables.Table) -> None:
        labels, rows = table.labels, [list(map(tables.shown, row)) for row in table.rows]
        filled = [place for place in range(len(labels)) if any(row[place] for row in rows)]
        styled = cache(lambda cell: _text(cell, STYLES.get(cell, "")))
        grid = Grid(
            header=[_text(labels[place], "bold") for place in filled],
            rows=[[styled(row[place]) for place in filled] for row in rows],
            is_number=[isinstance(table.rows[0][place], int) for place in filled],
        )
        self.line()
        self.print(grid, crop=False)


def _text(prose: str, style: str) -> Text:
    pieces = ((piece, "cyan" if is_name else "") for piece, is_name in formatting.spans(prose))
    return Text.assemble(*pieces, style=style)


def print_advice(advice: Advice, show_all: bool) -> None:
    screen, limit = Screen(), None if show_all else TOP
    _headline(screen, advice)
    for sentence in formatting.beyond_marts(advice.summary, 0 if show_all else formatting.NOTABLE_SHARE):
        screen.say(sentence)
    _plan(screen, advice, limit)
    _recommendations(screen, advice, show_all)
    if show_all:
        _doubts(screen, advice)
        _suspects(screen, advice)
        _held_and_limits(screen, advice)
        return
    _best_step(screen, advice)
    _suspects(screen, advice)
    if left_out := _left_out(advice):
        screen.line()
        screen.say(f"Not shown: {'; '.join(left_out)}. Add `--all` to see everything.")


def _recommendations(screen: Screen, advice: Advice, show_all: bool) -> None:
    worthwhile = items.worthwhile(advice)
    shown = worthwhile if show_all else worthwhile[:TOP]
    of_all = f"Top {len(shown)} of {len(worthwhile)} recommendations"
    if not shown:
        screen.heading(formatting.no_advice(advice))
    else:
        screen.heading("Recommendations" if shown == worthwhile else of_all)
    for item in shown:
        _item(screen, item, advice.summary, show_all)
    if show_all and (trivia := items.trivia(advice)):
        screen.line()
        screen.say(f"Also {trivia} {formatting.TRIVIA_IS_WHOLE}")
    if advice.trust.blind_spots and any(recommendation.category == "prune" for recommendation in shown):
        screen.line()
        screen.say(" ".join(advice.trust.blind_spots), lead=Text("Before you cut: ", "magenta"))


def _headline(screen: Screen, advice: Advice) -> None:
    summary = advice.summary
    screen.say(f"{advice.project}, {formatting.period(advice.window.start, advice.window.end)}", "bold")
    screen.say(f"{formatting.basis(advice)} {formatting.ASK}", "dim")
    if advice.trust.synthetic:
        screen.say(formatting.SYNTHETIC, "italic")
    screen.line()
    screen.warn(formatting.warnings(advice.trust))
    if summary.mart_coverage is None:
        screen.say(formatting.headline(summary), "bold")
    else:
        colour = "green" if formatting.is_on_target(summary) else "yellow"
        screen.say(
            formatting.target(summary), lead=Text(formatting.headline(summary) + " ", f"bold {colour}")
        )
    if savings := items.savings(advice):
        screen.say(savings)


def _plan(screen: Screen, advice: Advice, limit: int | None) -> None:
    if not advice.plan:
        return
    screen.heading("The plan, with coverage after each step")
    before = advice.summary.mart_coverage or 0
    screen.say("Today", "dim", _gauge(screen, before, before))
    for step in advice.plan[:limit]:
        screen.say(step.title, lead=_gauge(screen, before, step.mart_coverage_after))
        before = step.mart_coverage_after


def _gauge(screen: Screen, before: float, after: float) -> Text:
    had, has = round(before * GAUGE_LENGTH), round(after * GAUGE_LENGTH)
    full, empty = ("=", ".") if screen.options.ascii_only else ("━", "·")
    bar = (full * had, "blue"), (full * (has - had), "green"), (empty * (GAUGE_LENGTH - has), "dim")
    return Text.assemble(INDENT, *bar, (f"{formatting.percent(after):>5}  ", "bold"))


def _item(screen: Screen, item: Item, summary: Summary, whole: bool) -> None:
    if whole and item.rank > 1:
        screen.line()
    screen.say(item.title, "bold", Text(f"{item.rank:>2}. ", f"bold {STYLES[item.category]}"))
    verdict = formatting.sentence("; ".join(item.verdict(summary)))
    screen.say(verdict if item.is_group else f"{item.why} {verdict}", lead=INDENT)
    if item.is_group:
        _members(screen, item, whole)
    if whole or item.category == "prune":  # a cut is never shown without its caveats
        for sentence in item.caveats():
            screen.say(sentence, lead=INDENT)
    if whole:
        if item.first.mart and not item.is_group:
            screen.verbatim(marts.tree(item.first.mart), "cyan")
        for statement in filter(None, (member.statement for member in item.members)):
            screen.verbatim(statement, "cyan")
        screen.say(item.first.rank_reason, "dim", INDENT)
    screen.verbatim(formatting.one_line(item.id), "dim")


def _members(screen: Screen, item: Item, whole: bool) -> None:
    shown = item.members if whole else item.members[:MEMBERS]
    for member in shown:
        particulars = item.particulars(member) if whole or item.category == "prune" else []
        screen.say(" ".join([f"{member.title}.", member.why, *particulars]), lead=f"{INDENT}- ")
    if rest := len(item.members) - len(shown):
        screen.say(f"and {rest:,} more", lead=f"{INDENT}- ")


def _left_out(advice: Advice) -> list[str]:
    rest = Counter(item.category for item in items.worthwhile(advice)[TOP:])
    small = sum(item.first.is_trivial for item in items.items_of(advice))
    by_category = ", ".join(f"{number} to {category}" for category, number in rest.items())
    unread = sum(group.queries for group in advice.trust.not_understood)
    steps = len(advice.plan[TOP:])
    phrases = [
        (steps, formatting.count(steps, "more step") + " of the plan"),
        (rest, f"{formatting.count(rest.total(), 'more recommendation')} ({by_category})"),
        (small, formatting.count(small, "small item")),
        (advice.doubts, "the list of " + formatting.count(len(advice.doubts), "doubt")),
        (advice.held, formatting.count(len(advice.held), "held cut")),
        (unread, formatting.not_understood(unread, advice.summary)),
        (advice.trust.gaps, formatting.count(len(advice.trust.gaps), "gap") + " in the log"),
        (advice.trust.skipped_rules, formatting.count(len(advice.trust.skipped_rules), "skipped rule")),
    ]
    return [phrase for present, phrase in phrases if present]


def _best_step(screen: Screen, advice: Advice) -> None:
    if step := doubts.best_step(advice):
        screen.line()
        screen.say(f"{step.reason} {step.advice}", lead=Text("In doubt: ", "yellow"))


def _doubts(screen: Screen, advice: Advice) -> None:
    if not advice.doubts:
        return
    screen.heading("Doubts, by the step that settles them")
    for step in doubts.steps(advice):
        for doubt in step.doubts:
            screen.say(doubts.explained(doubt), lead="  - ")
            screen.verbatim(formatting.one_line(doubt.id), "dim")
        screen.say(step.advice, lead=Text(f"{INDENT}To settle: ", "yellow"))
        screen.line()
    screen.say(doubts.HOW_TO_DISMISS)


def _suspects(screen: Screen, advice: Advice) -> None:
    if suspected := advice.trust.suspected_machinery:
        screen.line()
        screen.say(doubts.suspicion(suspected))
        screen.verbatim(suspected.setting, "cyan")


def _held_and_limits(screen: Screen, advice: Advice) -> None:
    if advice.held:
        screen.heading("Held: cuts that the log suggests, but that cannot be shown safe")
    for held in advice.held:
        columns = f" ({', '.join(held.columns)})" if held.columns else ""
        screen.say(f"`{held.model}`{columns}: {held.reason}", lead="  - ")
    if limits := formatting.limits(advice):
        screen.heading("How far to trust this")
    for sentence in limits:
        screen.say(sentence, lead="  - ")


def print_usage(usage: Usage, sections: list[Section]) -> None:
    screen = Screen()
    screen.warn(usage.warnings)
    screen.say(f"Usage, {formatting.period(usage.window.start, usage.window.end)}", "dim")
    for section in sections:
        if section.title:
            screen.heading(section.title)
        for sentence in section.sentences:
            screen.say(sentence)
        for table in section.tables:
            screen.table(table)
        for point in section.points:
            screen.say(point, lead="  - ")
