"""From a LookML project's files to the record."""

from collections import defaultdict
from functools import partial

from connectors.bi.files import read_text
from connectors.bi.looker.dashboards import read_dashboards, read_test
from connectors.bi.looker.explores import read_explore, view_of
from connectors.bi.looker.merging import Merged, Merger
from connectors.bi.looker.project import LookmlProject
from connectors.bi.looker.views import Templates, ViewReader
from connectors.bi.record import BiModel, Unreadable, View
from connectors.bi.tool import Site


def read(site: Site) -> BiModel:
    texts = partial(text_of, site)
    project = LookmlProject(site, texts)
    model = Definitions(project).model + _triggers_and_tests(project)
    for path in project.dashboards:
        text = texts(path)
        model += read_dashboards(text, path) if isinstance(text, str) else BiModel(unreadable=(text,))
    return model


class Definitions:
    """The views and explores: `model` has their records, in the order of `views` and `explores`."""

    def __init__(self, project: LookmlProject):
        view_merger, explore_merger = Merger(project, "view"), Merger(project, "explore")
        self.views = [view for view in view_merger.merged() if not view.is_template]
        self.explores = [explore for explore in explore_merger.merged() if not explore.is_template]
        templates = Templates(project, self.views)
        reader, tables = ViewReader(project, templates), _other_tables(self.explores)
        views = tuple(reader.read(view, tables[view.node.name]) for view in self.views)
        unreadable = [*view_merger.unreadable.values(), *explore_merger.unreadable.values()]
        queried = {
            node.name for view in self.views for node in view.node.walk() if node.key == "explore_source"
        }
        self.model = BiModel(
            views=views,
            datasets=tuple(
                read_explore(each, templates, project.read_only, queried) for each in self.explores
            ),
            unreadable=tuple(dict.fromkeys([*project.unreadable, *unreadable, *reader.unreadable])),
        )


def text_of(site: Site, path: str) -> str | Unreadable:
    text = read_text(site.folder, path)
    return text.replace("\r\n", "\n") if isinstance(text, str) else text


def _other_tables(explores: list[Merged]) -> dict[str, list[str]]:
    """By view: an explore or a join may give it another table."""
    tables: dict[str, list[str]] = defaultdict(list)
    for explore in explores:
        for node in (explore.node, *explore.node.all("join")):
            tables[view_of(node)] += node.listed("sql_table_name")
    return tables


def _triggers_and_tests(project: LookmlProject) -> BiModel:
    """A datagroup's trigger reads tables as a derived table with no fields would."""
    templates = Templates(project, ())
    triggers = (
        View(name=f"datagroup {group.name}", place=group.place, queries=(*templates.sql(sql, ""),))
        for group in project.nodes("datagroup", project.files)
        for sql in group.listed("sql_trigger")
    )
    return BiModel(
        views=tuple(triggers), dashboards=tuple(map(read_test, project.nodes("test", project.files)))
    )
