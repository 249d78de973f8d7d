"""The report: one HTML file that loads nothing.

The templates write its summary, which reads without JavaScript. The script draws every other page from the
data that `packing` embeds.
"""

import base64
import hashlib
import shlex
from importlib import resources

import jinja2
from markupsafe import Markup

from reports import doubts, formatting, items, news, standing
from reports.addresses import address
from reports.document import Report
from reports.html import charts, joins
from reports.html.bundling import bundle
from reports.html.markup import Links, prose
from reports.html.packing import archive

_STYLE_SHEETS = ("frame", "parts", "summary", "lineage")


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    links, script = Links(report), bundle("main.js")
    environment.filters.update(
        prose=prose,
        linked=links.prose,
        name_link=links.name,
        shell=shlex.join,
        number="{:,}".format,
        percent=formatting.percent,
        day=formatting.day,
        sentence=formatting.sentence,
    )
    environment.globals.update(
        report=report,
        advice=report.advice,
        summary=report.advice.summary,
        work=items.worthwhile(report.advice),
        address=address,
        charts=charts,
        doubts=doubts,
        formatting=formatting,
        items=items,
        joins=joins,
        news=news,
        standing=standing,
        archive=archive(report),
        style=Markup("".join(map(_style_sheet, _STYLE_SHEETS))),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return formatting.printable(environment.get_template("page.html").render())


def _style_sheet(name: str) -> str:
    return (resources.files(__name__) / "style" / f"{name}.css").read_text(encoding="utf-8")
