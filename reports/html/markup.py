"""The only places where the document's text becomes HTML other than through Jinja's escaping."""

from html import escape, unescape

from markupsafe import Markup

from reports import formatting
from reports.addresses import address
from reports.document import Report


def prose(sentence: str) -> Markup:
    return Markup(formatting.NAME.sub(r"<code>\1</code>", escape(sentence)))


class Links:
    """Names that have a page become links to it."""

    def __init__(self, report: Report) -> None:
        advice = report.advice
        self._addresses = {
            **{rule.name: address("rule", rule.name) for rule in report.rules},
            **{table.name: address("table", table.name) for table in report.outside_dbt},
            **{doubt.id: address("doubt", doubt.id) for doubt in advice.doubts},
            **{item.id: address(item.id) for item in advice.recommendations},
            **{model.name: address("model", model.name) for model in report.models},
        }

    def name(self, name: str) -> Markup:
        code = Markup("<code>{}</code>").format(name)
        target = self._addresses.get(name)
        return Markup('<a href="{}">{}</a>').format(target, code) if target else code

    def prose(self, sentence: str) -> Markup:
        return Markup(formatting.NAME.sub(lambda found: self.name(unescape(found[1])), escape(sentence)))
