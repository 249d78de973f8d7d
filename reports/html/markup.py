"""The only places where the document's text becomes HTML other than through Jinja's escaping."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from html import escape
from urllib.parse import quote

from markupsafe import Markup

from reports import formatting
from reports.document import ColumnUsage, Recommendation, Report


def anchor(name: str) -> str:
    return quote(name, safe=":")


def prose(sentence: str) -> Markup:
    return Markup(formatting.NAME.sub(r"<code>\1</code>", escape(sentence)))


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
        fragments |= {doubt.id: f"doubt:{doubt.id}" for doubt in report.advice.doubts}
        self._fragments = {escape(name): anchor(fragment) for name, fragment in fragments.items()}
        # A large project says the same few things of thousands of columns.
        self.model, self.prose = cache(self._model), cache(self._prose)

    def _model(self, name: str) -> Markup:
        return Markup(self._link(escape(name)))

    def _prose(self, sentence: str) -> Markup:
        return Markup(formatting.NAME.sub(lambda name: self._link(name[1]), escape(sentence)))

    def _link(self, escaped_name: str) -> str:
        code, fragment = f"<code>{escaped_name}</code>", self._fragments.get(escaped_name)
        return f'<a href="#{fragment}">{code}</a>' if fragment else code


def column_rows(columns: list[ColumnUsage], links: Links) -> Markup:
    """Most of a large page is these rows; a template is too slow for them."""
    most = max(column.asks for column in columns) or 1
    return Markup(
        "\n".join(
            f'<tr><td class="name">{escape(c.name)}<td><i class="{c.status}"></i>{c.status}'
            f'<td style="--use:{100 * c.asks // most}%">{c.asks:,}<td>{c.people}'
            f"<td>{links.prose(formatting.sentence(c.reason))}"
            + (f" <small>{escape(', '.join(c.uses))}</small>" if c.uses else "")
            for c in sorted(columns, key=lambda column: -column.asks)
        )
    )
