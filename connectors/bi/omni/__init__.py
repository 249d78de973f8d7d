"""Omni: the shared model as its git integration writes it, with any workbooks that are kept beside it."""

from collections.abc import Iterator
from functools import partial

from connectors.bi.entries import Faults, text_at
from connectors.bi.omni.edits import hide, remove
from connectors.bi.omni.files import models
from connectors.bi.omni.topics import datasets
from connectors.bi.omni.views import Views
from connectors.bi.omni.workbooks import workbooks
from connectors.bi.record import BiModel, Place
from connectors.bi.tool import Site, Tool


def read(site: Site) -> BiModel:
    faults = Faults()
    model = sum(_models(site, faults), BiModel())
    if not model.views:
        faults.add(Place(str(site.settings.path)), "it holds no Omni view")
    return model + BiModel(unreadable=tuple(faults))


def _models(site: Site, faults: Faults) -> Iterator[BiModel]:
    for files in models(site, partial(text_at, site.folder), faults):
        views = Views(files, site.project, faults)
        topics, content = tuple(datasets(files, views, faults)), tuple(workbooks(files, views, faults))
        yield BiModel(views=views.finished(), datasets=topics, dashboards=content)


TOOL = Tool(read=read, remove=remove, hide=hide, dataset_noun="topic")
