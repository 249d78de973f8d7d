"""Recommendations that the team has silenced, in a file meant for git."""

from datetime import date
from pathlib import Path

import tomli_w
from filelock import FileLock

from connectors.atomic_write import own_folder, write_atomically
from connectors.dbt.files import find_manifest
from connectors.errors import InputError
from connectors.settings import Section
from usage_advisor.analysis.doubts.doubt import DECISIONS, Cause
from usage_advisor.config import DISMISSALS, read_toml
from usage_advisor.impact.effects import Code
from usage_advisor.inputs import Inputs
from usage_advisor.places import STORE
from usage_advisor.rules import rule_named
from usage_advisor.rules.finding import GROUP_MARK
from usage_advisor.rules.rule import Cuts


class Dismissal(Section):
    id: str
    reason: str
    until: date | None = None  # its last day


class _File(Section):
    dismissed: tuple[Dismissal, ...] = ()


def read_dismissals(path: Path) -> dict[str, Dismissal]:
    """Those in force today, by id. A later entry replaces an earlier one."""
    latest = {entry.id: entry for entry in read_toml(path, _File).dismissed}
    return {id: entry for id, entry in latest.items() if not entry.until or entry.until >= date.today()}


def dismiss(inputs: Inputs, id: str, reason: str, until: date | None) -> Path:
    """Appends to the file, so that the team's comments survive."""
    _validate(id, inputs)
    if not reason.strip():
        raise InputError("--reason is empty. Say why, for whoever reads the file.")
    path, dismissal = inputs.locate(DISMISSALS), Dismissal(id=id, reason=reason, until=until)
    with FileLock(own_folder(path.parent / STORE.parent) / "dismiss.lock"):
        if read_dismissals(path).get(id) != dismissal:
            before = path.read_text("utf-8-sig").rstrip() + "\n\n" if path.exists() else ""
            entry = tomli_w.dumps(dismissal.model_dump(exclude_none=True))
            write_atomically(path, f"{before}[[dismissed]]\n{entry}")
    return path


def _validate(id: str, inputs: Inputs) -> None:
    """A mistyped id would silence nothing, and say nothing."""
    rule, _, subject = id.partition(":")
    if not subject:
        raise InputError(
            f"`{id}` is not an id. Copy one from `advisor recommend`, such as prune-columns:dim_users."
        )
    if rule in set(Code) or rule in set(Cause) - DECISIONS or rule_named(rule).cuts is Cuts.TABLES:
        return  # these may be about what the project does not have
    if subject.startswith(GROUP_MARK):
        return
    nodes = inputs.project.nodes if inputs.manifest_path and find_manifest(inputs.manifest_path) else {}
    if nodes and not any(f"{subject}.".startswith(f"{node.name}.") for node in nodes.values()):
        raise InputError(f"The project has no model `{subject}`. Copy the id from `advisor recommend`.")
