"""From changes to a patch, or to files on disk."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from connectors.errors import InputError
from connectors.project import Node, Project
from usage_advisor.changes import (
    AddCalculation,
    AddColumns,
    AddLookups,
    Change,
    DropColumns,
    Materialize,
    NewFlatMart,
    NewMart,
    NewRollup,
    NewUnion,
    RemoveModels,
)
from usage_advisor.patches import journal
from usage_advisor.patches.edits import (
    add_columns,
    drop_columns,
    materialize,
    new_models,
    remove_models,
    staleness,
)
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.instructions import by_hand
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.workspace import Patch, Workspace
from usage_advisor.sql.quiet import quiet_sqlglot

Edit = Callable[[Workspace], None]
Check = Callable[[Models], None]


class Patcher:
    """`marts` are the models whose folder and style a new one takes after. `others` are BI tools' folders."""

    def __init__(
        self, project: Project, dialect: str, marts: Collection[Node], others: Sequence[Path] = ()
    ) -> None:
        if project.root is None:
            raise InputError(
                "The dbt project's files are needed, and only its artifacts were found. "
                "Give --dbt the folder with dbt_project.yml."
            )
        self._project, self._dialect, self._marts = project, dialect, marts
        self._root, self._others = project.root.resolve(), others
        self._models = self._read()

    @quiet_sqlglot()
    def preview(
        self, changes: Sequence[Change], first: Edit | None = None, last: Check | None = None
    ) -> Patch:
        """Writes nothing. Raises `Declined` unless every change can be made, and the `last` check passes."""
        self._check_idle()
        self.discard()
        if first:
            first(self._models.workspace)
        for change in changes:
            with self._declining(change):
                self._carry_out(change)
        try:
            if last:
                last(self._models)
        except Declined as error:
            raise Declined(f"Nothing was changed: {error.reason}.", error.reason) from error
        return self._models.workspace.patch()

    def write(self, changes: Sequence[Change], first: Edit | None = None, last: Check | None = None) -> Patch:
        """All of the changes, or none."""
        with journal.locked(self._root, self._others):
            self._models = self._read()
            patch = self.preview(changes, first, last)
            journal.write(self._root, patch.files, self._others)
        self._models = self._read()
        return patch

    def rehearse(self, cut: Change, first: Edit) -> None:
        """As `preview`, but on top of the edits so far, and leaving a model's SQL as it is."""
        self._check_idle()
        first(self._models.workspace)
        with self._declining(cut):
            if isinstance(cut, DropColumns):
                drop_columns.rehearse(self._models, cut)
            else:
                self._carry_out(cut)

    def is_as_compiled(self, names: Iterable[str]) -> bool:
        """Whether the files of these models are as the manifest has them, and no others may read them."""
        models = self._models
        return not (
            models.unknown_files or any(models.is_edited_by_team(models.named(name)) for name in names)
        )

    def discard(self) -> None:
        self._models.workspace.discard()

    def _check_idle(self) -> None:
        if journal.was_interrupted(self._root):
            raise InputError("An `advisor apply` is running or was cut short. Run it again to finish it.")

    @contextmanager
    def _declining(self, change: Change) -> Iterator[None]:
        try:
            yield
        except (Declined, RecursionError) as error:
            reason = str(error) if isinstance(error, Declined) else "its SQL is nested too deeply"
            raise Declined(by_hand(self._models, change, reason), reason) from error

    def _read(self) -> Models:
        return Models(self._project, self._dialect, Workspace(self._root, self._others))

    def _carry_out(self, change: Change) -> None:
        models = self._models
        match change:
            case NewMart():
                new_models.new_mart(models, change, self._marts)
            case NewFlatMart():
                new_models.new_flat_mart(models, change, self._marts)
            case NewUnion():
                new_models.new_union(models, change, self._marts)
            case AddLookups():
                add_columns.add_lookups(models, change)
            case NewRollup():
                new_models.new_rollup(models, change, self._marts)
            case AddColumns():
                add_columns.add_columns(models, change)
            case AddCalculation():
                add_columns.add_calculation(models, change)
            case DropColumns():
                staleness.check_unnamed(models, models.named(change.model), change.columns)
                drop_columns.drop_columns(models, change)
            case RemoveModels():
                remove_models.remove_models(models, change)
                staleness.check_unreferenced(models, change.models)
            case Materialize():
                materialize.materialize(models, change)
