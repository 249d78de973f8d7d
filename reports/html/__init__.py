"""The report: one HTML file that needs no network, and no JavaScript except to search, sort and copy."""

import base64
import hashlib
import shlex
from collections import Counter
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from reports import doubts, formatting
from reports.document import Report
from reports.html import charts, matrices
from reports.html.lazy_details import LazyDetails
from reports.html.markup import Links, anchor, column_rows, diff_lines, prose


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    links = Links(report)
    environment.filters.update(
        anchor=anchor,
        prose=prose,
        linked=links.prose,
        model_link=links.model,
        diff_lines=diff_lines,
        shell=shlex.quote,
        tally=Counter,
        number="{:,}".format,
        percent=formatting.percent,
        day=formatting.day,
        sentence=formatting.sentence,
    )
    script = _asset("page.js")
    context: dict[str, Any] = {
        "report": report,
        "advice": report.advice,
        "summary": report.advice.summary,
        "since": report.since_last_week,
        "links": links,
        "details": LazyDetails(),
        "formatting": formatting,
        "doubts": doubts,
        "column_rows": column_rows,
        "charts": charts,
        "matrices": matrices,
        "style": _asset("page.css") + _asset("parts.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    environment.globals.update(context)
    return formatting.printable(environment.get_template("page.html").render())


def _asset(name: str) -> Markup:
    return Markup((resources.files(__name__) / "templates" / name).read_text(encoding="utf-8"))
