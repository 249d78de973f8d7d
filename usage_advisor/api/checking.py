"""The commands for a pull request's CI."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from connectors.errors import InputError
from usage_advisor.api.advising import analysis_of, inputs_of
from usage_advisor.api.outputs import DIGEST
from usage_advisor.options import Keywords, PathLike

if TYPE_CHECKING:
    from reports.document.check import Check

_OWN_BASE = "--base is this project's own manifest, so it was compared with itself. Give it production's."


def check(base: PathLike, **options: Unpack[Keywords]) -> Check:
    """What the project would break, and whom. `base` holds production's artifacts."""
    from connectors.dbt.artifacts import read_project
    from connectors.dbt.files import find_manifest
    from usage_advisor.answers import Analysis
    from usage_advisor.check import check
    from usage_advisor.inputs import Inputs
    from usage_advisor.rules import phrases

    inputs = inputs_of(options)
    project = inputs.local_project  # the pull request's, never dbt Cloud's
    if not project.nodes:
        raise InputError("There is no dbt project here to check. Run `dbt compile` in it, or pass --dbt.")
    if stale := sorted(inputs.edited_since_compiling()):
        raise InputError(f"The manifest predates changes to {phrases.names(stale)}. Run `dbt compile` first.")
    production = Analysis(inputs.options, read_project(Path(base)))
    result = check(production, Inputs(inputs.options, project).project)
    own = find_manifest(project.root) if project.root else None
    if own and own.samefile(find_manifest(Path(base)) or base):
        result.warnings.insert(0, _OWN_BASE)
    return result


def digest(*, out: PathLike, **options: Unpack[Keywords]) -> Path:
    """Write the file that `digest=` reads in place of the store. It has no value from any query."""
    from usage_advisor.digest.file import write_digest
    from usage_advisor.digest.making import make_digest
    from usage_advisor.sql.cache import Resolver

    inputs, path = inputs_of(options), DIGEST.at(out)
    if path.resolve() in {Path(each).resolve() for each in (inputs.store_path, *inputs.options.log)}:
        raise InputError(f"--out {path} would overwrite the history itself. Give another file.")
    analysis = analysis_of(options)
    usage = analysis.project_usage
    resolver = Resolver(usage.dialect, inputs.store_path.with_suffix(".cache"))  # only read
    write_digest(make_digest(usage, analysis.live_warnings, resolver), path)
    return path
