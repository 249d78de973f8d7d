"""The only places where the document's text becomes HTML other than through Jinja's escaping."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from html import escape
from urllib.parse import quote

from markupsafe import Markup

from reports import words
from reports.document import Recommendation, Report


def anchor(name: str) -> str:
    return quote(name, safe=":")


def prose(sentence: str) -> Markup:
    return _with_names(sentence, _code)


def diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each line of a unified diff, after its CSS class."""
    for line in diff.splitlines(keepends=True):
        is_heading = line.startswith(("+++ ", "--- ", "@@ ", "diff "))
        yield "heading" if is_heading else {"+": "added", "-": "removed"}.get(line[0], ""), line


class Links:
    """Names that the page has an entry for become links to it."""

    def __init__(self, report: Report) -> None:
        self.recommendations = {item.id: item for item in report.advice.recommendations}
        self.advice_on: dict[str, list[Recommendation]] = defaultdict(list)
        for item in report.advice.recommendations:
            self.advice_on[item.model].append(item)
        fragments = {model.name: f"model:{model.name}" for model in report.models}
        fragments |= {id: id for id in self.recommendations}
        self._links = {name: f'<a href="#{anchor(to)}">{_code(name)}</a>' for name, to in fragments.items()}

    def model(self, name: str) -> Markup:
        return Markup(self._link(name))

    def prose(self, sentence: str) -> Markup:
        return _with_names(sentence, self._link)

    def _link(self, name: str) -> str:
        return self._links.get(name) or _code(name)


def _code(name: str) -> str:
    return f"<code>{escape(name)}</code>"


def _with_names(sentence: str, show: Callable[[str], str]) -> Markup:
    pieces = words.spans(sentence)
    return Markup("".join(show(piece) if is_name else escape(piece) for piece, is_name in pieces))
