"""`advisor apply`."""

import sys
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Option

from connectors.dbt import WRITE_CATALOG
from usage_advisor import api
from usage_advisor.cli.shared import analysing, fitted, say, with_progress
from usage_advisor.options import Keywords

if TYPE_CHECKING:
    from usage_advisor.patches.applying import Applied


@analysing
def apply(
    options: Keywords,
    ids: Annotated[list[str], Argument(metavar="ID", help="From `advisor recommend`.")],
    diff: Annotated[bool, Option("--diff", help="Print a patch for `git apply`, and write nothing.")] = False,
    force: Annotated[
        bool,
        Option(
            "--force",
            help="Also take a provisional cut, or add a column that would clash in a logged query.",
        ),
    ] = False,
) -> None:
    """Write recommendations into the dbt project, all or none.

    Nothing is run against the warehouse. Example: advisor apply promote-model:stg_salesforce__contacts
    """
    applied = with_progress(api.apply, ids, diff=diff, force=force, **options)
    if diff:  # as bytes, so that line endings reach git as they are
        sys.stdout.buffer.write(applied.patch.diff.encode())
    _print_steps(applied, sys.stderr if diff else sys.stdout)
    if not applied.patch.files:
        say("No file needs to change.")
    elif not diff:
        for file in applied.patch.files:
            fate = "created" if file.before is None else "removed" if file.after is None else "edited"
            say(f"{fate:<7} {file.path}", sys.stdout)
        say(f"Review the files, then run `dbt build` and {WRITE_CATALOG}.")


def _print_steps(applied: "Applied", stream: TextIO) -> None:
    for step in applied.steps:
        lines = [f"{step.id}: {step.title}", *(f"  {note}" for note in step.notes), ""]
        say(fitted("\n".join(lines), stream, 2), stream)
        if step.statement:
            say(f"-- Run this yourself, with the change:\n{step.statement}\n", stream)
        if step.rewritten_query:
            say(f"-- Its commonest query, after the change:\n{step.rewritten_query}\n", stream)
