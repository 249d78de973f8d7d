"""`advisor deprecate`: the first of a cut's two steps."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date, timedelta

from connectors.errors import InputError
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.references import Parts
from usage_advisor.answers import Analysis
from usage_advisor.follow.notice import Notice, notice
from usage_advisor.patches import bi, journal
from usage_advisor.patches.applying import findings_named
from usage_advisor.patches.edits.deprecate import Announcement, deprecate_columns, deprecate_model
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.workspace import Patch, Workspace
from usage_advisor.rules import rule_that_cuts
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.rule import Cuts
from usage_advisor.sql.quiet import quiet_sqlglot

NOTICE = timedelta(35)  # takes in a month's end, so that monthly readers show


@dataclass(frozen=True)
class Deprecated:
    ids: list[str]  # with those of the cuts that they require
    patch: Patch
    notice: Notice


def deprecate(analysis: Analysis, ids: Sequence[str], on: date | None, *, write: bool) -> Deprecated:
    usage, today = analysis.project_usage, analysis.inputs.options.as_of or date.today()
    if on and on <= today:
        raise InputError(f"--on {on} leaves no time to object. Give a day after {today}.")
    if not (root := usage.project.root):
        raise InputError("The dbt project's files are needed. Give --dbt the folder with dbt_project.yml.")
    cuts = findings_named(ids, analysis.findings, analysis.untried_advice, analysis.dismissals)
    parts, root, folders = _parts(cuts), root.resolve(), bi.folders(usage)
    announcement = Announcement(today, on or today + NOTICE, replaces_earlier=on is not None)
    with journal.locked(root, folders) if write else nullcontext(), quiet_sqlglot():
        models = Models(usage.project, usage.dialect, Workspace(root, folders))
        bi.hide(usage, [parts], models.workspace)  # first, so that our `meta` stands where a tool's does
        dates = {model: _mark(models, model, list(parts[model]), announcement) for model in parts}
        patch = models.workspace.patch()
        if write:
            journal.write(root, patch.files, folders)
    return Deprecated([cut.id for cut in cuts], patch, notice(parts, dates, usage))


def _parts(cuts: list[Finding]) -> Parts:
    rules = [rule_that_cuts(Cuts.MODELS).name, rule_that_cuts(Cuts.COLUMNS).name]
    for cut in cuts:
        if cut.rule not in rules:
            raise InputError(
                f"`{cut.id}` cuts no model or column, so there is nothing to deprecate. "
                f"Give an id of `{rules[0]}` or `{rules[1]}`."
            )
    return {model: columns for cut in cuts for model, columns in cut.removes.items()}


def _mark(models: Models, model: Model, columns: list[str], announcement: Announcement) -> date:
    try:
        if columns:
            return deprecate_columns(models, model.node, columns, announcement)
        return deprecate_model(models, model.node, announcement)
    except Declined as error:
        raise Declined(
            f"Nothing was changed. `{model.name}` cannot be marked: {error}. "
            "docs/following.md shows the marks, to write by hand."
        ) from error
