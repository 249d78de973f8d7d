"""The BI layer's half of a cut, written by each tool's module into the same workspace as dbt's half."""

import os
from collections.abc import Iterable
from pathlib import Path

from connectors.bi.record import Field, View
from connectors.bi.tool import Removal
from connectors.bi.tools import Source, tool_of
from connectors.errors import InputError
from usage_advisor.analysis.bi.cuts import BiCut, going_with
from usage_advisor.analysis.bi.things import tool_title
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Parts
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.workspace import Workspace
from usage_advisor.rules import phrases


def folders(usage: ProjectUsage) -> list[Path]:
    """In which a workspace may write, besides the dbt project."""
    sites = (source.site for source in usage.bi.sources)
    return [(site.folder / site.settings.path.expanduser()).resolve() for site in sites if site.settings.path]


def remove(usage: ProjectUsage, cuts: Iterable[Parts], workspace: Workspace) -> None:
    """Each cut is a `Finding.removes`. Raises `Declined`."""
    _edit(usage, going_with(usage.bi, cuts), workspace, hides=False)


def hide(usage: ProjectUsage, cuts: Iterable[Parts], workspace: Workspace) -> None:
    """What `remove` would take out."""
    _edit(usage, going_with(usage.bi, cuts), workspace, hides=True)


def _edit(usage: ProjectUsage, cut: BiCut, workspace: Workspace, *, hides: bool) -> None:
    for source in usage.bi.sources:
        removal, tool = _removal(cut, source), tool_of(source.site)
        if (edit := tool.hide if hides else tool.remove) and (removal.fields or removal.views):
            files = _Files(source, workspace)
            try:
                for path, text in edit(source.site, removal, files.read).items():
                    workspace.write(files.locate(path), text)
            except (InputError, Declined) as error:
                raise Declined(_by_hand(source, removal, str(error))) from error


class _Files:
    def __init__(self, source: Source, workspace: Workspace):
        self._site, self._workspace = source.site, workspace

    def locate(self, path: str) -> str:
        """From the dbt project. The folder that `[[bi]]` names may be a link, though nothing in it may."""
        folder, start = self._site.folder.resolve(), (self._site.settings.path or Path()).expanduser()
        file = folder / path
        if Path(path).is_relative_to(start):
            file = (folder / start).resolve() / Path(path).relative_to(start)
        return Path(os.path.relpath(file, self._workspace.root)).as_posix()

    def read(self, path: str) -> str:
        if (text := self._workspace.read(self.locate(path))) is None:
            raise InputError(f"{path} is gone")
        return text


def _removal(cut: BiCut, source: Source) -> Removal:
    return Removal(
        fields=[(field.view.record, field.record) for field in cut.fields if field.view.source is source],
        views=[view.record for view in cut.views if view.source is source],
        datasets=[dataset.record for dataset in cut.datasets if dataset.source is source],
    )


def _by_hand(source: Source, removal: Removal, reason: str) -> str:
    things: list[View | Field] = [*removal.views, *(field for _, field in removal.fields)]
    places = phrases.listed((f"`{each.name}` ({each.place})" for each in things), 8)
    return (
        f"Cannot edit {tool_title(source.tool)}'s files with certainty, so nothing was changed: "
        f"{reason.rstrip('.')}.\nBy hand: remove {places}, and run this again."
    )
