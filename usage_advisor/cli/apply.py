"""`advisor apply`."""

import sys
from typing import Annotated

from typer import Argument, Option

from usage_advisor.cli.shared import analysed, analysing, fitted, say
from usage_advisor.options import Options


@analysing
def apply(
    options: Options,
    ids: Annotated[list[str], Argument(metavar="ID...", help="From `advisor recommend`.")],
    diff: Annotated[bool, Option("--diff", help="Print a patch for `git apply`, and write nothing.")] = False,
    force: Annotated[
        bool, Option("--force", help="Add a column even if a dashboard's or job's logged query would clash.")
    ] = False,
) -> None:
    """Write recommendations into the dbt project, all or none.

    Nothing is run against the warehouse. Example: advisor apply promote-model:stg_salesforce__contacts
    """
    from reports.formatting import printable

    applied = analysed(options).apply(ids, write=not diff, force=force)
    if diff:  # as bytes, so that line endings reach git as they are
        sys.stdout.buffer.write(applied.patch.diff.encode())
    tell = say if diff else lambda text: print(printable(text))
    for step in applied.steps:
        lines = [f"{step.id}: {step.title}", *(f"  {note}" for note in step.notes), ""]
        tell(fitted("\n".join(lines), sys.stderr if diff else sys.stdout, 2))
        if step.statement:
            tell(f"-- Run this yourself, with the change:\n{step.statement}\n")
        if step.rewritten_query:
            tell(f"-- Its commonest query, after the change:\n{step.rewritten_query}\n")
    if not applied.patch.files:
        say("No file needs to change.")
    elif not diff:
        for path, before, after in applied.patch.files:
            tell(f"{'created' if before is None else 'removed' if after is None else 'edited '} {path}")
        say("Review the files, then run `dbt build` and `dbt docs generate`.")
