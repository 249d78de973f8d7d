"""Lightdash: fields and joins from the `meta` of dbt's models, and charts and dashboards as code."""

from functools import partial

from connectors.bi.entries import Faults, text_at
from connectors.bi.lightdash.content import Content
from connectors.bi.lightdash.edits import hide, remove
from connectors.bi.lightdash.tables import code_files, tables
from connectors.bi.lightdash.views import Views
from connectors.bi.record import BiModel
from connectors.bi.tool import Site, Tool


def read(site: Site) -> BiModel:
    faults, files = Faults(), partial(text_at, site.folder)
    code = code_files(site, files, faults)
    views = Views(tables(site, files, code, faults), faults)
    content = Content(code, views, faults)
    return BiModel(
        views=(*views.views, *content.calculations),
        datasets=tuple(views.datasets),
        dashboards=tuple(content.dashboards),
        unreadable=tuple(faults),
    )


TOOL = Tool(read=read, remove=remove, hide=hide, needs_path=False)
