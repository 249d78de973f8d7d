"""Asks the impact engine what the edits in a workspace would break."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from connectors.names import TableName
from connectors.project import Node, NodeKind
from usage_advisor.advice.effect_words import sentence
from usage_advisor.analysis.name_search import Text
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Reference, SqlReference
from usage_advisor.impact.effects import Code, Effect, Severity
from usage_advisor.impact.engine import ImpactEngine
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.properties import paths

_CLASHES = (Code.AMBIGUOUS_COLUMN, Code.SHIFTED_COLUMNS, Code.SHADOWED_TABLE)


@dataclass
class _State:
    """How a project's files differ from its manifest."""

    sql: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    tables: dict[str, str] = field(default_factory=dict)


class Verifier:
    """`dismissed` has the ids of the effects that the team accepts."""

    def __init__(self, usage: ProjectUsage, dismissed: Collection[str] = ()):
        self._usage, self._dismissed, self._engine = usage, dismissed, ImpactEngine(usage)

    def verify(self, models: Models, *, force: bool) -> list[str]:
        """Raises `Declined`, or gives a note on each query to mend and each model to build anew."""
        effects = self._effects(models)
        hurting = [effect for effect in effects if self._matters(effect, models)]
        for effect in hurting:
            is_forceable = _is_clash_in_log(effect) or effect.severity is Severity.CANNOT_TELL
            if not is_forceable:
                raise Declined(f"it would break something. {sentence(effect).rstrip('.')}")
            if not force and (effect.is_unattended or effect.severity is Severity.CANNOT_TELL):
                raise Declined(f"it may break something. {sentence(effect)} Then pass --force")
        return list(map(sentence, [*hurting, *(each for each in effects if _needs_refresh(each, models))]))

    def _effects(self, models: Models) -> list[Effect]:
        """What the team's own edits since the manifest break is not this one's doing."""
        effects = self._of(self._state(models))
        if any(effect.fails for effect in effects):
            with models.workspace.as_found():
                known = {effect.id for effect in self._of(self._state(models)) if effect.fails}
            return [effect for effect in effects if effect.id not in known]
        return effects

    def _of(self, state: _State) -> list[Effect]:
        return self._engine.of_edit(state.sql, state.removed, state.tables) if state != _State() else []

    def _matters(self, effect: Effect, models: Models) -> bool:
        """A test that counts the columns would fail the build."""
        is_taken_along = effect.dependents and all(_goes_too(each, models) for each in effect.dependents)
        is_on_width = effect.code is Code.SHIFTED_COLUMNS and not effect.facts.get("is_one_off")
        hurts = effect.fails or is_on_width or effect.code is Code.NEW_VERSIONS
        return hurts and not is_taken_along and effect.id not in self._dismissed

    def _state(self, models: Models) -> _State:
        state = _State()
        ours = (node for node in models.edited() if not models.is_edited_by_team(node))
        spelled = Text(" ".join(models.text(node) or "" for node in ours))
        for node in models.edited():
            if models.text(node) is None:
                # What our edit reads is taken to be there, or that fault would hide every other.
                is_read = models.is_edited_by_team(node) and spelled.spells(node.name.lower())
                state.removed += [node.name] if node.name in self._usage.by_name and not is_read else []
            else:
                with suppress(Declined):  # by the team: an edit of ours has been parsed already
                    state.sql[node.name] = models.compiled(node)
        for node in _new_models(models):
            with suppress(Declined):
                state.sql[node.name], state.tables[node.name] = models.compiled(node), node.table or ""
        return state


def _new_models(models: Models) -> Iterator[Node]:
    """Each is taken to be built beside the others of its folder."""
    if not (new := [path for path in models.workspace.created() if path.endswith(".sql")]):
        return
    own = set(paths(models.workspace, ".sql", kinds=("model",)))
    built = [node for node in models.project.nodes.values() if node.kind is NodeKind.MODEL and node.table]
    for path in map(PurePosixPath, own.intersection(new)):
        beside = next((node.table for node in built if PurePosixPath(node.path).parent == path.parent), None)
        table = TableName.of(beside).beside(path.stem) if beside else f"new.new.{path.stem}"
        yield Node(str(path), path.stem, package=models.project.name, table=table, path=str(path))


def _needs_refresh(effect: Effect, models: Models) -> bool:
    """For an incremental model that it edits, the advice has the statement."""
    if effect.code is not Code.NEEDS_REFRESH:
        return False
    return effect.facts["materialized"] != "incremental" or not models.is_edited(models.named(effect.model))


def _goes_too(dependent: Reference, models: Models) -> bool:
    """A cut takes along a dead BI field, and the key or filter of a view whose model it removes."""
    return not dependent.keeps or bool(dependent.owner and models.text(dependent.owner.node) is None)


def _is_clash_in_log(effect: Effect) -> bool:
    """A query that was mended since still stands in the history as it was."""
    is_logged = bool(effect.dependents) and all(isinstance(each, SqlReference) for each in effect.dependents)
    return effect.code in _CLASHES and is_logged
