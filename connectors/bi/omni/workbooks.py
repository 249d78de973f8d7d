"""The workbooks that Omni keeps in git, as `__documents/*/document.json`."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from connectors.bi.entries import Entry, Faults
from connectors.bi.omni.files import ModelFiles
from connectors.bi.omni.views import Views
from connectors.bi.record import Dashboard, Tile


def workbooks(files: ModelFiles, views: Views, faults: Faults) -> Iterator[Dashboard]:
    for entry in files.workbooks:
        with faults.caught(entry.document.text):
            queries = entry["queryPresentations"]["data"].children()
            tiles = [tile for query in queries for tile in _tiles(query, views)]
            if fields := views.qualified(entry["controls"]):
                tiles.append(Tile(title="filters", place=entry["controls"].place, fields=fields))
            id = PurePosixPath(entry.document.path).parent.name
            yield Dashboard(id=id, title=entry["name"].text or id, place=entry.place, tiles=tuple(tiles))


def _tiles(entry: Entry, views: Views) -> Iterator[Tile]:
    query, title = entry["query"], entry["name"].text
    if written := views.sql(query["userEditedSQL"], query["table"].name, is_query=True):
        yield from (Tile(title=title, place=entry.place, sql=sql) for sql in written)
    else:
        topic = query["join_paths_from_topic_name"].name or None
        yield Tile(title=title, place=entry.place, dataset=topic, fields=views.qualified(query))
